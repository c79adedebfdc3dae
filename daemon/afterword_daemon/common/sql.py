"""Helpers for both SQLite databases."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import quote

from afterword_daemon.platform import disk

_ROWS_AT_ONCE = 32


def connect(path: str, *, durable: bool) -> sqlite3.Connection:
    """Open a connection that overwrites deleted data. One thread at a time may use it."""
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


def connect_read_only(path: str) -> sqlite3.Connection:
    """Open another process's database read-only, without creating any file next to it."""
    # Without a write-ahead log nobody has it open, and a plain reader would create one.
    mode = "mode=ro" if os.path.exists(path + "-wal") else "immutable=1"
    return sqlite3.connect(uri_of(path, mode), uri=True)


def uri_of(path: str, options: str) -> str:
    """Return a SQLite URI. SQLite refuses the host that `Path.as_uri` gives a Windows share."""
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


def insert_rows(database: sqlite3.Connection, query: str, rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows in half the time of `executemany`. `query` has `{}` where the rows go."""
    done = 0
    while done < len(rows):
        # In powers of two, so that the few statements that this makes stay prepared.
        count = min(_ROWS_AT_ONCE, 2 ** ((len(rows) - done).bit_length() - 1))
        values = list(chain.from_iterable(rows[done : done + count]))
        database.execute(_with_slots(query, count, len(rows[0])), values)
        done += count


@cache
def _with_slots(query: str, rows: int, columns: int) -> str:
    return query.format(", ".join([f"({', '.join('?' * columns)})"] * rows))


def empty_wal(database: sqlite3.Connection) -> bool:
    """Truncate the write-ahead log, which holds deleted text. Return False if it is in use."""
    (timeout,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute("PRAGMA busy_timeout = 0")
    try:
        return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        database.execute(f"PRAGMA busy_timeout = {timeout}")
