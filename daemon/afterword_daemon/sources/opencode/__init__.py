"""OpenCode: all sessions are in one SQLite file. An address is its path, `#` and a session's id."""

import contextlib
import functools
import itertools
import os
import re
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Mapping

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.opencode.database import query
from afterword_daemon.sources.opencode.reader import SessionReader, next_portion
from afterword_daemon.sources.opencode.stamps import Stamps, has_sessions
from afterword_daemon.sources.opencode.tables import tables_of
from afterword_daemon.sources.protocol import Listing, Portion, Source, Span
from afterword_daemon.sources.transcripts import content, drafts
from afterword_daemon.sources.transcripts.files import file_stamp, new_header
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header
from afterword_schemas.text import well_formed

_DATABASE = re.compile(r"opencode(-[\w.-]+)?\.db")
_SPANS_AT_ONCE = 32
_UNREADABLE = (LogCorrupt, PermissionError, FileNotFoundError)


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

    def __init__(self) -> None:
        self._stamps = Stamps()

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        data = environ.get("XDG_DATA_HOME") or os.path.join(user_home, ".local", "share")
        folder, named = os.path.join(data, "opencode"), environ.get("OPENCODE_DB")
        return [os.path.join(folder, named) if named else folder]

    def recognise(self, path: str) -> str | None:
        if os.path.isfile(path) and path.endswith((".json", ".jsonl", ".zst", ".zstd")):
            return None
        for each in _databases(path):
            with contextlib.suppress(OSError, LogCorrupt):
                if has_sessions(each):
                    # The usual file and its folder are one attachment.
                    usual = each == path and _DATABASE.fullmatch(os.path.basename(path))
                    return os.path.dirname(path) if usual else path
        return None

    def listing(self, root: str, folder: str) -> Listing:
        stamps: dict[str, Stamp] = {}
        for path in _databases(root):
            try:
                found = self._stamps.of_all(path)
            except _UNREADABLE:
                # No id stands for all the sessions, and `header` says what is wrong.
                found = {"": file_stamp(path) or Stamp(0, 0)}
            stamps |= {f"{path}#{session_id}": stamp for session_id, stamp in found.items()}
        return Listing(stamps)

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        addresses = (f"{path}#{session_id}" for path in _databases(root))
        return ((root, address) for address in addresses if self.stamp(address))

    def stamp(self, address: str) -> Stamp | None:
        path, session_id = _split(address)
        try:
            return self._stamps.of_one(path, well_formed(session_id))
        except _UNREADABLE:
            return None

    def header(self, address: str) -> Header | None:
        path, session_id = _split(address)
        if not session_id:
            has_sessions(path)
        origin = query(path, lambda database: tables_of(database, session_id).origin_of(session_id))
        for created, cwd, spawner, forked in origin:
            time = content.moment(created)
            return new_header(session_id, time, cwd, spawner or forked, subagent=bool(spawner))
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
