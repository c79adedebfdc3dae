"""`index.db`: a cache derived from the conversations, which can always be rebuilt.

After a SQLite error, `IndexLost` tells the caller to start over. Only a damaged file is replaced. A
file that is temporarily unusable, because it is busy or the disk is full, is left as it is, and an
in-memory index is used until the file is tried again.
"""

import contextlib
import contextvars
import itertools
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import msgspec

from afterword_daemon.common import sql
from afterword_daemon.common.pacing import in_thread, pace
from afterword_daemon.index import actions, fulltext
from afterword_daemon.platform import disk
from afterword_schemas.errors import StorageFailed

T = TypeVar("T")

logger = logging.getLogger(__name__)

FILE_NAME = "index.db"
IN_MEMORY = ":memory:"

_BUSY_MS = 500
_GROUP_SECONDS = 0.25
_grouping = contextvars.ContextVar("grouping", default=False)
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2.0, 600.0
_VERSION = 3
_SCHEMA = """
CREATE TABLE meta (owner TEXT NOT NULL, imports INTEGER NOT NULL);

-- The path that each rank had when its rows were made.
CREATE TABLE roots (rank INTEGER PRIMARY KEY, path TEXT NOT NULL);

-- One row for each stored conversation, readable or not. `project` is `projects.key` of its cwd.
CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root INTEGER NOT NULL, folder TEXT NOT NULL, address TEXT NOT NULL,
    session_id TEXT, agent TEXT NOT NULL, header BLOB, project TEXT, parent TEXT, subagent INTEGER,
    listed INTEGER NOT NULL, problem BLOB, has_problems INTEGER NOT NULL,
    updated_at INTEGER NOT NULL, state BLOB NOT NULL,
    UNIQUE (root, folder, address)
);
CREATE INDEX logs_by_session ON logs (session_id);
CREATE INDEX logs_by_session_in_any_case ON logs (session_id COLLATE NOCASE);
CREATE INDEX logs_by_time ON logs (updated_at);
CREATE INDEX logs_by_parent ON logs (parent) WHERE parent IS NOT NULL;
CREATE INDEX logs_with_problems ON logs (id) WHERE has_problems;

-- Places from which a source can read events back.
CREATE TABLE marks (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    seq INTEGER, locator BLOB,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;

-- The request/header events.
CREATE TABLE requests (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    seq INTEGER,
    PRIMARY KEY (log, seq)
) WITHOUT ROWID;

-- The surface through time. An appended node's position is its seq; a replacement takes the
-- position of the first node that it hides. `key` is a hash of a ratable message's id.
CREATE TABLE nodes (
    log INTEGER REFERENCES logs ON DELETE CASCADE,
    position INTEGER, seq INTEGER,
    is_message INTEGER, key INTEGER, prompt INTEGER, hidden_at INTEGER,
    PRIMARY KEY (log, position, seq)
) WITHOUT ROWID;
CREATE INDEX targets ON nodes (log, key) WHERE key IS NOT NULL;
CREATE INDEX replacements ON nodes (log, seq) WHERE position != seq;

"""


class IndexLost(Exception):
    """What the caller knew of the index is gone. Look the session up again."""


class Index:
    """The connection to the index. Thread-safe. `epoch` changes whenever the content is discarded.

    `owner` identifies the feedback database. The index records which feedback has been imported, so
    it is rebuilt if that database is another one, or has fewer `imports` than the index recorded.
    """

    def __init__(self, path: str, owner: str, imports: float = 0) -> None:
        self._path = path
        self._owner = owner
        self._imports = imports
        self._lock = threading.Lock()
        self._commit_at = 0.0
        self._retry_at, self._retry_seconds = math.inf, _FIRST_RETRY_SECONDS
        self.epoch = 0
        self._use_file()

    @property
    def is_in_memory(self) -> bool:
        return self._retry_at != math.inf

    @contextlib.contextmanager
    def reading(self, epoch: int | None = None) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if time.monotonic() >= self._retry_at:
                self._database.close()
                self._use_file()
            if epoch is not None and epoch != self.epoch:
                raise IndexLost
            try:
                yield self._database
            except (sqlite3.Error, msgspec.DecodeError) as error:
                self._database.close()
                self._replace(error)
                raise IndexLost from None

    @contextlib.contextmanager
    def snapshot(self, epoch: int) -> Iterator[sqlite3.Connection]:
        """Open a connection for a long read.

        It blocks no other, and sees only what is committed.
        """
        if self.is_in_memory:
            with self.reading(epoch) as database:
                yield database
            return
        try:
            with contextlib.closing(sql.connect(self._path, durable=False)) as database:
                yield database
        except sqlite3.Error:
            with self.reading(epoch):
                raise

    @contextlib.contextmanager
    def transaction(self, epoch: int | None = None) -> Iterator[sqlite3.Connection]:
        with self.reading(epoch) as database:
            if not database.in_transaction:
                database.execute("BEGIN IMMEDIATE")
                self._commit_at = time.monotonic() + _GROUP_SECONDS
            database.execute("SAVEPOINT change")
            try:
                yield database
            except sqlite3.Error:
                raise  # The connection is then closed, which undoes the whole group.
            except BaseException:
                database.execute("ROLLBACK TO change")
                self._end_change(database)
                raise
            self._end_change(database)

    @contextlib.contextmanager
    def grouping(self) -> Iterator[None]:
        """Batch this thread's changes into shared commits, which cost more than most changes.

        Readers see each change at once. A kill loses the last few, as a power cut may anyway. Call
        `commit` after the last such block.
        """
        token = _grouping.set(True)
        try:
            yield
        finally:
            _grouping.reset(token)

    def commit(self) -> None:
        """Commit the changes that were made in `grouping` blocks."""
        with contextlib.suppress(IndexLost), self.reading() as database:
            _commit(database)

    def erase_deleted(self) -> bool:
        """Erase deleted text from the index's files.

        Return False if another reader prevents that.
        """
        for step in itertools.count():
            with self.transaction() as database:
                if not fulltext.purge(database, first=not step):
                    break
            pace()
        with self.reading() as database:
            _commit(database)
            return sql.empty_wal(database)

    def close(self) -> None:
        self._database.close()

    def _end_change(self, database: sqlite3.Connection) -> None:
        database.execute("RELEASE change")
        if not _grouping.get() or time.monotonic() >= self._commit_at:
            disk.commit(database)

    def _use_file(self) -> None:
        self.epoch, self._retry_at = self.epoch + 1, math.inf
        try:
            self._database = self._open(self._path)
            self._imports = math.inf  # While the daemon runs, none can be lost.
        except sqlite3.Error as error:
            self._replace(error)

    def _replace(self, error: Exception) -> None:
        self.epoch += 1
        if not _is_refusal(error):
            logger.warning("index.db is unusable (%s) and will be rebuilt", error)
            try:
                remove_files(self._path)
                self._database, self._retry_at = self._open(self._path), math.inf
                return
            except (OSError, sqlite3.Error) as second:
                error = second
        logger.warning("index.db cannot be written (%s); indexing in memory for now", error)
        self._database = self._open(IN_MEMORY)
        # Each failed retry loses what was indexed in memory, so retries back off.
        self._retry_at = time.monotonic() + self._retry_seconds
        self._retry_seconds = min(4 * self._retry_seconds, _LONGEST_RETRY_SECONDS)

    def _open(self, path: str) -> sqlite3.Connection:
        database = sql.connect(path, durable=False)
        try:
            database.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")
            # Room for a group's pages, which would else be written again and again as they spill.
            database.execute("PRAGMA cache_size = -16384")
            database.execute("PRAGMA wal_autocheckpoint = 3000")
            fulltext.prepare(database)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                # Small pages, because most tables of a small home are nearly empty.
                database.execute("PRAGMA page_size = 2048")
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(f"BEGIN; {_SCHEMA} {fulltext.SCHEMA} {actions.SCHEMA}")
                database.execute(f"PRAGMA user_version = {_VERSION}")
                database.execute("INSERT INTO meta VALUES (?, 0)", (self._owner,))
                database.execute("COMMIT")
            elif version != _VERSION:
                raise sqlite3.DatabaseError("another release wrote it")
            elif database.execute("SELECT owner FROM meta").fetchall() != [(self._owner,)]:
                raise sqlite3.DatabaseError("it belongs to another feedback.db")
            elif database.execute("SELECT imports FROM meta").fetchone()[0] > self._imports:
                raise sqlite3.DatabaseError("it is ahead of feedback.db")
        except sqlite3.Error:
            database.close()
            raise
        return database


def _commit(database: sqlite3.Connection) -> None:
    if database.in_transaction:
        disk.commit(database)


def remove_files(path: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            disk.remove(path + suffix)


def retrying(work: Callable[[], T]) -> T:
    """Run `work`, and retry if it raises `IndexLost`."""
    for _ in range(3):
        with contextlib.suppress(IndexLost):
            return work()
    raise StorageFailed("The log or its index keeps changing while it is read. Try again.")


def _is_refusal(error: Exception) -> bool:
    """Return whether the file system is at fault, and not the file's content."""
    name = getattr(error, "sqlite_errorname", "")
    causes = ("FULL", "IOERR", "CANTOPEN", "READONLY", "BUSY", "LOCKED", "PERM", "NOMEM")
    return name.removeprefix("SQLITE_").startswith(causes)


async def blocking(work: Callable[[], T]) -> T:
    """Run a query that belongs to no one session, in a thread."""
    return await in_thread(partial(retrying, work))
