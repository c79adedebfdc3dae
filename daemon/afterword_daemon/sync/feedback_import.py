"""Imports feedback that was written elsewhere: in a log, or in DSH's files beside the logs.

Each change is imported once, ever, so running this again, or on a rebuilt index, adds nothing.

A log's first import is not synced to disk, which saves a large home one sync for each session.
Such imports are numbered, and an index that knows of one which a power cut lost is rebuilt.
"""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import msgspec

from afterword_daemon.feedback import ratings
from afterword_daemon.feedback.identity import has_had_feedback, show_only
from afterword_daemon.feedback.session_feedback import (
    Excerpt,
    NewRating,
    SessionFeedback,
    import_ratings,
)
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import IndexLost
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import KEPT, LogState, encode_state
from afterword_daemon.sources.dsh.outside_feedback import (
    LOG,
    PLUGIN,
    SIDECAR,
    Consumed,
    Delete,
    FeedbackChange,
    Observation,
    Put,
    Remark,
    SidecarRow,
    read_category,
    read_item,
)
from afterword_daemon.sources.dsh.side_files import SideFiles
from afterword_schemas.base import Json, Problem
from afterword_schemas.errors import StorageFailed
from afterword_schemas.sessions import Event
from afterword_schemas.text import trim, well_formed

logger = logging.getLogger(__name__)


@dataclass(slots=True, weakref_slot=True)
class PreparedImport:
    """What a worker has read for `FeedbackImporter.commit`, which then reads no log."""

    log: Log
    indexed: bytes
    """The log's state in the index when this was read."""
    synced: LogState
    """That state once this is committed."""
    changes: list[FeedbackChange]
    excerpts: dict[str, Excerpt]
    rated: list[str]
    """The answers that had ratings before, whose seqs may have changed."""
    side_mark: str | None
    problems: list[Problem]
    needs_transaction: bool
    is_superseded: bool = False
    """The session was read again while this waited in a batch, so this must not be applied."""


class FeedbackImporter:
    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self.problems: dict[str, list[Problem]] = {}
        """What had to be skipped, by session id."""
        self.marks: dict[str, str] = {}
        """The side feedback that each session has imported since the start, problems or not."""
        self._batched: WeakValueDictionary[str, PreparedImport] = WeakValueDictionary()

    def run(
        self,
        session_id: str,
        log: Log | None,
        side_files: SideFiles | None,
        batch: list[PreparedImport] | None,
    ) -> None:
        """Import what is new, in the session's worker. A storage failure is left for the next run.

        With `batch`, an attached log's first import is added to that list instead, for `commit`.
        """
        with _logging_failure():
            if log is None:
                show_only(self._store, session_id, None)
                self.problems.pop(session_id, None)
            elif prepared := self._prepare(log, side_files):
                if earlier := self._batched.pop(session_id, None):
                    earlier.is_superseded = True
                is_first = log.state.is_new and log.record.root.is_attached and not prepared.rated
                if batch is not None and is_first and prepared.changes:
                    self._batched[session_id] = prepared
                    batch.append(prepared)
                    return
                self._commit([prepared])
                state, synced = log.state, prepared.synced
                state.is_new, state.feedback_seqs = False, []
                state.remarks_seen, state.open_command = synced.remarks_seen, synced.open_command

    def commit(self, batch: Sequence[PreparedImport]) -> None:
        """Store many sessions' imports in one transaction. It needs no session's worker."""
        roots = self._catalog.roots.values()
        with _logging_failure(), contextlib.suppress(IndexLost):
            self._commit([each for each in batch if each.log.record.root in roots])

    def _prepare(self, log: Log, side_files: SideFiles | None) -> PreparedImport | None:
        session_id, state = log.header.id, log.state
        has_news = state.is_new or bool(state.feedback_seqs)
        if not has_news and side_files is None:
            return None
        mark, rated, outdated = None, [], False
        with self._store.locked_read() as database:
            # Most conversations never had any feedback, and need no further query.
            if is_known := has_had_feedback(database, session_id):
                feedback = SessionFeedback(database, log)
                mark, outdated = feedback.side_mark, feedback.outdated
                rated = [item.message_id for item in feedback.items()] if state.is_new else []
        mark = mark if state.is_new else self.marks.get(session_id, mark)
        side = side_files.for_session(log.header, mark) if side_files else None
        if side is None and not has_news:
            return None

        problems = list(side.problems) if side else []
        parser = _EventParser(log)
        changes = parser.changes(problems)
        if side is not None:
            changes = [*side.before_log, *changes, *side.after_log]
        puts = [change for change in changes if isinstance(change, Put)]
        targets = log.targets({*rated, *(put.item.message_id for put in puts)})
        problems += [_no_target(put, log) for put in puts if put.item.message_id not in targets]
        if is_known and state.is_new:
            show_only(self._store, session_id, log)
        synced = msgspec.structs.replace(state, is_new=False, feedback_seqs=[])
        synced.remarks_seen, synced.open_command = parser.remarks_seen, parser.open_command
        return PreparedImport(
            log,
            encode_state(state),
            synced,
            changes,
            {message_id: Excerpt.of(target) for message_id, target in targets.items()},
            rated,
            side.mark if side else None,
            problems,
            needs_transaction=bool(changes or rated or side or outdated),
        )

    def _commit(self, batch: Sequence[PreparedImport]) -> None:
        number = 0
        if writing := [each for each in batch if each.needs_transaction]:
            are_first = all(each.log.state.is_new for each in writing)
            with self._store.transaction(synced=not are_first) as database:
                number = _count_import(database) if are_first else 0
                # Checked inside the transaction, so that a later import cannot commit in between.
                _write(database, [each for each in writing if not each.is_superseded])
        batch = [each for each in batch if not each.is_superseded]
        for each in batch:
            session_id = each.log.header.id
            if each.side_mark is not None:
                self.marks[session_id] = each.side_mark
            if each.problems:
                self.problems[session_id] = each.problems
            elif each.side_mark is not None:
                self.problems.pop(session_id, None)
        states = [(each.log.record, each.indexed, each.synced) for each in batch]
        self._catalog.mark_synced(states, number)


@contextlib.contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, StorageFailed) as error:
        logger.error("Feedback could not be imported, and will be later: %s", error)


def _write(database: sqlite3.Connection, batch: Sequence[PreparedImport]) -> None:
    """Apply each import. The usual ones, first ratings of a new session, share their statements."""
    first_ratings: list[NewRating] = []
    for each in batch:
        feedback, excerpts = SessionFeedback(database, each.log), each.excerpts
        puts = {c.item.message_id: c for c in each.changes if isinstance(c, Put)}
        if feedback.key is None and len(puts) == len(each.changes):
            first_ratings += (
                NewRating(feedback, put.item, excerpts[message_id], put.source)
                for message_id, put in puts.items()
                if message_id in excerpts
            )
            if puts.keys() & excerpts:
                feedback.ensure_key()
        else:
            if feedback.outdated:
                feedback.ensure_key()
            for message_id in excerpts.keys() & each.rated:
                feedback.move_target(message_id, excerpts[message_id].seq)
            _apply(feedback, each.changes, excerpts)
        if each.side_mark is not None and not each.problems:
            feedback.set_side_mark(each.side_mark)
    import_ratings(database, first_ratings)


def stored_import_count(store: FeedbackStore) -> int:
    return int(store.setting("imports") or 0)


def _count_import(database: sqlite3.Connection) -> int:
    database.execute(
        "INSERT INTO settings VALUES ('imports', 1)"
        " ON CONFLICT (key) DO UPDATE SET value = value + 1"
    )
    return int(database.execute("SELECT value FROM settings WHERE key = 'imports'").fetchone()[0])


class _EventParser:
    """Turns a log's new feedback events into changes. It leaves the log's state as it is."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.remarks_seen = log.state.remarks_seen
        """Numbers the remarks. Unlike a seq, that number survives a format upgrade."""
        self.open_command = log.state.open_command

    def changes(self, problems: list[Problem]) -> list[FeedbackChange]:
        """Return the changes in order, and add the events that are invalid to `problems`."""
        log, changes = self._log, list[FeedbackChange | None]()
        # A kept copy has remarks only if it was once a log of ours, and they were imported then.
        if log.record.root.rank == KEPT:
            return []
        for event in log.events_at(log.state.feedback_seqs):
            data = event.data if isinstance(event.data, dict) else {}
            try:
                if event.type.startswith("feedback/message-"):
                    changes.append(self._rating(event, data))
                else:
                    changes.append(self._remark(event, data))
            except ValueError as error:
                message = f"The rating at seq {event.seq} was skipped: {error}."
                problems.append(Problem(log.record.address, "bad-item", message))
        return [change for change in changes if change is not None]

    def _rating(self, event: Event, data: Json) -> Put | Delete | None:
        log = self._log
        # In a log that we write, ratings are events only if a host appended them as opaque data.
        is_inherited = event.seq < (log.state.seed_end or 0)
        if log.writable or is_inherited or data.get("sessionId") != log.header.id:
            return None
        if event.type.endswith("put"):
            return Put(read_item(data.get("item")), LOG, log.record.address)
        return Delete(well_formed(msgspec.convert(data.get("messageId"), str)), event.time, LOG)

    def _remark(self, event: Event, data: Json) -> Remark | None:
        """Read a `feedback/record`, or the pair of command events that the oldest logs have."""
        command_id = well_formed(str(data.get("commandId")))
        if event.type == "command/run":
            if data.get("name") == "feedback" and isinstance(data.get("args"), str):
                self.open_command = (command_id, well_formed(data["args"]))
            return None
        if event.type == "command/done":
            if self.open_command is None or self.open_command[0] != command_id:
                return None
            if data.get("kind") != "success":
                self.open_command = None
                return None
            data = {"text": self.open_command[1]}
        self.open_command = None
        self.remarks_seen += 1
        header, seed_end = self._log.header, self._log.state.seed_end
        if event.seq < max(header.seed_length or 0, seed_end or 0) or (
            header.is_seeded and seed_end is None
        ):
            return None
        text = well_formed(data["text"]) if isinstance(data.get("text"), str) else None
        subject = f"{self.remarks_seen}:{event.time}:{_digest(trim(text or ''))}"
        return Remark(subject, event.time, event.seq, text, read_category(data.get("category")))


def _apply(
    feedback: SessionFeedback, changes: Sequence[FeedbackChange], excerpts: dict[str, Excerpt]
) -> None:
    for change in changes:
        match change:
            case Put(item, source, _):
                excerpt = excerpts.get(item.message_id)
                if excerpt and feedback.import_once("put", item.message_id, item.version, source):
                    wins = ratings.theirs_wins(
                        item.updated_at, *feedback.last_change(item.message_id)
                    )
                    feedback.put(item, excerpt, source, apply=wins)
            case Delete(message_id, time, source):
                if feedback.import_once("delete", message_id, str(time), source):
                    _delete(feedback, message_id, time, source)
            case SidecarRow(message_ids, time):
                gone = {
                    message_id
                    for (message_id, version), source in feedback.imported_puts().items()
                    if source == SIDECAR
                    and message_id not in message_ids
                    and feedback.import_once("gone", message_id, version, SIDECAR)
                }
                for message_id in sorted(gone):
                    changed_at, ours_at = feedback.last_change(message_id)
                    # File times are coarser than DSH's, and may fall just before its own last put.
                    when = time if ours_at == changed_at else max(time, changed_at)
                    _delete(feedback, message_id, when, SIDECAR)
            case Remark(subject, time, seq, text, category):
                feedback.add_remark(time, text, category, seq=seq, subject=subject)
            case Observation(time, note, rating, scope):
                if feedback.import_once("observation", str(time), _digest(note), PLUGIN):
                    feedback.add_observation(time, note, rating, scope)
            case Consumed(time, message_id, version, delivered_to):
                feedback.consume(time, message_id, version, delivered_to)


def _delete(feedback: SessionFeedback, message_id: str, time: int, source: str) -> None:
    wins = ratings.theirs_wins(time, *feedback.last_change(message_id))
    feedback.delete(message_id, time, source, apply=wins)


def _no_target(put: Put, log: Log) -> Problem:
    message = (
        f"The rating of message {put.item.message_id!r} in session {log.header.id!r} was "
        "skipped: the log has no such answer."
    )
    return Problem(put.path, "target-not-found", message)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
