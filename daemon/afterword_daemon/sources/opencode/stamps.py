"""Which of an OpenCode database's sessions may have changed, without reading them."""

import time
import zlib

from afterword_daemon.sources.opencode.database import database_stamp, select
from afterword_daemon.sources.protocol import Stamp
from afterword_daemon.sources.transcripts import content

_GUESSED_PART_BYTES = 1000
# A commit shows a moment after the write that the kernel tells of, and no notice follows.
_COMMIT_SECONDS = 0.02
# Until a file is this old, it may change again without its size or time showing that.
_SETTLED_SECONDS = 2.0
# Deleting a row moves no time, and changing a part may not move its session's. Reading every part's
# time would read most of the file, so that is done for the sessions that were used last.
_STAMPS = """
SELECT id, time_updated, (SELECT count(*) FROM part WHERE session_id = s.id), title, revert,
  (SELECT count(*) FROM message WHERE session_id = s.id),
  CASE WHEN id IN (SELECT id FROM session ORDER BY time_updated DESC LIMIT 16)
    THEN (SELECT total(time_updated) FROM part WHERE session_id = s.id) END,
  (SELECT group_concat(time_updated || ' ' || length(data) || ' '
      || (SELECT total(time_updated + length(data)) FROM part WHERE message_id = m.id))
    FROM message AS m WHERE id IN (SELECT id FROM message WHERE session_id = s.id
      ORDER BY time_created DESC, id DESC LIMIT 2))
FROM session AS s
"""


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
    return {
        session_id: Stamp(
            parts * _GUESSED_PART_BYTES,
            min((content.moment(updated) or 0) * 1_000_000, 2**63 - 1),
            str(zlib.crc32(repr(rest).encode())),
        )
        for session_id, updated, parts, *rest in select(path, _STAMPS + condition, *values)
    }
