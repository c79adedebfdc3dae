"""`feedback.db`: the one file of a home, beside the logs, that nothing can rebuild.

So it is never replaced or emptied: one that is damaged, or from a newer release, stops the start.
"""

import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from afterword_daemon.common import sql
from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.index.folders import OWN, Home
from afterword_daemon.platform import disk
from afterword_daemon.platform.home import CannotStart

FILE_NAME = "feedback.db"
VERSION = 1
_SCHEMA = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE attachments (rank INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE);

-- Sessions whose deletion was committed, until their files are gone.
CREATE TABLE deletions (session_id TEXT PRIMARY KEY, folder TEXT) WITHOUT ROWID;

-- Feedback belongs to an id together with its header's createdAt and cwd ('' for none).
-- `present` says that a log with that identity answers to the id now.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, created_at INTEGER NOT NULL, cwd TEXT NOT NULL,
    present INTEGER NOT NULL, extras_mark TEXT,
    UNIQUE (session_id, created_at, cwd)
);
CREATE INDEX absent_sessions ON sessions (id) WHERE NOT present;

-- Current feedback. `subject` is a rating's message id, or what identifies a remark in its log.
-- `folded` is the note as searches compare it.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind TEXT NOT NULL, subject TEXT, ts INTEGER NOT NULL,
    rating TEXT, category TEXT, model TEXT, scope TEXT, seq INTEGER,
    version TEXT, created_at INTEGER, folded TEXT, note TEXT, prompt TEXT, answer TEXT,
    UNIQUE (session, kind, subject)
);
CREATE INDEX entries_by_time
    ON entries (ts, id, kind, session, rating, category, model, folded);
CREATE INDEX ratings_by_model ON entries (model, rating, ts, session, kind) WHERE kind = 'rating';
CREATE INDEX ratings_by_category
    ON entries (category, rating, ts, session, kind) WHERE kind = 'rating';
CREATE INDEX ratings_by_session ON entries (session, rating, ts, kind) WHERE kind = 'rating';
CREATE INDEX global_observations ON entries (ts) WHERE scope = 'global';

-- When each message's rating last changed, deletes included, and when it last changed here.
CREATE TABLE changes (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    message_id TEXT, changed_at INTEGER NOT NULL, ours_at INTEGER NOT NULL,
    PRIMARY KEY (session, message_id)
) WITHOUT ROWID;

-- What has been taken in from DSH's files, so that it never is again.
CREATE TABLE taken (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    kind TEXT, subject TEXT, mark TEXT, source TEXT NOT NULL,
    PRIMARY KEY (session, kind, subject, mark)
) WITHOUT ROWID;

-- Which versions were in whose digest. '' stands for any version, or for any session.
CREATE TABLE consumed (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    message_id TEXT, version TEXT, delivered_to TEXT,
    PRIMARY KEY (session, message_id, version, delivered_to)
) WITHOUT ROWID;

CREATE TABLE journal (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, row TEXT NOT NULL
);
CREATE INDEX journal_by_session ON journal (session_id);

-- Ranges of events that may leave the machine. Those from `start` up to `cursor` have. A range
-- with no `until` grows with its log. `step` is a hash of the step whose first chunk was sent.
CREATE TABLE shares (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    start INTEGER NOT NULL, cursor INTEGER NOT NULL, until INTEGER, step INTEGER NOT NULL
);
CREATE INDEX shares_by_session ON shares (session, start);
"""


class FeedbackStore:
    """Thread-safe. Searches have a connection of their own, so they never delay a rating."""

    def __init__(self, home: str) -> None:
        path = os.path.join(home, FILE_NAME)
        self._write_lock, self._read_lock = threading.Lock(), threading.Lock()
        self.committed: Broadcast[None] = Broadcast()
        try:
            if not os.path.exists(path):
                _create(path)
            self._writer = _open(path)
            self._reader = sql.connect(path, durable=True)
            self.user_id = self.setting("user_id") or ""
        except sqlite3.Error as error:
            raise CannotStart(
                f"{path} cannot be opened: {error}. It holds your ratings and was left as it is. "
                "Run `afterword doctor`."
            ) from None

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._write_lock:
            before = self._writer.total_changes
            with sql.transaction(self._writer):
                yield self._writer
            if self._writer.total_changes != before:
                self.committed.send(None)

    @contextmanager
    def looking_up(self) -> Iterator[sqlite3.Connection]:
        """For reads of a few rows by key."""
        with self._write_lock:
            yield self._writer

    @contextmanager
    def searching(self) -> Iterator[sqlite3.Connection]:
        """For reads that may take a while. They see one moment."""
        with self._read_lock:
            self._reader.execute("BEGIN")
            try:
                yield self._reader
            finally:
                self._reader.rollback()

    def setting(self, key: str) -> str | None:
        with self.looking_up() as database:
            row = database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return None if row is None else str(row[0])

    def erase_deleted(self) -> None:
        """Make sure that no deleted text stays in the database's files."""
        with self._read_lock, self._write_lock:
            sql.empty_wal(self._writer)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()


def remembered_homes(store: FeedbackStore, own_path: str) -> list[Home]:
    with store.looking_up() as database:
        rows = database.execute("SELECT rank, path FROM attachments").fetchall()
    return [Home(OWN, own_path), *(Home(rank, path) for rank, path in rows)]


class NewerFormat(sqlite3.DatabaseError):
    pass


def check_format(database: sqlite3.Connection) -> None:
    """Raises `sqlite3.Error` unless the database is one of this release's."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise NewerFormat(
            f"a newer release of Afterword wrote it (format {version}, and this one reads "
            f"{VERSION}), so upgrade Afterword"
        )
    if version != VERSION:
        raise sqlite3.DatabaseError("it is not an Afterword database")


def _open(path: str) -> sqlite3.Connection:
    if os.path.getsize(path) == 0:
        raise sqlite3.DatabaseError("the file is empty")
    database = sql.connect(path, durable=True)
    try:
        check_format(database)
        database.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error:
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
        database.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {VERSION};")
        database.execute("INSERT INTO settings VALUES ('user_id', ?)", (str(uuid.uuid4()),))
        database.execute("COMMIT")
    finally:
        database.close()
    disk.rename(staged, path)
    disk.sync_folder(os.path.dirname(path))
