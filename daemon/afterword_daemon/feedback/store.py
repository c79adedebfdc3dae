"""`feedback.db`: the one file of a home, beside the logs, that nothing can rebuild.

So it is never replaced or emptied: one that is damaged, or from a newer release, stops the start.
And nothing is acknowledged once its path leads to another file, where a restart would not find it.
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
    """Thread-safe. Reads have connections of their own, so that they never delay a rating."""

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
        """One transaction, which is on disk when the block ends. Raises `StorageFailed`.

        One that is not `synced` outlives the process, but a power cut only once a later one is.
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
    def lookup(self) -> Iterator[sqlite3.Connection]:
        """For reads of a few rows by key."""
        with self._write_lock:
            yield self._writer

    def searching(self) -> AbstractContextManager[sqlite3.Connection]:
        """For reads that may take a while. They see one moment."""
        return self._searcher.snapshot()

    def read(
        self, read: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """For short reads that someone waits for. They see one moment, and wait for no search."""
        with self._short_reader.snapshot() as database:
            return read(database, *args, **kw)

    def setting(self, key: str) -> str | None:
        with self.lookup() as database:
            row = database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return None if row is None else str(row[0])

    def is_in_place(self) -> bool:
        """Whether the path still leads to the database that was opened, as we left it.

        It never waits: beside a write, which looks for itself, the answer is yes.
        """
        if not self._write_lock.acquire(blocking=False):
            return True
        try:
            return self._files.unchanged()
        finally:
            self._write_lock.release()

    def erase_deleted(self) -> bool:
        """Clear deleted text out of the database's files, without waiting for any reader.

        False if one still looks at that text.
        """
        with self._write_lock:
            self._files.check()
            with self._files.being_written():
                return sql.empty_wal(self._writer)

    def close(self) -> None:
        """SQLite leaves the log of a file that was replaced, and would apply it to the new one."""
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
        self._identities, self._modified_ns = self._look()

    def unchanged(self) -> bool:
        """Copying over a file keeps its inode, but only our own writes may change its time."""
        return self._look() == (self._identities, self._modified_ns)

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
            identities, modified_ns = self._look()
            if identities == self._identities:
                self._modified_ns = modified_ns
        if identities != self._identities:
            self.check()

    def _look(self) -> tuple[tuple[int, ...], int]:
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
        migrations.upgrade(database, version)
    except BaseException:
        database.close()
        raise
    return database


def _create(path: str) -> None:
    """Under a temporary name, so that an empty or half-made file is always damage."""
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
