"""Merges another home or a backup, one session at a time, each in its own worker.

Nothing in this home is replaced or lost. A log only gains events, and a log that diverges from ours
is stored separately, under an id derived from its content. So a merge that is interrupted, or run
twice, gives the same result. A session's log is stored before its feedback.
"""

import contextlib
import hashlib
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import msgspec
import trio

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.common.projects import moved, relocated
from afterword_daemon.feedback import identity, suggestion_store
from afterword_daemon.feedback.consent import Consent
from afterword_daemon.feedback.identity import Identified, Identity, show_only
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.log import creation
from afterword_daemon.maintenance import feedback_merge, kept_merge, lesson_merge
from afterword_daemon.maintenance.long_jobs import OF_ONE_SESSION, Report
from afterword_daemon.maintenance.other_home import Found, StoredLog, compare, logs_in
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sync.kept_copies import AGENTS_THAT_KEEP_HISTORY, placements
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas import codec
from afterword_schemas.base import Problem
from afterword_schemas.errors import SessionExists
from afterword_schemas.maintenance import Merged, Move, SetApart
from afterword_schemas.sessions import Header, NewEvent

_BATCH_EVENTS = 1000
_MAX_ID_CHARS = 20
"""Of the old id in a new one, which must fit a folder's name however it is escaped."""


@dataclass
class IncomingSession:
    """All that the other home has under one session id."""

    own: StoredLog | None = None
    kept: list[Found] = field(default_factory=list)
    with_feedback: list[Identity] = field(default_factory=list)


class Merge:
    """The steps of one merge, which `run` takes in order.

    Without `copying`, which is for a home that is attached, only the feedback on the sessions that
    are here is merged. Every method blocks, and no two may run at once.
    """

    def __init__(
        self,
        path: str,
        moves: Sequence[Move],
        store: FeedbackStore,
        catalog: Catalog,
        sync: Synchronizer,
        consent: Consent,
        *,
        copying: bool,
    ) -> None:
        self.path, self._moves = path, moves
        self._store, self._catalog, self._consent = store, catalog, consent
        self._sync = sync
        self._copying = copying
        self.tally = Merged()
        self.incoming: dict[str, IncomingSession] = defaultdict(IncomingSession)
        self._words_before = store.read(_words)
        # Copy the database before listing the logs. Logs only grow, so each rating finds its
        # answer.
        self._theirs = feedback_merge.open_copy(path)
        self._their_moves = identity.stored_moves(self._theirs)
        for session in feedback_merge.sessions_in(self._theirs):
            self.incoming[session.header.id].with_feedback.append(session)
        for found in logs_in(path, self.tally.problems) if copying else ():
            if found.kept_in is None:
                self.incoming[found.log.header.id].own = found.log
            else:
                self.incoming[kept_merge.owner_of(found)].kept.append(found)

    def store_log(self, theirs: StoredLog, header: Header, session: Session) -> Header | None:
        """Store their log in `session`. If the logs diverge, return a new header to try instead."""
        session.flush()
        ours = self._sync.sync_session(session, all_copies=True)
        common, next_event = 0, None
        if ours is None:
            self._create(theirs, header, session)
            return None
        if ours.header.created_at == header.created_at:
            ours.check_intact()
            with (
                contextlib.closing(theirs.events()) as their_events,
                contextlib.closing(ours.between(0, ours.next_seq)) as our_events,
            ):
                common, next_event, ours_goes_on = compare(their_events, our_events)
            if ours.record.root.is_attached:
                raise SessionExists(
                    f"Session {session.id!r} was not copied, since it is read from "
                    f"{ours.record.root.path}. Detach that, and merge again."
                )
            if next_event is None:
                return None
            if not ours_goes_on and ours.writable:
                self._extend(theirs, common, session)
                return None
        return _set_apart(header, common, next_event)

    def header_for(self, theirs: Header) -> Header:
        """Return their header, with the folder that its project has here."""
        if theirs.cwd is None:
            return theirs
        folder = moved(theirs.cwd, theirs.created_at, self._their_moves)
        return msgspec.structs.replace(theirs, cwd=self._mapped(folder))

    def store_feedback(self, apart: Log | None, session: Session) -> bool:
        """Merge a session's feedback and kept copies, and return whether it had feedback to merge.

        `apart` is the log that their events went to, if not to `session`.
        """
        incoming = self.incoming[session.id]
        for found in incoming.kept:
            header = self.header_for(found.log.header)
            self.tally.sessions += kept_merge.merge_copy(self._catalog, found, header, session)
        log = self._sync.sync_session(session, all_copies=True) if session.id else None
        for theirs in incoming.with_feedback:
            is_of_log = incoming.own and incoming.own.header.created_at == theirs.header.created_at
            if log is not None or self._copying:
                self._merge_feedback(theirs, log, apart if is_of_log else None)
        show_only(self._store, session.id, log)
        if log is not None and incoming.kept:
            keys = (SessionFeedback(self._theirs, each).key for each in incoming.with_feedback)
            entries = [entry for key in keys for entry in placements(self._theirs, key)]
            kept_merge.save_lacking(
                self._store, self._sync.kept_copies, incoming.kept, entries, log
            )
        return log is not None and bool(incoming.with_feedback)

    def finish(self) -> Merged:
        """Merge lessons and return the totals. This commit also makes the earlier ones durable."""
        with self._store.transaction() as database:
            if self._copying:
                self.tally.lessons = lesson_merge.merge_lessons(
                    self._theirs, database, self._mapped
                )
                suggestion_store.merge(self._theirs, database, self._mapped)
            feedback_merge.note_merged(database, self.path, now_ms())
        # Count by difference, because a remark in a log is imported when that log is indexed.
        words = self._store.read(_words) - self._words_before
        self.tally.remarks, self.tally.observations = words["remark"], words["observation"]
        logs = (incoming.own for incoming in self.incoming.values())
        self.tally.problems += (log.problem for log in logs if log and log.problem)
        return self.tally

    def close(self) -> None:
        self._theirs.close()

    def _mapped(self, folder: str) -> str:
        """Apply the first matching move only, so that two projects can swap their folders."""
        places = (relocated(folder, move.old, move.new) for move in self._moves)
        return next(filter(None, places), folder)

    def _create(self, theirs: StoredLog, header: Header, session: Session) -> None:
        staged = creation.stage(self._catalog.own.path, header, theirs.lines())
        try:
            self._consent.before_import(header)
            session.create(header, staged)
        finally:
            creation.discard(staged)
        self.tally.sessions += 1

    def _extend(self, theirs: StoredLog, from_seq: int, session: Session) -> None:
        with contextlib.closing(theirs.events(from_seq)) as events:
            while batch := [codec.decode(event) for event in islice(events, _BATCH_EVENTS)]:
                new = msgspec.convert(batch, list[NewEvent])
                self._consent.append(session, new, flush=True, history=True)
        self.tally.sessions += 1

    def _merge_feedback(self, theirs: Identity, log: Log | None, apart: Log | None) -> None:
        # A transcript's `createdAt` changes when its agent drops its first record.
        is_here = log is not None and (
            log.header.created_at == theirs.header.created_at
            or (log.agent == theirs.agent and log.agent not in AGENTS_THAT_KEEP_HISTORY)
        )
        absent = Identity(self.header_for(theirs.header), theirs.agent)
        same: Identified = log if log and is_here else absent
        before = self.tally.ratings
        with self._store.transaction(synced=False) as database:
            source = SessionFeedback(self._theirs, theirs)
            shared = SessionFeedback(database, same)
            own = SessionFeedback(database, apart) if apart else shared
            # Feedback on events that both logs have goes to our log, and the rest to theirs.
            cut = (apart.header.seed_length or 0) if apart and is_here else 0

            def feedback_at(seq: int | None) -> SessionFeedback:
                return own if not is_here or (seq is not None and seq >= cut) else shared

            feedback_merge.merge_session(self._theirs, source, feedback_at, database, self.tally)
        if not is_here and apart is None:
            self.tally.waiting += self.tally.ratings - before


async def run(job: Merge, workers: Workers, sync: Synchronizer, report: Report) -> Merged:
    """Run a merge, and close `job` whatever happens."""
    try:
        for done, session_id in enumerate(list(job.incoming), 1):
            try:
                # The other home's database is closed below, so no job may be left running.
                with trio.CancelScope(shield=True):
                    await _merge_session(job, workers, sync, session_id)
            except OF_ONE_SESSION as error:
                job.tally.problems.append(Problem(job.path, error.code, error.message))
            await trio.lowlevel.checkpoint()
            report(done, len(job.incoming))
        return await in_thread(job.finish)
    finally:
        job.close()


async def _merge_session(job: Merge, workers: Workers, sync: Synchronizer, session_id: str) -> None:
    theirs = job.incoming[session_id].own
    apart: Log | None = None
    if theirs is not None:
        header = job.header_for(theirs.header)
        try:
            while again := await workers.run(header.id, partial(job.store_log, theirs, header)):
                header = again
        except SessionExists as error:
            job.tally.problems.append(Problem(theirs.path, error.code, error.message))
        if header.id != session_id:
            apart = await workers.run(header.id, sync.open)
            job.tally.set_apart.append(SetApart(session_id, header.id))

    def store_feedback(session: Session) -> None:
        if job.store_feedback(apart, session):
            sync.after_feedback(session)

    await workers.run(session_id, store_feedback)


def _set_apart(header: Header, common: int, next_event: bytes | None) -> Header:
    """Return the header for their diverging log. It is a fork of ours if they share events."""
    event = codec.encode(codec.decode(next_event)) if next_event else b""
    mark = hashlib.sha256(f"{header.id} {header.created_at} ".encode() + event).hexdigest()[:8]
    apart = msgspec.structs.replace(header, id=f"{header.id[:_MAX_ID_CHARS]}-merged-{mark}")
    if common:
        apart.parent_session, apart.seed_length = header.id, common
    return apart


def _words(database: sqlite3.Connection) -> Counter[str]:
    query = "SELECT kind, count(*) FROM entries WHERE kind != 'rating' GROUP BY kind"
    return Counter(dict(database.execute(query).fetchall()))
