"""One session: finds the conversation with its id in any source, indexes it and writes to it.

Only the session's worker calls these methods, one at a time, and they all block. `lookup` only
reads what the index knows. `update_index` is the one step that compares the index with the disk.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeVar

from afterword_daemon.index.database import IndexLost, retrying
from afterword_daemon.index.indexer import index_new_events
from afterword_daemon.index.locate import is_superseded, locate, start_again
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import KEPT, OWN, Record
from afterword_daemon.log import creation
from afterword_daemon.log.receipts import Origin
from afterword_daemon.sessions.appender import Appender
from afterword_daemon.sessions.shared import SessionChange, Shared, storage_failure
from afterword_daemon.sources.protocol import Moved
from afterword_schemas import codec, errors
from afterword_schemas.sessions import Appended, Header, NewEvent

T = TypeVar("T")

# No source has longer ones, and a lookup of megabytes is a waste.
_MAX_ID_CHARS = 1024


class Session:
    def __init__(self, session_id: str, shared: Shared) -> None:
        self.id = session_id
        self.appender = Appender(session_id, shared)
        self._shared = shared
        self._catalog = shared.catalog
        self._log: Log | None = None
        self._roots = shared.catalog.roots

    def perform(self, job: Callable[["Session"], T]) -> T:
        """Run a job. It may be run again, so it must use the index before it changes anything."""

        def attempt() -> T:
            try:
                return job(self)
            except Moved:
                log, self._log = self._log, None
                if log is not None:
                    # Without a row it would be missing until its folder next changes.
                    start_again(self._catalog, log.record, log.state.stamp)
                raise IndexLost from None
            except IndexLost:
                self._log = None
                raise

        try:
            return retrying(attempt)
        except (OSError, sqlite3.Error) as error:
            raise storage_failure(error) from None

    def lookup(self) -> Log | None:
        """Return the log as it was last indexed. This reads no conversation and writes nothing."""
        if self._log is not None or self.id in self._shared.deleting:
            return self._log
        record = self._catalog.listed(self.id) if len(self.id) <= _MAX_ID_CHARS else None
        return Log(self._catalog, record) if record else None

    def update_index(self, *, all_copies: bool = False) -> Log | None:
        """Index what the conversation has gained, and return its log.

        `all_copies` also checks whether another file with this id should now be read instead.
        """
        # If that fails, the log is what was written before the failure.
        with contextlib.suppress(OSError, errors.SessionLocked):
            self.appender.recover()
        known, self._log = self._log, None
        roots, log = self._catalog.roots, None
        self.appender.unindexed_bytes = 0
        if known and roots is self._roots and not all_copies and known.record.root.rank != KEPT:
            log = self._indexed(known.record, known)
        log, discover = log or self._choose_copy(known), self._shared.sweeper.discover
        # A sweep has just listed the copies if `all_copies` is set.
        if log and not all_copies and is_superseded(self._catalog, log.record, discover):
            log = self._choose_copy(log)
        self._log, self._roots = log, roots
        return self._log

    def require(self, log: Log | None) -> Log:
        """Return `log`, or raise `SessionNotFound` if there is none."""
        if log is None:
            raise errors.SessionNotFound(
                f"There is no session {self.id[:300]!r}. `session.list` shows the stored ones.",
                sessionId=self.id,
            )
        return log

    def prepare_append(self) -> Log:
        """Open the log for writing, and return it with every acknowledged event indexed."""
        self.appender.write_pending()
        log = self.require(self._index_own_writes())
        self.appender.start_writing(log)
        return log

    def append(
        self,
        events: Sequence[NewEvent],
        *,
        flush: bool,
        origin: Origin | None = None,
        history: bool = False,
    ) -> Appended:
        """Append events. Handlers call `Consent.append`, which explains `history`."""
        is_ready = not history and self.appender.is_ready_for(events)
        log = None if is_ready else self.prepare_append()
        return self.appender.append(events, origin, log, flush=flush, history=history)

    def flush(self) -> None:
        self.appender.flush()
        self.appender.report_loss()

    def flush_quietly(self) -> None:
        """Flush, leaving any failure for the next append or flush to report."""
        with contextlib.suppress(OSError, errors.SessionLocked):
            self.appender.flush()

    def index_quietly(self) -> None:
        """Bring the index up to date after a write, whose success must not depend on it."""
        with contextlib.suppress(errors.AfterwordError):
            self.perform(Session._index_own_writes)

    def create(self, header: Header, staged: str | None = None) -> None:
        """Store a new log: an empty one, or one from `creation.stage`."""
        if self.id in self._shared.deleting:
            raise errors.StorageFailed(
                f"Session {self.id!r} is deleted, but its files are not erased yet. "
                "Delete it again, and then create it."
            )
        existing = self.update_index(all_copies=True)
        if existing is not None:
            raise errors.SessionExists(
                f"Session {self.id!r} already exists. Append to it, or choose another id.",
                header=codec.splice(existing.encoded_header),
            )
        # A log with this id may have been removed under its writer.
        self.appender.rest()
        self.appender.recover()
        self.appender.loss = None
        root = self._catalog.own
        lookalikes = [record.folder for record in self._catalog.lookalikes_of(self.id)]
        staged = staged or creation.stage(root.path, header)
        try:
            path = creation.publish(root.path, header, staged, lookalikes)
        finally:
            creation.discard(staged)
        with contextlib.suppress(IndexLost, OSError):
            self._shared.sweeper.expect(root, os.path.dirname(path), path)
        self.index_quietly()

    @contextlib.contextmanager
    def removing(self) -> Iterator[Record | None]:
        """Yield the copy that has this id, locked if it is ours, so that it can be deleted."""
        found = self._locate()
        is_ours = found is not None and found.root.rank == OWN
        with self.appender.abandoning(found.folder if found and is_ours else None):
            yield found
        self._log = None

    def _index_own_writes(self) -> Log | None:
        log = self.update_index()
        if log is not None and log.state.feedback_seqs:
            self.announce("unsynced", log.record)
        return log

    def _locate(self) -> Record | None:
        if len(self.id) > _MAX_ID_CHARS or self.id in self._shared.deleting:
            return None
        return locate(self._catalog, self.id, self._shared.sweeper.discover)

    def _choose_copy(self, known: Log | None) -> Log | None:
        listed = self._catalog.listed(self.id)
        record = self._locate()
        if record is not None and record.header is not None:
            log = self._indexed(record, None)
            if log is None:
                raise IndexLost
            if listed is None or listed.id != record.id:
                self.announce("indexed", record)
            return log
        if gone := (known.record if known else listed):
            self.announce("removed", gone)
        if record is not None and record.problem is not None:
            raise errors.from_json(record.problem)
        return None

    def _indexed(self, record: Record, log: Log | None) -> Log | None:
        """Index what the conversation has gained. Return None if it is no longer at its address."""
        stamp = record.root.source.stamp(record.address)
        if stamp is None or record.epoch != self._catalog.index.epoch:
            return None
        if stamp == record.state.stamp and record.state.caught_up:
            return log or Log(self._catalog, record)
        record, parsed = index_new_events(self._catalog, record, stamp)
        self.announce("indexed", record)
        return Log(self._catalog, record, parsed)

    def announce(self, kind: Literal["indexed", "unsynced", "removed"], record: Record) -> None:
        """Broadcast a change to this session."""
        cwd = self._catalog.folder_of(record.header_fields()) if record.header else None
        self._shared.changes.send(SessionChange(kind, self.id, cwd))
