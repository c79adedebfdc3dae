"""Reads OpenCode's SQLite file without writing to its folder, and only its sessions' tables.

The same file holds credentials, so SQLite itself is told to refuse every other table.
"""

import contextlib
import errno
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from afterword_daemon.common import sql
from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.opencode.tables import all_tables
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.files import file_stamp
from afterword_daemon.sources.transcripts.lines import damaged

T = TypeVar("T")
_TABLES = (
    *("sqlite_master", "session", "message", "part"),
    *("session_v2", "session_message", "session_part"),
)
_TRANSIENT_ERRORS = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PROTOCOL),
)
_BUSY_SECONDS, _PAUSE_SECONDS = 3, 0.01
_GUESSED_PART_BYTES = 1000
# A commit shows a moment after the write that the kernel reports, and no notice follows.
_COMMIT_SECONDS = 0.02
# Until a file is this old, it may change again without its size or time showing that.
_SETTLED_SECONDS = 2.0


class _InUse(OSError):
    """OpenCode opened, closed or changed the file during a read. The read can be retried."""


def database_stamp(path: str) -> tuple[Stamp | None, Stamp | None]:
    """Return the stamps of the database file and its write-ahead log."""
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
            or getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT_ERRORS
        ):
            raise _InUse(errno.EBUSY, f"{path} cannot be read now: {error}") from None
        raise damaged(path, f"SQLite says: {error}") from None
    if not locks and file_stamp(path) != main:
        raise _InUse(errno.EBUSY, f"{path} keeps changing while it is read")


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    refused = action == sqlite3.SQLITE_READ and table not in _TABLES
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK


class Stamps:
    """Detects which sessions may have changed, without reading them. Thread-safe."""

    def __init__(self) -> None:
        self._settled: dict[str, tuple[object, dict[str, Stamp]]] = {}

    def of_all(self, path: str) -> dict[str, Stamp]:
        """Return every session's stamp, by id. Raises what `query` does."""
        if (known := self._unchanged(path)) is not None:
            return known
        files = database_stamp(path)
        age = time.time() - max((file.modified_ns for file in files if file), default=0) / 1e9
        if 0 <= age < _COMMIT_SECONDS:
            time.sleep(_COMMIT_SECONDS - age)
        stamps = _read_stamps(path)
        if age > _SETTLED_SECONDS:
            self._settled[path] = files, stamps
        return stamps

    def of_one(self, path: str, session_id: str) -> Stamp | None:
        """Return one session's stamp. Raises what `query` does."""
        stamps = self._unchanged(path) or _read_stamps(path, "WHERE id = ?", session_id)
        return stamps.get(session_id)

    def _unchanged(self, path: str) -> dict[str, Stamp] | None:
        files, stamps = self._settled.get(path, (None, None))
        return stamps if files == database_stamp(path) else None


def has_sessions(path: str) -> bool:
    return bool(_read_stamps(path, "LIMIT 1"))


def _read_stamps(path: str, condition: str = "", *values: str) -> dict[str, Stamp]:
    def select(database: sqlite3.Connection) -> list[Any]:
        versions = reversed(all_tables(database))
        return [row for each in versions for row in each.rows(each.stamps + condition, *values)]

    # Of a session's two copies, the one that `tables_of` chooses comes last.
    rows = sorted(query(path, select), key=lambda row: content.parse_time(row[1]) or 0)
    return {
        session_id: Stamp(
            parts * _GUESSED_PART_BYTES,
            min((content.parse_time(updated) or 0) * 1_000_000, 2**63 - 1),
            str(zlib.crc32(repr(rest).encode())),
        )
        for session_id, updated, parts, *rest in rows
    }
