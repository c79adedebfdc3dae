"""`index.db`: derived from the logs, and so never worth an error.

When SQLite complains, the index is thrown away and `IndexLost` tells the caller to start over.
A damaged file is replaced. One that cannot be written, as on a full disk, gives way to an index
in memory until the next start.
"""

import contextlib
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from afterword_daemon.common import sql
from afterword_schemas.errors import StorageFailed

T = TypeVar("T")
logger = logging.getLogger(__name__)

FILE_NAME = "index.db"
IN_MEMORY = ":memory:"

_VERSION = 1
_SCHEMA = """
CREATE TABLE meta (owner TEXT NOT NULL);

-- One row for each session folder that holds a log, readable or not.
CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL, home INTEGER NOT NULL, project TEXT NOT NULL,
    listed INTEGER NOT NULL, problem BLOB,
    header BLOB, cwd TEXT, parent TEXT, subagent INTEGER,
    updated_at INTEGER NOT NULL, state BLOB NOT NULL
);
CREATE INDEX logs_by_name ON logs (name);
CREATE INDEX logs_by_time ON logs (updated_at);
CREATE INDEX logs_by_parent ON logs (parent) WHERE parent IS NOT NULL;
CREATE INDEX logs_with_problems ON logs (id) WHERE problem IS NOT NULL;

-- Places from which reading can start. Each request/header event has one.
CREATE TABLE marks (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    seq INTEGER, offset INTEGER, at INTEGER, is_request INTEGER,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;
CREATE INDEX requests ON marks (log, seq) WHERE is_request;

-- The surface through time. An appended node's position is its seq; a replacement takes the
-- position of the first node that it hides. `key` is a hash of a ratable message's id.
CREATE TABLE nodes (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    position INTEGER, seq INTEGER, offset INTEGER, at INTEGER, size INTEGER,
    is_message INTEGER, key INTEGER, prompt INTEGER, hidden_at INTEGER,
    PRIMARY KEY (log, position, seq)
) WITHOUT ROWID;
CREATE INDEX targets ON nodes (log, key) WHERE key IS NOT NULL;
CREATE INDEX replacements ON nodes (log, seq) WHERE position != seq;

-- Feedback found in a log, until it has been taken in.
CREATE TABLE notices (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    seq INTEGER, notice BLOB,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;
"""


class IndexLost(Exception):
    """What the caller knew of the index is gone. Look the session up again."""


class Index:
    """Thread-safe. `epoch` changes whenever the content is thrown away.

    `owner` names the feedback database. The index records which feedback has been taken in,
    so it is worthless beside another one.
    """

    def __init__(self, path: str, owner: str) -> None:
        self._path = path
        self._owner = owner
        self._lock = threading.Lock()
        self.epoch = 0
        try:
            self._database = self._open(path)
        except sqlite3.Error as error:
            self._replace(error)

    @contextlib.contextmanager
    def reading(self, epoch: int | None = None) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if epoch is not None and epoch != self.epoch:
                raise IndexLost
            try:
                yield self._database
            except (sqlite3.Error, msgspec.DecodeError) as error:
                self._database.close()
                self._replace(error)
                raise IndexLost from None

    @contextlib.contextmanager
    def changing(self, epoch: int | None = None) -> Iterator[sqlite3.Connection]:
        with self.reading(epoch) as database, sql.transaction(database):
            yield database

    def erase_deleted(self) -> None:
        """Make sure that no deleted text stays in the index's files."""
        with self.reading() as database:
            sql.empty_wal(database)

    def close(self) -> None:
        self._database.close()

    def _replace(self, error: Exception) -> None:
        self.epoch += 1
        try:
            remove_files(self._path)
            if not _is_refusal(error):
                logger.warning("index.db is unusable (%s) and will be rebuilt", error)
                self._database = self._open(self._path)
                return
        except (OSError, sqlite3.Error) as second:
            error = second
        logger.warning("index.db cannot be written (%s); indexing in memory", error)
        self._database = self._open(IN_MEMORY)

    def _open(self, path: str) -> sqlite3.Connection:
        database = sql.connect(path, durable=False)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                # Small pages, because most tables of a small home are nearly empty.
                database.execute("PRAGMA page_size = 1024")
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {_VERSION};")
                database.execute("INSERT INTO meta VALUES (?)", (self._owner,))
                database.execute("COMMIT")
            elif version != _VERSION:
                raise sqlite3.DatabaseError("another release wrote it")
            elif database.execute("SELECT owner FROM meta").fetchall() != [(self._owner,)]:
                raise sqlite3.DatabaseError("it belongs to another feedback.db")
        except sqlite3.Error:
            database.close()
            raise
        return database


def remove_files(path: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path + suffix)


def retrying(work: Callable[[], T]) -> T:
    """Run `work`, again if the index is lost under it."""
    for _ in range(3):
        with contextlib.suppress(IndexLost):
            return work()
    raise StorageFailed("The log or its index keeps changing while it is read. Try again.")


def _is_refusal(error: Exception) -> bool:
    """Whether the file system is at fault, and not the file's content."""
    name = getattr(error, "sqlite_errorname", "")
    causes = ("FULL", "IOERR", "CANTOPEN", "READONLY", "BUSY", "PERM")
    return name.removeprefix("SQLITE_").startswith(causes)
