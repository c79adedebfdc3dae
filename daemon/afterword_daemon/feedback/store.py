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
from afterword_daemon.feedback import migrations
from afterword_daemon.index.folders import OWN, Home
from afterword_daemon.platform import disk
from afterword_daemon.platform.home import CannotStart

FILE_NAME = "feedback.db"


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
