"""Opens `feedback.db`, which holds the data that cannot be rebuilt from the logs.

The file is never replaced or emptied. If it is damaged or from a newer release, the daemon does not
start. No write is acknowledged once the path leads to another file, because a restart would not
find that write.
"""

import os
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

from afterword_daemon.common import sql
from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.feedback import migrations
from afterword_daemon.platform import disk
from afterword_daemon.platform.home import CannotStart
from afterword_schemas.errors import StorageFailed

P = ParamSpec("P")
T = TypeVar("T")

FILE_NAME = "feedback.db"


class _Reader:
    def __init__(self, path: str) -> None:
        self.lock = threading.Lock()
        self.database = sql.connect(path, durable=True)

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            self.database.execute("BEGIN")
            try:
                yield self.database
            finally:
                self.database.rollback()


class FeedbackStore:
    """The connections to `feedback.db`. Thread-safe.

    Reads have their own connections, so that they never delay a rating.
    """

    def __init__(self, home: str) -> None:
        path = os.path.join(home, FILE_NAME)
        self._write_lock = threading.Lock()
        self._syncs = True
        self.committed: Broadcast[None] = Broadcast()
        try:
            if not os.path.exists(path):
                _create(path)
            self._writer = _open(path)
            self._searcher, self._short_reader = _Reader(path), _Reader(path)
            self.user_id = self.setting("user_id") or ""
            self._files = _OpenedFiles(path)
        except sqlite3.Error as error:
            raise CannotStart(
                f"{path} cannot be opened: {error}. It holds your ratings and was left as it is. "
                "Run `afterword doctor`."
            ) from None

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[sqlite3.Connection]:
        """Run a transaction that is on disk when the block ends. Raises `StorageFailed`.

        Without `synced` it survives a crash of the process, but survives a power cut only after a
        later synced transaction.
        """
        with self._write_lock:
            self._files.check()
            if synced != self._syncs:
                self._writer.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                self._syncs = synced
            before = self._writer.total_changes
            with self._files.being_written(), sql.transaction(self._writer):
                yield self._writer
            if self._writer.total_changes != before:
                self.committed.send(None)

    @contextmanager
    def locked_read(self) -> Iterator[sqlite3.Connection]:
        """Lock and yield the write connection, to read a few rows by key."""
        with self._write_lock:
            yield self._writer

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a snapshot for reads that may take a while."""
        return self._searcher.snapshot()

    def read(
        self, read: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Run a short read on a snapshot. It never waits for a long read."""
        with self._short_reader.snapshot() as database:
            return read(database, *args, **kw)

    def write(
        self, write: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Run `write` in one synced transaction."""
        with self.transaction() as database:
            return write(database, *args, **kw)

    def setting(self, key: str) -> str | None:
        with self.locked_read() as database:
            row = database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return None if row is None else str(row[0])

    def is_in_place(self) -> bool:
        """Return whether the path still leads to the opened database, unchanged by others.

        This never blocks. During a write it returns True, since the write checks for itself.
        """
        if not self._write_lock.acquire(blocking=False):
            return True
        try:
            return self._files.unchanged()
        finally:
            self._write_lock.release()

    def erase_deleted(self) -> bool:
        """Clear deleted text out of the database's files, without waiting for any reader.

        Return False if a reader's snapshot still holds that text.
        """
        with self._write_lock:
            self._files.check()
            with self._files.being_written():
                return sql.empty_wal(self._writer)

    def close(self) -> None:
        """Close the connections.

        If the file was replaced, empty its write-ahead log, which SQLite would apply to the new
        file.
        """
        self._searcher.database.close()
        self._short_reader.database.close()
        if not self.is_in_place():
            with suppress(sqlite3.Error):
                sql.empty_wal(self._writer)
        self._writer.close()


class _OpenedFiles:
    """The database and its write-ahead log as they were opened. Used under the write lock."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._identities, self._modified_ns = self._stat_files()

    def unchanged(self) -> bool:
        """Compare inodes and modification time. Copying over a file changes only the time."""
        return self._stat_files() == (self._identities, self._modified_ns)

    def check(self) -> None:
        if not self.unchanged():
            raise StorageFailed(
                f"{self._path} was moved, replaced or changed while the daemon had it open, so "
                "nothing can be saved in it. Run `afterword stop`, and try again."
            )

    @contextmanager
    def being_written(self) -> Iterator[None]:
        try:
            yield
        finally:
            identities, modified_ns = self._stat_files()
            if identities == self._identities:
                self._modified_ns = modified_ns
        if identities != self._identities:
            self.check()

    def _stat_files(self) -> tuple[tuple[int, ...], int]:
        try:
            database, log = os.stat(self._path), os.stat(self._path + "-wal")
        except OSError:
            return (), 0
        return (database.st_dev, database.st_ino, log.st_ino), database.st_mtime_ns


def _open(path: str) -> sqlite3.Connection:
    if os.path.getsize(path) == 0:
        raise sqlite3.DatabaseError("the file is empty")
    database = sql.connect(path, durable=True)
    try:
        version = migrations.check_format(database)
        database.execute("PRAGMA journal_mode = WAL")
        # Room for the index pages that a batch of imported ratings changes.
        database.execute("PRAGMA cache_size = -16384")
        migrations.upgrade(database, version)
    except BaseException:
        database.close()
        raise
    return database


def _create(path: str) -> None:
    """Create the database under a temporary name, so that a partial file always means damage."""
    if os.path.exists(path + "-wal") and os.path.getsize(path + "-wal"):
        raise sqlite3.DatabaseError("it is missing, though its write-ahead log is there")
    staged = path + ".new"
    with suppress(FileNotFoundError):
        os.unlink(staged)
    database = sql.connect(staged, durable=True)
    try:
        database.execute("PRAGMA journal_mode = MEMORY")
        migrations.upgrade(database, 0)
        database.execute("INSERT INTO settings VALUES ('user_id', ?)", (str(uuid.uuid4()),))
    finally:
        database.close()
    disk.rename(staged, path)
    disk.sync_folder(os.path.dirname(path))
