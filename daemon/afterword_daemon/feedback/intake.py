"""Takes in the feedback that was written elsewhere: in a log, or in DSH's files beside the logs.

It runs in the session's worker each time its log has been brought up to date. Every change is
taken in once, ever, so running it again, or on a rebuilt index, adds nothing.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from afterword_daemon.feedback import rules
from afterword_daemon.feedback.ledger import Excerpt, Ledger
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.index.notices import Notice
from afterword_schemas.base import Problem
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.feedback import Category, Item, ObservationScope, Rating
from afterword_schemas.text import CATEGORY_LABELS, is_well_formed, trim, well_formed

logger = logging.getLogger(__name__)

SIDECAR, LOG, PLUGIN = "dsh-sidecar", "dsh-log", "dsh-plugin"


class Put(NamedTuple):
    item: Item
    source: str
    path: str


class Delete(NamedTuple):
    message_id: str
    time: int
    source: str


class Remark(NamedTuple):
    subject: str
    time: int
    seq: int
    text: str | None
    category: Category | None


class Observation(NamedTuple):
    time: int
    note: str
    rating: Rating | None
    scope: ObservationScope


class Consumed(NamedTuple):
    time: int
    message_id: str
    version: str | None
    delivered_to: str | None


class SidecarRow(NamedTuple):
    """All the messages that the sidecar rates. One that has left it was deleted by `time`."""

    message_ids: frozenset[str]
    time: int


Change = Put | Delete | Remark | Observation | Consumed | SidecarRow


@dataclass
class Extras:
    """One session's changes from files beside the logs. `mark` changes when they do."""

    mark: str
    before_log: list[Change] = field(default_factory=list)
    after_log: list[Change] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Intake:
    """`extras_for` gives a session's `Extras`, unless they still have the mark it is given."""

    def __init__(
        self, store: FeedbackStore, extras_for: Callable[[Log, str | None], Extras | None]
    ) -> None:
        self._store = store
        self._extras_for = extras_for
        self.problems: dict[str, list[Problem]] = {}
        """What had to be skipped, by session id."""
        self.marks: dict[str, str] = {}
        """The extras that each session has taken in, with or without problems, since the start."""

    def catch_up(self, session_id: str, log: Log | None) -> None:
        """A failure to store is left for the next time: it must not fail a read or an append."""
        try:
            if log is None:
                self._show_only(session_id, None)
                self.problems.pop(session_id, None)
            else:
                self._take_in(log)
        except (sqlite3.Error, OSError) as error:
            logger.error("Feedback could not be taken in, and will be later: %s", error)

    def _take_in(self, log: Log) -> None:
        session_id, state = log.header.id, log.state
        if log.writable and not state.is_new and not state.has_notices:
            return
        with self._store.looking_up() as database:
            ledger = Ledger(database, log)
            rated = ledger.items() if state.is_new else []
        mark = (
            ledger.extras_mark if state.is_new else self.marks.get(session_id, ledger.extras_mark)
        )
        extras = self._extras_for(log, mark)
        if extras is None and not state.is_new and not state.has_notices:
            return
        problems = list(extras.problems) if extras else []
        changes = _changes_in(log, problems) if state.has_notices else []
        if extras is not None:
            changes = [*extras.before_log, *changes, *extras.after_log]

        puts = [change for change in changes if isinstance(change, Put)]
        wanted = {item.message_id for item in (*rated, *(put.item for put in puts))}
        excerpts = {message_id: _excerpt(log, message_id) for message_id in wanted}
        problems += [_no_target(put, log) for put in puts if not excerpts[put.item.message_id]]
        if state.is_new:
            self._show_only(session_id, ledger.key)
        if changes or rated or extras or ledger.outdated:
            with self._store.changing() as database:
                ledger = Ledger(database, log)
                if ledger.outdated:
                    ledger.ensure_key()
                for message_id, excerpt in excerpts.items():
                    if excerpt is not None and state.is_new:
                        ledger.move_target(message_id, excerpt.seq)
                _apply(ledger, changes, excerpts)
                if extras is not None and not problems:
                    ledger.set_extras_mark(extras.mark)
        if extras is not None:
            self.marks[session_id] = extras.mark
        if problems:
            self.problems[session_id] = problems
        elif extras is not None:
            self.problems.pop(session_id, None)
        if state.is_new or state.has_notices:
            log.mark_taken_in()

    def _show_only(self, session_id: str, key: int | None) -> None:
        """Of the sessions that have had this id, only the one with `key` is present."""
        values = (session_id, key)
        condition = "session_id = ?1 AND present != (id IS ?2)"
        with self._store.looking_up() as database:
            wrong = database.execute(f"SELECT 1 FROM sessions WHERE {condition}", values).fetchone()
        if wrong:
            with self._store.changing() as database:
                database.execute(
                    f"UPDATE sessions SET present = id IS ?2 WHERE {condition}", values
                )


def read_item(value: Any) -> Item:
    """One of DSH's items. Raises `ValueError`."""
    if isinstance(value, dict):
        value = {**value, "category": read_category(value.get("category"))}
    item = msgspec.convert(value, Item)
    if not is_well_formed(item.message_id + item.version):
        raise ValueError("an id holds half of a surrogate pair")
    item.note = well_formed(item.note) if item.note and trim(item.note) else None
    return item


def read_category(value: Any) -> Any:
    """A category that only a later DSH knows is `other`, rather than a reason to lose a rating."""
    if not isinstance(value, str):
        return None
    return value if value in CATEGORY_LABELS else "other"


def _changes_in(log: Log, problems: list[Problem]) -> list[Change]:
    changes: list[Change] = []
    for notice in log.notices():
        # In a log that we write, ratings are events only if a host appended them as opaque data.
        if notice.kind != "remark" and log.writable:
            continue
        try:
            changes.append(_change_of(notice, log.record.path))
        except ValueError as error:
            message = f"The rating at seq {notice.seq} was skipped: {error}."
            problems.append(Problem(log.record.path, "bad-item", message))
    return changes


def _change_of(notice: Notice, path: str) -> Change:
    data = notice.data
    if notice.kind == "put":
        return Put(read_item(data.get("item")), LOG, path)
    if notice.kind == "delete":
        message_id = msgspec.convert(data.get("messageId"), str)
        return Delete(well_formed(message_id), notice.time, LOG)
    text = well_formed(data["text"]) if isinstance(data.get("text"), str) else None
    subject = f"{notice.number}:{notice.time}:{_digest(trim(text or ''))}"
    return Remark(subject, notice.time, notice.seq, text, read_category(data.get("category")))


def _apply(ledger: Ledger, changes: Sequence[Change], excerpts: dict[str, Excerpt | None]) -> None:
    for change in changes:
        match change:
            case Put(item, source, _):
                excerpt = excerpts[item.message_id]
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


def _excerpt(log: Log, message_id: str) -> Excerpt | None:
    try:
        target = log.target(message_id)
    except LogCorrupt:
        return None
    return target and Excerpt.of(target)


def _no_target(put: Put, log: Log) -> Problem:
    message = (
        f"The rating of message {put.item.message_id!r} in session {log.header.id!r} was "
        "skipped: the log has no such answer."
    )
    return Problem(put.path, "target-not-found", message)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
