"""One session id: the conversation that answers to it, whatever its source, and writing to it.

Only the session's worker calls these methods, one at a time, and they all block. Finding the log
has three named steps: recover what a failure left unwritten, bring the index up to date, and tell
`after_lookup`. Only `read` and `flush` also flush.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from afterword_daemon.index.database import IndexLost, retrying
from afterword_daemon.index.indexer import catch_up
from afterword_daemon.index.locate import is_superseded, locate
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import Record
from afterword_daemon.index.roots import KEPT, OWN
from afterword_daemon.sessions.appender import Appender
from afterword_daemon.sessions.shared import Change, Shared, storage_failure
from afterword_daemon.sources.protocol import Moved
from afterword_daemon.store import creation
from afterword_daemon.store.receipts import Origin
from afterword_schemas import codec, errors
from afterword_schemas.sessions import Appended, Header, NewEvent

T = TypeVar("T")

# No source has longer ones, and a lookup of megabytes is a waste.
_MAX_ID_CHARS = 1024


class Session:
    def __init__(self, session_id: str, shared: Shared) -> None:
        self.id = session_id
        self.appender = Appender(session_id, shared, self.open)
        self._shared = shared
        self._catalog = shared.catalog
        self._log: Log | None = None
        self._roots = shared.catalog.roots

    @property
    def known_log(self) -> Log | None:
        """As the last `find` left it."""
        return self._log

    def perform(self, job: Callable[["Session"], T]) -> T:
        """Run a job. It may be run again, so it must use the index before it changes anything."""

        def attempt() -> T:
            try:
                return job(self)
            except Moved:
                log, self._log = self._log, None
                if log is not None:
                    self._catalog.remove(log.record)
                raise IndexLost from None
            except IndexLost:
                self._log = None
                raise

        try:
            return retrying(attempt)
        except (OSError, sqlite3.Error) as error:
            raise storage_failure(error) from None

    def find(self, *, everywhere: bool = False) -> Log | None:
        """The log as it is on disk now. `everywhere` looks at other copies of it too."""
        # If that fails, the log is what was written before the failure.
        with contextlib.suppress(OSError, errors.SessionLocked):
            self.appender.recover()
        known, self._log = self._log, None
        roots, log = self._catalog.roots, None
        self.appender.unindexed_bytes = 0
        if known and roots is self._roots and not everywhere and known.record.root.rank != KEPT:
            log = self._caught_up(known.record, known)
        log, discover = log or self._look_up(known), self._shared.sweeper.discover
        # A sweep has just listed the copies for those who look everywhere.
        if log and not everywhere and is_superseded(self._catalog, log.record, discover):
            log = self._look_up(log)
        self._log, self._roots = log, roots
        self._shared.after_lookup(self.id, self._log)
        return self._log

    def open(self) -> Log:
        log = self.find()
        if log is None:
            raise errors.SessionNotFound(
                f"There is no session {self.id[:300]!r}. `session.list` shows the stored ones.",
                sessionId=self.id,
            )
        return log

    def read(self) -> Log:
        """`open` after a flush. If that fails, the log is its durable prefix."""
        self.flush_quietly()
        return self.open()

    def append(
        self,
        events: Sequence[NewEvent],
        *,
        flush: bool,
        origin: Origin | None = None,
        history: bool = False,
    ) -> Appended:
        """`history` marks events that happened elsewhere, such as imported ones."""
        return self.appender.append(events, origin, flush=flush, history=history)

    def flush(self) -> None:
        self.appender.flush()
        self.appender.report_loss()

    def flush_quietly(self) -> None:
        """Leave a failure for the next append or flush to report."""
        with contextlib.suppress(OSError, errors.SessionLocked):
            self.appender.flush()

    def index_quietly(self) -> None:
        """Bring the index up to date after a write, whose success must not depend on it."""
        with contextlib.suppress(errors.AfterwordError):
            self.perform(Session.find)

    def create(self, header: Header, staged: str | None = None) -> None:
        """Store a new log: an empty one, or one from `creation.stage`."""
        existing = self.find(everywhere=True)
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
        staged = staged or creation.stage(root, header)
        try:
            path = creation.publish(root.path, header, staged, lookalikes)
        finally:
            creation.discard(staged)
        with contextlib.suppress(IndexLost, OSError):
            self._shared.sweeper.expect(root, os.path.dirname(path), path)
        self.index_quietly()

    def remove(self, commit: Callable[[Record | None], None]) -> None:
        """`commit` decides on deleting the copy that answers to the id, locked if it is ours.

        From then on `before_lookup` erases it.
        """
        found = self._locate()
        is_ours = found is not None and found.root.rank == OWN
        with self.appender.abandoning(found.folder if found and is_ours else None):
            commit(found)
        self._log = None
        try:
            self._shared.before_lookup(self.id)
        finally:
            # Only now, since those who hear of it go on to ask the catalog.
            if found is not None and not found.root.is_attached:
                self._announce("removed", found)

    def _locate(self) -> Record | None:
        if len(self.id) > _MAX_ID_CHARS:
            return None
        self._shared.before_lookup(self.id)
        return locate(self._catalog, self.id, self._shared.sweeper.discover)

    def _look_up(self, known: Log | None) -> Log | None:
        listed = self._catalog.listed(self.id)
        record = self._locate()
        if record is not None and record.header is not None:
            log = self._caught_up(record, None)
            if log is None:
                raise IndexLost
            if listed is None or listed.id != record.id:
                self._announce("indexed", record)
            return log
        if gone := (known.record if known else listed):
            self._announce("removed", gone)
        if record is not None and record.problem is not None:
            raise errors.from_json(record.problem)
        return None

    def _caught_up(self, record: Record, log: Log | None) -> Log | None:
        """Index what the conversation has gained. None if it is no longer at its address."""
        stamp = record.root.source.stamp(record.address)
        if stamp is None or record.epoch != self._catalog.index.epoch:
            return None
        if stamp == record.state.stamp and record.state.caught_up:
            return log or Log(self._catalog, record)
        record = catch_up(self._catalog, record, stamp)
        self._announce("indexed", record)
        return Log(self._catalog, record)

    def _announce(self, kind: Literal["indexed", "removed"], record: Record) -> None:
        cwd = self._catalog.folder_of(record.header_fields()) if record.header else None
        self._shared.changes.send(Change(kind, self.id, cwd))
