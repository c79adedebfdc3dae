"""OpenCode: all sessions are in one SQLite file. An address is its path, `#` and a session's id."""

import contextlib
import functools
import itertools
import os
import re
import sqlite3
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from afterword_daemon.sources.opencode.database import database_stamp, query
from afterword_daemon.sources.opencode.reader import SessionReader, next_portion
from afterword_daemon.sources.protocol import Listing, Portion, Source, Span, Stamp
from afterword_daemon.sources.transcripts import content, drafts
from afterword_daemon.sources.transcripts.files import file_stamp, new_header
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header
from afterword_schemas.text import well_formed

_DATABASE = re.compile(r"opencode(-[\w.-]+)?\.db")
_GUESSED_PART_BYTES = 1000
_SPANS_AT_ONCE = 32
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


def _rows(path: str, select: str, *values: str) -> list[Any]:
    return query(path, lambda database: database.execute(select, values).fetchall())


def _stamps(path: str, condition: str = "", *values: str) -> dict[str, Stamp]:
    rows = _rows(path, _STAMPS + condition, *values)
    return {
        f"{path}#{session_id}": Stamp(
            parts * _GUESSED_PART_BYTES,
            min((content.moment(updated) or 0) * 1_000_000, 2**63 - 1),
            str(zlib.crc32(repr(rest).encode())),
        )
        for session_id, updated, parts, *rest in rows
    }


@functools.lru_cache(8)
def _all_stamps(path: str, _unchanged_since: object) -> dict[str, Stamp]:
    try:
        return _stamps(path)
    except (LogCorrupt, PermissionError, FileNotFoundError):
        # It stands for all the sessions, and `header` says what is wrong.
        return {f"{path}#": file_stamp(path) or Stamp(0, 0)}


def _databases(root: str) -> list[str]:
    try:
        return [os.path.join(root, name) for name in os.listdir(root) if _DATABASE.fullmatch(name)]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return [root] if os.path.isfile(root) else []


def _split(address: str) -> tuple[str, str]:
    path, _, session_id = address.rpartition("#")
    return path, session_id


class OpenCode(Source):
    agent = "opencode"
    looks_for = "OpenCode's opencode.db"

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        data = environ.get("XDG_DATA_HOME") or os.path.join(user_home, ".local", "share")
        folder, named = os.path.join(data, "opencode"), environ.get("OPENCODE_DB")
        return [os.path.join(folder, named) if named else folder]

    def recognise(self, path: str) -> str | None:
        if os.path.isfile(path) and path.endswith((".json", ".jsonl", ".zst", ".zstd")):
            return None
        for each in _databases(path):
            with contextlib.suppress(OSError, LogCorrupt):
                if _stamps(each, "LIMIT 1"):
                    # The usual file and its folder are one attachment.
                    usual = each == path and _DATABASE.fullmatch(os.path.basename(path))
                    return os.path.dirname(path) if usual else path
        return None

    def listing(self, root: str, folder: str) -> Listing:
        stamps: dict[str, Stamp] = {}
        for path in _databases(root):
            stamps |= _all_stamps(path, database_stamp(path))
        return Listing(stamps)

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        addresses = (f"{path}#{session_id}" for path in _databases(root))
        return ((root, address) for address in addresses if self.stamp(address))

    def stamp(self, address: str) -> Stamp | None:
        path, session_id = _split(address)
        try:
            return _stamps(path, "WHERE id = ?", well_formed(session_id)).get(address)
        except (LogCorrupt, PermissionError, FileNotFoundError):
            return None

    def header(self, address: str) -> Header | None:
        path, session_id = _split(address)
        select = "SELECT time_created, directory, parent_id FROM session WHERE id = ?"
        if not session_id:
            _stamps(path)
        for created, cwd, parent in _rows(path, select, session_id):
            time = content.moment(created)
            return new_header(session_id, time, cwd, parent, subagent=bool(parent))
        return None

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        path, header, last = _split(address)[0], self.header(address), False
        while header and not last:
            step = functools.partial(next_portion, header, checkpoint, path, self.agent)
            portion = query(path, step)
            checkpoint, last = portion.checkpoint, portion.is_last
            yield portion

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        path, session_id = _split(address)

        def read_back(some: list[Span], database: sqlite3.Connection) -> list[bytes]:
            load = functools.cache(SessionReader(database, session_id).load)
            return list(drafts.read_back(some, load, self.agent))

        # No transaction is open while the caller has an event.
        rest = iter(spans)
        while some := list(itertools.islice(rest, _SPANS_AT_ONCE)):
            yield from query(path, functools.partial(read_back, some))
