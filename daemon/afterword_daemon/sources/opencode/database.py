"""Reads OpenCode's SQLite file without writing to its folder, and only three of its tables.

The same file holds credentials, so SQLite itself is told to refuse every other table.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from afterword_daemon.sources.protocol import Stamp
from afterword_daemon.sources.transcripts.files import file_stamp
from afterword_schemas.errors import LogCorrupt

_TABLES = ("session", "message", "part")
_BUSY_SECONDS = 2


class Changed(OSError):
    """OpenCode wrote to the file while it was read without a lock. Another read will do."""


def database_stamp(path: str) -> tuple[Stamp | None, Stamp | None]:
    return file_stamp(path), file_stamp(f"{path}-wal")


@contextlib.contextmanager
def reading(path: str) -> Iterator[sqlite3.Connection]:
    """One short transaction. Raises `OSError` or `LogCorrupt`, and no error of SQLite's."""
    stamps = main, log = database_stamp(path)
    if main is None:
        raise FileNotFoundError(path)
    # Left to itself, even a read-only connection creates `-wal` and `-shm`, and writes to `-shm`.
    has_log = bool(log and log.size)
    locks = has_log and os.path.exists(f"{path}-shm")
    if locks:
        options = "readonly_shm=1"
    elif has_log:
        options = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    else:
        options = "immutable=1"
    uri = f"{Path(path).absolute().as_uri()}?mode=ro&{options}"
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
        if database_stamp(path) != stamps or error.sqlite_errorcode & 0xFF in _PASSING:
            raise Changed(f"{path} cannot be read now: {error}") from None
        raise LogCorrupt(f"{path} is not readable as OpenCode's: {error}.", path=path) from None
    if not locks and file_stamp(path) != main:
        raise Changed(f"{path} changed while it was read")


_PASSING = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    refused = action == sqlite3.SQLITE_READ and table not in _TABLES
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
