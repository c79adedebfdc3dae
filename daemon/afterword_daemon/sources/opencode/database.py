"""Reads OpenCode's SQLite file without writing to its folder, and only its sessions' tables.

The same file holds credentials, so SQLite itself is told to refuse every other table.
"""

import contextlib
import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from afterword_daemon.common import sql
from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.transcripts.dialect import damaged
from afterword_daemon.sources.transcripts.files import file_stamp

T = TypeVar("T")
_TABLES = (
    *("sqlite_master", "session", "message", "part"),
    *("session_v2", "session_message", "session_part"),
)
_PASSING = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PROTOCOL),
)
_BUSY_SECONDS, _PAUSE_SECONDS = 3, 0.01


class _InUse(OSError):
    """OpenCode opened, closed or changed the file during a read. Another read will do."""


def database_stamp(path: str) -> tuple[Stamp | None, Stamp | None]:
    return file_stamp(path), file_stamp(f"{path}-wal")


def query(path: str, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` in a short transaction, perhaps more than once. Raises `OSError`, `LogCorrupt`."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            with _reading(path) as database:
                return work(database)
        except _InUse:
            if time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


@contextlib.contextmanager
def _reading(path: str) -> Iterator[sqlite3.Connection]:
    stamps = main, log = database_stamp(path)
    if main is None:
        raise FileNotFoundError(errno.ENOENT, "there is no such file", path)
    if not os.access(path, os.R_OK):
        raise PermissionError(errno.EACCES, "permission is denied", path)
    # Left to itself, even a read-only connection creates `-wal` and `-shm`, and writes to `-shm`.
    has_log = bool(log and log.size)
    locks = has_log and os.path.exists(f"{path}-shm")
    if locks:
        options = "readonly_shm=1"
    elif has_log:
        options = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    else:
        options = "immutable=1"
    uri = sql.uri_of(path, f"mode=ro&{options}")
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            if not locks:
                # This keeps the log's index in memory.
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN")
            database.set_authorizer(_authorize)
            yield database
    except sqlite3.Error as error:
        if (
            database_stamp(path) != stamps
            or getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING
        ):
            raise _InUse(errno.EBUSY, f"{path} cannot be read now: {error}") from None
        raise damaged(path, f"SQLite says: {error}") from None
    if not locks and file_stamp(path) != main:
        raise _InUse(errno.EBUSY, f"{path} keeps changing while it is read")


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    refused = action == sqlite3.SQLITE_READ and table not in _TABLES
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
