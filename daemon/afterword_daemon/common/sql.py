"""What both SQLite databases share."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from afterword_daemon.platform import disk


def connect(path: str, *, durable: bool) -> sqlite3.Connection:
    """A connection for any one thread at a time, which overwrites what it deletes."""
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        database.execute(f"PRAGMA fullfsync = {int(durable)}")
        database.execute("PRAGMA secure_delete = ON")
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA temp_store = MEMORY")
    except sqlite3.Error:
        database.close()
        raise
    return database


def connect_to_look(path: str) -> sqlite3.Connection:
    """A read-only connection to a database of some other process, which makes no file beside it."""
    # Without a write-ahead log nobody has it open, and a plain reader would create one.
    mode = "mode=ro" if os.path.exists(path + "-wal") else "immutable=1"
    return sqlite3.connect(uri_of(path, mode), uri=True)


def uri_of(path: str, options: str) -> str:
    """Not `Path.as_uri`, which makes a host of the server in a Windows share. SQLite takes none."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        disk.commit(database)
    finally:
        if database.in_transaction:
            database.execute("ROLLBACK")


def empty_wal(database: sqlite3.Connection) -> bool:
    """Deleted text stays in the write-ahead log until then. False if a reader is in the way."""
    (patience,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute("PRAGMA busy_timeout = 0")
    try:
        return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        database.execute(f"PRAGMA busy_timeout = {patience}")
