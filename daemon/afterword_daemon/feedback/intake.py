"""Takes in the feedback that was written elsewhere: in a log, or in DSH's files beside the logs.

It runs in the session's worker each time its log has been brought up to date. Every change is
taken in once, ever, so running it again, or on a rebuilt index, adds nothing.

A log's first intake is not synced, which spares a large home a sync for each session. Those are
numbered instead, and an index that knows of one which a power cut took is not used.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from afterword_daemon.feedback import rules
from afterword_daemon.feedback.ledger import Excerpt, Ledger
from afterword_daemon.feedback.presence import has_had_feedback, recognise_rewritten, show_only
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.index.logged_feedback import LoggedFeedback
from afterword_daemon.index.roots import KEPT
from afterword_daemon.sources.dsh.outside_feedback import (
    LOG,
    PLUGIN,
    SIDECAR,
    Change,
    Consumed,
    Delete,
    Observation,
    Put,
    Remark,
    SidecarRow,
    SideFeedback,
    read_category,
    read_item,
)
from afterword_schemas.base import Problem
from afterword_schemas.errors import StorageFailed
from afterword_schemas.text import trim, well_formed

logger = logging.getLogger(__name__)


class Intake:
    """`side_feedback` gives a session's, unless that still has the mark it is given."""

    def __init__(
        self, store: FeedbackStore, side_feedback: Callable[[Log, str | None], SideFeedback | None]
    ) -> None:
        self._store = store
        self._side_feedback = side_feedback
        self.problems: dict[str, list[Problem]] = {}
        """What had to be skipped, by session id."""
        self.marks: dict[str, str] = {}
        """The side feedback that each session has taken in since the start, problems or not."""

    def catch_up(self, session_id: str, log: Log | None) -> None:
        """A failure to store is left for the next time: it must not fail a read or an append."""
        try:
            if log is None:
                show_only(self._store, session_id, None)
                self.problems.pop(session_id, None)
            else:
                self._take_in(log)
        except (sqlite3.Error, OSError, StorageFailed) as error:
            logger.error("Feedback could not be taken in, and will be later: %s", error)

    def _take_in(self, log: Log) -> None:
        session_id, state = log.header.id, log.state
        if log.writable and not state.is_new and not state.has_feedback:
            return
        # Most conversations never had any feedback, and are spared the questions about it.
        is_known = False
        if state.is_new:
            with self._store.looking_up() as database:
                is_known = has_had_feedback(database, session_id)
        if is_known:
            recognise_rewritten(self._store, log)
        with self._store.looking_up() as database:
            ledger = Ledger(database, log)
            rated = ledger.items() if is_known else []
        mark = ledger.side_mark if state.is_new else self.marks.get(session_id, ledger.side_mark)
        beside = self._side_feedback(log, mark)
        if beside is None and not state.is_new and not state.has_feedback:
            return
        problems = list(beside.problems) if beside else []
        changes = _changes_in(log, problems) if state.has_feedback else []
        if beside is not None:
            changes = [*beside.before_log, *changes, *beside.after_log]

        puts = [change for change in changes if isinstance(change, Put)]
        wanted = {item.message_id for item in (*rated, *(put.item for put in puts))}
        excerpts = {key: Excerpt.of(target) for key, target in log.targets(wanted).items()}
        problems += [_no_target(put, log) for put in puts if put.item.message_id not in excerpts]
        if is_known:
            show_only(self._store, session_id, log)
        number = 0
        if changes or rated or beside or ledger.outdated:
            with self._store.changing(synced=not state.is_new) as database:
                number = _count_intake(database) if state.is_new else 0
                ledger = Ledger(database, log)
                if ledger.outdated:
                    ledger.ensure_key()
                for message_id in excerpts.keys() & (item.message_id for item in rated):
                    ledger.move_target(message_id, excerpts[message_id].seq)
                _apply(ledger, changes, excerpts)
                if beside is not None and not problems:
                    ledger.set_side_mark(beside.mark)
        if beside is not None:
            self.marks[session_id] = beside.mark
        if problems:
            self.problems[session_id] = problems
        elif beside is not None:
            self.problems.pop(session_id, None)
        if state.is_new or state.has_feedback:
            log.mark_taken_in(number)


def intakes_stored(store: FeedbackStore) -> int:
    return int(store.setting("intakes") or 0)


def _count_intake(database: sqlite3.Connection) -> int:
    database.execute(
        "INSERT INTO settings VALUES ('intakes', 1)"
        " ON CONFLICT (key) DO UPDATE SET value = value + 1"
    )
    return int(database.execute("SELECT value FROM settings WHERE key = 'intakes'").fetchone()[0])


def _changes_in(log: Log, problems: list[Problem]) -> list[Change]:
    changes: list[Change] = []
    # A kept copy has remarks only if it was once a log of ours, and they were taken in then.
    if log.record.root.rank == KEPT:
        return changes
    for logged in log.logged_feedback():
        # In a log that we write, ratings are events only if a host appended them as opaque data.
        if logged.kind != "remark" and log.writable:
            continue
        try:
            changes.append(_change_of(logged, log.record.address))
        except ValueError as error:
            message = f"The rating at seq {logged.seq} was skipped: {error}."
            problems.append(Problem(log.record.address, "bad-item", message))
    return changes


def _change_of(logged: LoggedFeedback, path: str) -> Change:
    data = logged.data
    if logged.kind == "put":
        return Put(read_item(data.get("item")), LOG, path)
    if logged.kind == "delete":
        message_id = msgspec.convert(data.get("messageId"), str)
        return Delete(well_formed(message_id), logged.time, LOG)
    text = well_formed(data["text"]) if isinstance(data.get("text"), str) else None
    subject = f"{logged.number}:{logged.time}:{_digest(trim(text or ''))}"
    return Remark(subject, logged.time, logged.seq, text, read_category(data.get("category")))


def _apply(ledger: Ledger, changes: Sequence[Change], excerpts: dict[str, Excerpt]) -> None:
    for change in changes:
        match change:
            case Put(item, source, _):
                excerpt = excerpts.get(item.message_id)
                if excerpt and ledger.take_once("put", item.message_id, item.version, source):
                    wins = rules.theirs_wins(item.updated_at, *ledger.last_change(item.message_id))
                    ledger.put(item, excerpt, source, apply=wins)
            case Delete(message_id, time, source):
                if ledger.take_once("delete", message_id, str(time), source):
                    _delete(ledger, message_id, time, source)
            case SidecarRow(message_ids, time):
                gone = {
                    message_id
                    for (message_id, version), source in ledger.taken_puts().items()
                    if source == SIDECAR
                    and message_id not in message_ids
                    and ledger.take_once("gone", message_id, version, SIDECAR)
                }
                for message_id in sorted(gone):
                    changed_at, ours_at = ledger.last_change(message_id)
                    # File times are coarser than DSH's, and may lie just before its own last put.
                    when = time if ours_at == changed_at else max(time, changed_at)
                    _delete(ledger, message_id, when, SIDECAR)
            case Remark(subject, time, seq, text, category):
                ledger.add_remark(time, text, category, seq=seq, subject=subject)
            case Observation(time, note, rating, scope):
                if ledger.take_once("observation", str(time), _digest(note), PLUGIN):
                    ledger.add_observation(time, note, rating, scope)
            case Consumed(time, message_id, version, delivered_to):
                ledger.consume(time, message_id, version, delivered_to)


def _delete(ledger: Ledger, message_id: str, time: int, source: str) -> None:
    wins = rules.theirs_wins(time, *ledger.last_change(message_id))
    ledger.delete(message_id, time, source, apply=wins)


def _no_target(put: Put, log: Log) -> Problem:
    message = (
        f"The rating of message {put.item.message_id!r} in session {log.header.id!r} was "
        "skipped: the log has no such answer."
    )
    return Problem(put.path, "target-not-found", message)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
