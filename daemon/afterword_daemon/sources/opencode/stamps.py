"""Which of an OpenCode database's sessions may have changed, without reading them."""

import sqlite3
import time
import zlib
from typing import Any

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.opencode.database import database_stamp, query
from afterword_daemon.sources.opencode.tables import all_tables
from afterword_daemon.sources.transcripts import content

_GUESSED_PART_BYTES = 1000
# A commit shows a moment after the write that the kernel tells of, and no notice follows.
_COMMIT_SECONDS = 0.02
# Until a file is this old, it may change again without its size or time showing that.
_SETTLED_SECONDS = 2.0


class Stamps:
    """By session id. Thread-safe. Raises what `database.query` does."""

    def __init__(self) -> None:
        self._settled: dict[str, tuple[object, dict[str, Stamp]]] = {}

    def of_all(self, path: str) -> dict[str, Stamp]:
        if (known := self._unchanged(path)) is not None:
            return known
        files = database_stamp(path)
        age = time.time() - max((file.modified_ns for file in files if file), default=0) / 1e9
        if 0 <= age < _COMMIT_SECONDS:
            time.sleep(_COMMIT_SECONDS - age)
        stamps = _read(path)
        if age > _SETTLED_SECONDS:
            self._settled[path] = files, stamps
        return stamps

    def of_one(self, path: str, session_id: str) -> Stamp | None:
        return (self._unchanged(path) or _read(path, "WHERE id = ?", session_id)).get(session_id)

    def _unchanged(self, path: str) -> dict[str, Stamp] | None:
        files, stamps = self._settled.get(path, (None, None))
        return stamps if files == database_stamp(path) else None


def has_sessions(path: str) -> bool:
    return bool(_read(path, "LIMIT 1"))


def _read(path: str, condition: str = "", *values: str) -> dict[str, Stamp]:
    def select(database: sqlite3.Connection) -> list[Any]:
        versions = reversed(all_tables(database))
        return [row for each in versions for row in each.rows(each.stamps + condition, *values)]

    # Of a session's two copies, the one that `tables_of` chooses comes last.
    rows = sorted(query(path, select), key=lambda row: content.moment(row[1]) or 0)
    return {
        session_id: Stamp(
            parts * _GUESSED_PART_BYTES,
            min((content.moment(updated) or 0) * 1_000_000, 2**63 - 1),
            str(zlib.crc32(repr(rest).encode())),
        )
        for session_id, updated, parts, *rest in rows
    }
