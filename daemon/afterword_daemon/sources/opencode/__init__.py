"""OpenCode: all sessions are in one SQLite file. An address is its path, `#` and a session's id.

Rows change in place, and an undo hides or deletes some. A message is read once it is finished. If
the rows of earlier messages have been touched they are parsed again, and the conversation is
replaced only if their content has changed.
"""

import contextlib
import functools
import itertools
import os
import re
import sqlite3
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.opencode.database import Stamps, has_sessions, query
from afterword_daemon.sources.opencode.tables import Message, Undone, object_in, tables_of
from afterword_daemon.sources.protocol import Listing, Moved, Portion, Source, Span
from afterword_daemon.sources.transcripts import content, events
from afterword_daemon.sources.transcripts.assembler import AssemblyState, EventAssembler
from afterword_daemon.sources.transcripts.files import file_stamp, new_header
from afterword_daemon.sources.transcripts.lines import skipped
from afterword_daemon.sources.transcripts.parts import Part, Title
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header
from afterword_schemas.text import well_formed

_DATABASE = re.compile(r"opencode(-[\w.-]+)?\.db")
_SPANS_AT_ONCE = 8
_PORTION_MESSAGES = 200
_UNTITLED = ("New session - ", "Child session - ")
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
            time = content.parse_time(created)
            return new_header(session_id, time, cwd, spawner or forked, subagent=bool(spawner))
        return None

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        path, header, last = _split(address)[0], self.header(address), False
        while header and not last:
            step = functools.partial(_read_portion, header, checkpoint, path, self.agent)
            portion = query(path, step)
            checkpoint, last = portion.checkpoint, portion.is_last
            yield portion

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        path, session_id = _split(address)

        def read_back(some: list[Span], database: sqlite3.Connection) -> list[bytes]:
            load = functools.cache(_SessionReader(database, session_id).load)
            return list(events.read_events(some, load, self.agent))

        # No transaction is open while the caller has an event.
        rest = iter(spans)
        while some := list(itertools.islice(rest, _SPANS_AT_ONCE)):
            yield from query(path, functools.partial(read_back, some))


class _Checkpoint(Struct, array_like=True):
    """Where a read stopped: after `count` messages, whose rows and parts have these checksums."""

    state: AssemblyState
    count: int = 0
    rows_checksum: int = 0
    parts_checksum: int = 0


class _SessionReader:
    """Reads one session within one transaction."""

    def __init__(self, database: sqlite3.Connection, session_id: str) -> None:
        self._tables = tables = tables_of(database, session_id)
        self._id = session_id
        found = tables.rows(f"SELECT title, revert FROM {tables.sessions} WHERE id = ?", session_id)
        row: tuple[object, object] = found[0] if found else (None, None)
        self._title, revert = row
        undone = object_in(revert, []) if revert else {}
        self._undone: Undone = undone.get("messageID"), undone.get("partID")

    def load(self, location: events.Location) -> Sequence[Part]:
        message = self._message(str(location[0]))
        if message.checksum != location[2]:
            raise Moved
        return message.parts

    def has_only_grown(self, at: _Checkpoint) -> bool:
        messages = self._order()[: at.count]
        if self._rows_checksum(messages) == at.rows_checksum:
            return True
        parts_checksum = 0
        for message_id, _ in messages:
            parts_checksum = zlib.crc32(
                self._message(message_id).checksum.to_bytes(4), parts_checksum
            )
        return parts_checksum == at.parts_checksum

    def portion(self, at: _Checkpoint, path: str, agent: str) -> Portion:
        assembler, order = EventAssembler(at.state, agent, self.load), self._order()
        problems, last = [], at.count + _PORTION_MESSAGES >= len(order)
        for message_id, time in order[at.count : at.count + _PORTION_MESSAGES]:
            message = self._message(message_id)
            if not message.finished and not self._has_later_answer(order[at.count + 1 :]):
                last = True
                break
            checksum = message.checksum
            assembler.add_record((message_id, 0, checksum), content.parse_time(time), message.parts)
            at.count += 1
            at.parts_checksum = zlib.crc32(checksum.to_bytes(4), at.parts_checksum)
            problems += [skipped(f"A row of {message_id}", path, each) for each in message.faults]
        if last and isinstance(self._title, str) and not self._title.startswith(_UNTITLED):
            assembler.add_record(("", 0, 0), None, [Title(self._title)])
        at.rows_checksum = self._rows_checksum(order[: at.count])
        portion = assembler.portion(msgspec.msgpack.encode(at))
        portion.problems, portion.is_last = problems, last
        return portion

    def _has_later_answer(self, later: list[tuple[str, Any]]) -> bool:
        """Return whether OpenCode has moved on. A later prompt may only be queued."""
        return any(self._tables.ends_earlier_answers(message_id) for message_id, _ in later)

    def _order(self) -> list[tuple[str, Any]]:
        order = self._tables.rows(self._tables.order, self._id)
        message_id, part_id = self._undone
        for number, (each, _) in enumerate(order):
            if each == message_id:
                return order[: number + bool(part_id)]
        return order

    def _rows_checksum(self, messages: list[tuple[str, Any]]) -> int:
        rows = self._tables.rows(self._tables.sums, self._id)
        sums = {message_id: summed for message_id, *summed in rows}
        latest = self._message(messages[-1][0]).checksum if messages else 0
        summed = [(message_id, sums.get(message_id)) for message_id, _ in messages]
        return zlib.crc32(repr([latest, self._undone, summed]).encode())

    def _message(self, message_id: str) -> Message:
        return self._tables.message(message_id, self._undone)


def _read_portion(
    header: Header, checkpoint: bytes | None, path: str, agent: str, database: sqlite3.Connection
) -> Portion:
    reader = _SessionReader(database, header.id)
    at = msgspec.msgpack.decode(checkpoint, type=_Checkpoint) if checkpoint else None
    replaced = at is not None and not reader.has_only_grown(at)
    if at is None or replaced:
        at = _Checkpoint(AssemblyState(header.created_at, is_subagent=bool(header.origin)))
    portion = reader.portion(at, path, agent)
    portion.replaced = replaced
    return portion
