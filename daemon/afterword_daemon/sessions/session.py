"""One session id: its log, its unwritten events and its lock.

Only the session's worker calls these methods, one at a time. All of them block, apart from
`append` when `can_append_in_memory` says so.
"""

import contextlib
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import IndexLost, retrying
from afterword_daemon.index.folders import OWN, Folder
from afterword_daemon.index.indexer import catch_up
from afterword_daemon.index.locate import continues, locate, opened_log
from afterword_daemon.index.log import Log, Mismatch
from afterword_daemon.logformat import paths
from afterword_daemon.store import admission, creation
from afterword_daemon.store.writer import Append, FileChanged, Writer
from afterword_schemas import codec, errors
from afterword_schemas.sessions import Appended, Header, NewEvent

T = TypeVar("T")
logger = logging.getLogger(__name__)

# Past this much unwritten text an append waits for the disk, which slows its sender.
_MAX_PENDING_BYTES = 2**20


class Change(NamedTuple):
    """`written`: more events are durable. `indexed`: the catalog has a new summary."""

    kind: Literal["written", "indexed", "removed"]
    session_id: str
    cwd: str | None


@dataclass
class Shared:
    """What all sessions share."""

    catalog: Catalog
    lock_slots: threading.Semaphore
    """Bounds the lock files that stay open between jobs."""
    changes: Broadcast[Change] = field(default_factory=Broadcast)
    before_lookup: Callable[[str], None] = lambda session_id: None
    """May raise, to keep a session id from being found or created."""
    after_lookup: Callable[[str, Log | None], None] = lambda session_id, log: None
    """Told of the up-to-date log behind an id, or that there is none."""
    before_appends: Callable[[Log, bool], None] = lambda log, history: None
    """Called before a host's first append to an opened log, and before any history. May raise."""
    lost_writes: bool = False
    """Some acknowledged events never reached their log."""


class Session:
    def __init__(self, session_id: str, shared: Shared) -> None:
        self.id = session_id
        self._shared = shared
        self._catalog = shared.catalog
        self._log: Log | None = None
        self._homes = shared.catalog.homes
        self._writer: Writer | None = None
        self._has_slot = False
        self._announced = False
        self._refusing = False
        self._loss: errors.AfterwordError | None = None
        self.unindexed = False
        """Events have been written that the index has not seen."""

    @property
    def unwritten(self) -> bool:
        return self._writer is not None and self._writer.has_work

    @property
    def has_loss_to_report(self) -> bool:
        return self._loss is not None

    def perform(self, job: Callable[["Session"], T]) -> T:
        """Run a job. It may be run again, so it must use the index before it changes anything."""

        def attempt() -> T:
            try:
                return job(self)
            except Mismatch:
                if self._log is not None:
                    self._catalog.remove(self._log.record)
                self._log = None
                raise IndexLost from None
            except IndexLost:
                self._log = None
                raise

        try:
            return retrying(attempt)
        except (OSError, sqlite3.Error) as error:
            raise storage_failure(error) from None
        finally:
            if not self._has_slot and not self.unwritten:
                self._release()

    def find(self, *, everywhere: bool = False) -> Log | None:
        """The log as it is on disk now. `everywhere` looks at other copies of it too."""
        known, self._log = self._log, None
        homes = self._catalog.homes
        log = known if known and homes is self._homes and not everywhere else None
        if log is None or not self._refresh(log):
            log = self._look_up(known)
        self._log, self._homes, self.unindexed = log, homes, False
        self._shared.after_lookup(self.id, log)
        return log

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

    def can_append_in_memory(self, events: Sequence[NewEvent]) -> bool:
        writer = self._writer
        return (
            writer is not None
            and not self._refusing
            and self._has_slot
            and self._announced
            and writer.pending_bytes < _MAX_PENDING_BYTES
            and not admission.needs_log(events, writer.next_seq)
        )

    def append(self, events: Sequence[NewEvent], *, flush: bool, history: bool = False) -> Appended:
        """`history` marks events that happened elsewhere, such as imported ones."""
        if history:
            self._announced = False
        writer, log = self._writer, None
        if writer is None or not self.can_append_in_memory(events):
            self.flush()
            log = self.open()
            writer = self._writer_for(log)
        elif flush and not writer.has_work and writer.file_has_changed():
            log = self.open()
            writer = self._writer_for(log)
        first, append = admission.admit(events, writer.next_seq, log)
        if append.events:
            if not self._announced and log is not None:
                self._shared.before_appends(log, history)
                self._announced = not history
            writer.add(append)
        if flush or not self._has_slot:
            self._write(writer, append)
        return Appended(first, writer.next_seq, writer.durable_seq, writer.created_at)

    def flush(self) -> None:
        if self._writer is not None and self._writer.has_work:
            self._write(self._writer, None)
        loss, self._loss = self._loss, None
        if loss is not None:
            raise loss

    def flush_quietly(self) -> None:
        """Leave a failure for the next append or flush to report."""
        if self._writer is not None and self._writer.has_work:
            refused_before = self._refusing
            try:
                self._write(self._writer, None)
            except OSError as error:
                if not refused_before:
                    logger.error("A flush failed and will be tried again: %s", error.strerror)
            except errors.AfterwordError as error:
                self._loss = error

    def create(self, header: Header, staged: str | None = None) -> None:
        """Store a new log: an empty one, or one from `creation.stage`."""
        existing = self.find(everywhere=True)
        if existing is not None:
            raise errors.SessionExists(
                f"Session {self.id!r} already exists. Append to it, or choose another id.",
                header=codec.splice(existing.encoded_header),
            )
        self._release()
        home = self._catalog.own
        path = staged or creation.stage(home, header)
        try:
            creation.publish(home, header, path)
        finally:
            creation.discard(path)
        self.index_quietly()

    def index_quietly(self) -> None:
        """Bring the index up to date after a write, whose success must not depend on it."""
        self.unindexed = False
        with contextlib.suppress(errors.AfterwordError):
            self.perform(Session.find)

    def remove(self, doom: Callable[[Folder | None], None]) -> None:
        """Call `doom` with the session's folder, under its lock, and then forget the session."""
        self._shared.before_lookup(self.id)
        found = locate(self._catalog, self.id) if self._has_valid_id() else None
        if found is not None and found.folder.home.rank != OWN:
            raise errors.SessionReadOnly(
                f"Session {self.id!r} is in an attached home, which Afterword never changes."
            )
        with contextlib.ExitStack() as held:
            if found is not None and self._writer is None:
                held.callback(os.close, creation.take_lock(found.folder))
            doom(found.folder if found else None)
        self._release()
        self._log = self._loss = None
        if found is not None:
            cwd = found.header_fields().cwd if found.header else None
            self._shared.changes.send(Change("removed", self.id, cwd))

    def close(self) -> None:
        if self.unwritten:
            self._shared.lost_writes = True
        self._release()

    def _has_valid_id(self) -> bool:
        short = len(self.id) <= paths.MAX_NAME_BYTES
        return short and len(paths.session_folder(self.id)) <= paths.MAX_NAME_BYTES

    def _look_up(self, known: Log | None) -> Log | None:
        if not self._has_valid_id():
            return None
        self._shared.before_lookup(self.id)
        listed = [r for r in self._catalog.named(paths.session_folder(self.id)) if r.listed]
        record = locate(self._catalog, self.id)
        if record is not None and record.header is not None:
            log = Log(self._catalog, record)
            if not self._refresh(log):
                raise IndexLost
            if [record.id] != [before.id for before in listed]:
                self._shared.changes.send(Change("indexed", self.id, log.header.cwd))
            return log
        if gone := (known.header if known else listed[0].header_fields() if listed else None):
            self._shared.changes.send(Change("removed", self.id, gone.cwd))
        if record is not None and record.problem is not None:
            raise errors.from_json(record.problem)
        return None

    def _refresh(self, log: Log) -> bool:
        """Index what the file has gained. False if it did more than grow."""
        record, writer = log.record, self._writer
        stamp = record.folder.stamp()
        if stamp is None or stamp[:2] != log.state.stamp[:2]:
            return False
        if record.epoch != self._catalog.index.epoch:
            return False
        if writer is not None and writer.needs_cut:
            stamp = writer.stamp
        if stamp == log.state.stamp and log.state.caught_up:
            return True
        with opened_log(record, stamp.inode) as fd:
            if not continues(log.state, stamp, fd):
                return False
            synced = writer is not None and stamp == writer.stamp
            catch_up(self._catalog, record, fd, stamp, synced=synced)
        self._shared.changes.send(Change("indexed", self.id, log.header.cwd))
        return True

    def _writer_for(self, log: Log) -> Writer:
        if self._writer is not None and self._writer.stamp != log.state.stamp:
            self._release()
        if self._writer is None:
            _check_writable(log)
            lock = creation.take_lock(log.record.folder)
            try:
                # DSH may have appended, or written a newer generation, before we had the lock.
                if self.open().state.stamp != log.state.stamp or self._log is not log:
                    raise IndexLost
                self._writer = Writer(log, lock)
            except BaseException:
                os.close(lock)
                raise
        # Without a slot, the caller writes through and the lock goes when its job ends.
        self._has_slot = self._has_slot or self._shared.lock_slots.acquire(blocking=False)
        _check_writable(log)
        return self._writer

    def _write(self, writer: Writer, own: Append | None) -> None:
        """Flush. On failure the calling request's `own` events are dropped, and others kept."""
        durable = writer.durable_seq
        try:
            try:
                writer.flush()
            except FileChanged:
                self._rejoin(writer, own)
                writer.flush()
        except (OSError, FileChanged) as error:
            if own is not None:
                writer.withdraw(own)
            self._refusing = writer.has_work
            raise (
                error if isinstance(error, OSError) else OSError("the log keeps changing")
            ) from None
        finally:
            if writer.durable_seq != durable:
                self.unindexed = True
                self._shared.changes.send(Change("written", self.id, None))
        self._refusing = False

    def _rejoin(self, writer: Writer, own: Append | None) -> None:
        """Another program touched the log. Go on if it holds the same events as before."""
        writer.needs_cut = False
        try:
            log = self.perform(Session.find)
        except (errors.LogCorrupt, errors.FormatUnsupported):
            log = None
        except errors.StorageFailed as error:
            raise OSError(error.message) from None
        if log and log.writable and not log.state.damage and log.next_seq == writer.durable_seq:
            writer.resume(log)
            return
        if own is not None:
            writer.withdraw(own)
        if writer.has_work:
            with contextlib.suppress(FileNotFoundError):
                writer.set_aside()
            self._shared.lost_writes = True
            logger.error("Another program changed a log; unwritten events were saved beside it")
        self._release()
        raise errors.StorageFailed(
            f"Another program changed the log of session {self.id!r} without taking its lock. "
            f"Events from seq {writer.durable_seq} on were not added to it; those already "
            "acknowledged are saved in the session's folder. Read the log before appending again."
        )

    def _release(self) -> None:
        if self._writer is not None:
            self._writer.close()
        if self._has_slot:
            self._shared.lock_slots.release()
        self._writer = None
        self._has_slot = self._announced = self._refusing = False


def storage_failure(error: OSError | sqlite3.Error) -> errors.StorageFailed:
    cause = getattr(error, "strerror", None) or str(error)
    logger.error("Storage failed: %s", cause)
    return errors.StorageFailed(
        f"Storage failed: {cause}. The request had no effect; send it again once that is put right."
    )


def _check_writable(log: Log) -> None:
    if not log.writable:
        attached = log.record.folder.home.rank != OWN
        why = "in an attached home" if attached else "not a zstd log in format v0"
        raise errors.SessionReadOnly(
            f"Session {log.header.id!r} is {why}, so it can be read and rated but not appended to."
        )
    log.check_intact()
