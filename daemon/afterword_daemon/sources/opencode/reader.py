"""Reads one OpenCode session onward. Its rows change in place, and an undo hides or deletes some.

A message is told once it is finished. If the rows of those told so far have been touched, they are
read again, and the conversation is replaced only if they say something else now.
"""

import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from afterword_daemon.sources.opencode.tables import Message, Undone, object_in, tables_of
from afterword_daemon.sources.protocol import Moved, Portion
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.assembler import AssemblyState, EventAssembler
from afterword_daemon.sources.transcripts.dialect import skipped
from afterword_daemon.sources.transcripts.drafts import Record
from afterword_daemon.sources.transcripts.parts import Part, Title
from afterword_schemas.sessions import Header

_PORTION_MESSAGES = 200
_UNTITLED = ("New session - ", "Child session - ")


class Progress(Struct, array_like=True):
    """A checkpoint. `touched` sums up the rows of the `told` messages, and `digest` their parts."""

    state: AssemblyState
    told: int = 0
    touched: int = 0
    digest: int = 0


class SessionReader:
    """Lasts for one transaction."""

    def __init__(self, database: sqlite3.Connection, session_id: str) -> None:
        self._tables = tables = tables_of(database, session_id)
        self._id = session_id
        found = tables.rows(f"SELECT title, revert FROM {tables.sessions} WHERE id = ?", session_id)
        row: tuple[object, object] = found[0] if found else (None, None)
        self._title, revert = row
        undone = object_in(revert, []) if revert else {}
        self._undone: Undone = undone.get("messageID"), undone.get("partID")

    def load(self, record: Record) -> Sequence[Part]:
        message = self._message(str(record[0]))
        if message.checksum != record[1]:
            raise Moved
        return message.parts

    def has_only_grown(self, progress: Progress) -> bool:
        told = self._order()[: progress.told]
        if self._touched(told) == progress.touched:
            return True
        digest = 0
        for message_id, _ in told:
            digest = zlib.crc32(self._message(message_id).checksum.to_bytes(4), digest)
        return digest == progress.digest

    def portion(self, progress: Progress, path: str, agent: str) -> Portion:
        assembler, order = EventAssembler(progress.state, agent, self.load), self._order()
        problems, last = [], progress.told + _PORTION_MESSAGES >= len(order)
        for message_id, time in order[progress.told : progress.told + _PORTION_MESSAGES]:
            message = self._message(message_id)
            if not message.finished and not self._was_left(order[progress.told + 1 :]):
                last = True
                break
            checksum = message.checksum
            assembler.add_record(
                (message_id, checksum), content.moment(time), message.parts, message.parts
            )
            progress.told += 1
            progress.digest = zlib.crc32(checksum.to_bytes(4), progress.digest)
            problems += [skipped(f"A row of {message_id}", path, each) for each in message.faults]
        if last and isinstance(self._title, str) and not self._title.startswith(_UNTITLED):
            assembler.add_record(("", 0), None, [], [Title(self._title)])
        progress.touched = self._touched(order[: progress.told])
        portion = assembler.portion(msgspec.msgpack.encode(progress))
        portion.problems, portion.is_last = problems, last
        return portion

    def _was_left(self, later: list[tuple[str, Any]]) -> bool:
        """Whether OpenCode has gone on to another answer. Prompts are queued while it works."""
        return any(self._tables.ends_waiting(message_id) for message_id, _ in later)

    def _order(self) -> list[tuple[str, Any]]:
        order = self._tables.rows(self._tables.order, self._id)
        message_id, part_id = self._undone
        for number, (each, _) in enumerate(order):
            if each == message_id:
                return order[: number + bool(part_id)]
        return order

    def _touched(self, told: list[tuple[str, Any]]) -> int:
        rows = self._tables.rows(self._tables.sums, self._id)
        sums = {message_id: summed for message_id, *summed in rows}
        latest = self._message(told[-1][0]).checksum if told else 0
        summed = [(message_id, sums.get(message_id)) for message_id, _ in told]
        return zlib.crc32(repr([latest, self._undone, summed]).encode())

    def _message(self, message_id: str) -> Message:
        return self._tables.message(message_id, self._undone)


def next_portion(
    header: Header, checkpoint: bytes | None, path: str, agent: str, database: sqlite3.Connection
) -> Portion:
    reader = SessionReader(database, header.id)
    progress = msgspec.msgpack.decode(checkpoint, type=Progress) if checkpoint else None
    replaced = progress is not None and not reader.has_only_grown(progress)
    if progress is None or replaced:
        progress = Progress(
            AssemblyState.beginning(header.created_at, delegated=bool(header.origin))
        )
    portion = reader.portion(progress, path, agent)
    portion.replaced = replaced
    return portion
