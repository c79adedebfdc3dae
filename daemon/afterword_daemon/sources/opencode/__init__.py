"""OpenCode: all sessions are in one SQLite file. An address is its path, `#` and a session's id."""

import contextlib
import functools
import os
import re
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping

import msgspec

from afterword_daemon.sources.opencode.database import database_stamp, reading
from afterword_daemon.sources.opencode.reader import Progress, SessionReader
from afterword_daemon.sources.protocol import Listing, Portion, Source, Span, Stamp
from afterword_daemon.sources.transcripts import content, drafts
from afterword_daemon.sources.transcripts.files import new_header
from afterword_daemon.sources.transcripts.narrator import Story
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header

_DATABASE = re.compile(r"opencode(-[\w.-]+)?\.db")
_GUESSED_PART_BYTES = 1000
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


def _stamps(path: str, condition: str = "", *values: str) -> dict[str, Stamp]:
    with reading(path) as database:
        rows = database.execute(_STAMPS + condition, values).fetchall()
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
    return _stamps(path)


def _databases(root: str) -> list[str]:
    try:
        return [os.path.join(root, name) for name in os.listdir(root) if _DATABASE.fullmatch(name)]
    except (FileNotFoundError, NotADirectoryError):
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
        for path in _databases(root):
            with contextlib.suppress(LogCorrupt):
                if self.stamp(address := f"{path}#{session_id}"):
                    yield root, address

    def stamp(self, address: str) -> Stamp | None:
        path, session_id = _split(address)
        return (
            _stamps(path, "WHERE id = ?", session_id).get(address) if os.path.isfile(path) else None
        )

    def header(self, address: str) -> Header | None:
        path, session_id = _split(address)
        with reading(path) as database:
            query = "SELECT time_created, directory, parent_id FROM session WHERE id = ?"
            row = database.execute(query, (session_id,)).fetchone()
        if row is None:
            return None
        created, cwd, parent = row
        return new_header(session_id, content.moment(created), cwd, parent, subagent=bool(parent))

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        path, session_id = _split(address)
        progress = msgspec.msgpack.decode(checkpoint, type=Progress) if checkpoint else None
        header, last = self.header(address), False
        while header and not last:
            # No transaction is open while the caller has a portion.
            with reading(path) as database:
                reader = SessionReader(database, session_id)
                replaced = progress is not None and not reader.has_only_grown(progress)
                if progress is None or replaced:
                    delegated = bool(header.origin)
                    progress = Progress(Story.beginning(header.created_at, delegated=delegated))
                portion, last = reader.portion(progress, path, self.agent)
            portion.replaced = replaced
            yield portion

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        path, session_id = _split(address)
        with reading(path) as database:
            load = functools.lru_cache(16)(SessionReader(database, session_id).load)
            yield from drafts.read_back(spans, load, self.agent)
