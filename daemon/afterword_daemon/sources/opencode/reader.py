"""Reads one OpenCode session onward. Its rows change in place, and an undo hides or deletes some.

A message is told once it is finished. If the rows of those told so far have been touched, they are
read again, and the conversation is replaced only if they say something else now.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from afterword_daemon.sources.opencode import messages
from afterword_daemon.sources.protocol import Moved, Portion
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import skipped
from afterword_daemon.sources.transcripts.drafts import Record
from afterword_daemon.sources.transcripts.narrator import Narrator, Story
from afterword_daemon.sources.transcripts.parts import Part, Title
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header

_PORTION_MESSAGES = 200
_UNTITLED = ("New session - ", "Child session - ")


class Progress(Struct, array_like=True):
    """A checkpoint. `touched` sums up the rows of the `told` messages, and `digest` their parts."""

    story: Story
    told: int = 0
    touched: int = 0
    digest: int = 0


class _Message(NamedTuple):
    parts: list[Part]
    finished: bool
    faults: list[str]

    @property
    def checksum(self) -> int:
        return zlib.crc32(codec.encode(self.parts))


class SessionReader:
    """Lasts for one transaction."""

    def __init__(self, database: sqlite3.Connection, session_id: str) -> None:
        self._database = database
        self._id = session_id
        row = database.execute("SELECT title, revert FROM session WHERE id = ?", (session_id,))
        found: tuple[object, object] = row.fetchone() or (None, None)
        self._title, revert = found
        undone = _object(revert, []) if revert else {}
        self._undone: tuple[Any, Any] = undone.get("messageID"), undone.get("partID")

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
        narrator, order = Narrator(progress.story, agent, self.load), self._order()
        problems, last = [], progress.told + _PORTION_MESSAGES >= len(order)
        for message_id, time in order[progress.told : progress.told + _PORTION_MESSAGES]:
            message = self._message(message_id)
            if not message.finished and not self._was_left(order[progress.told + 1 :]):
                last = True
                break
            checksum = message.checksum
            narrator.tell(
                (message_id, checksum), content.moment(time), message.parts, message.parts
            )
            progress.told += 1
            progress.digest = zlib.crc32(checksum.to_bytes(4), progress.digest)
            problems += [skipped(f"A row of {message_id}", path, each) for each in message.faults]
        if last and isinstance(self._title, str) and not self._title.startswith(_UNTITLED):
            narrator.tell(("", 0), None, [], [Title(self._title)])
        progress.touched = self._touched(order[: progress.told])
        portion = narrator.portion(msgspec.msgpack.encode(progress))
        portion.problems, portion.is_last = problems, last
        return portion

    def _was_left(self, later: list[tuple[str, Any]]) -> bool:
        """Whether OpenCode has gone on to another answer. Prompts are queued while it works."""
        query = "SELECT data FROM message WHERE id = ?"
        rows = (self._database.execute(query, (each,)).fetchone() for each, _ in later)
        return any(_object(data, []).get("role") == "assistant" for (data,) in rows)

    def _order(self) -> list[tuple[str, Any]]:
        query = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY 2, 1"
        order = self._database.execute(query, (self._id,)).fetchall()
        message_id, part_id = self._undone
        for number, (each, _) in enumerate(order):
            if each == message_id:
                return order[: number + bool(part_id)]
        return order

    def _touched(self, told: list[tuple[str, Any]]) -> int:
        rows = self._database.execute(
            "SELECT message_id, count(*), total(time_updated) FROM part WHERE session_id = ?"
            " GROUP BY message_id",
            (self._id,),
        )
        sums = {message_id: summed for message_id, *summed in rows}
        latest = self._message(told[-1][0]).checksum if told else 0
        summed = [(message_id, sums.get(message_id)) for message_id, _ in told]
        return zlib.crc32(repr([latest, self._undone, summed]).encode())

    def _message(self, message_id: str) -> _Message:
        faults: list[str] = []
        found = self._database.execute("SELECT data FROM message WHERE id = ?", (message_id,))
        message = _object((found.fetchone() or ("{}",))[0], faults)
        rows = list(self._rows(message_id, faults))
        kept_from = None
        if message.get("summary") is True:
            for row in self._rows(str(message.get("parentID")), []):
                kept_from = str(row["tail_start_id"]) if row.get("tail_start_id") else kept_from
        parts = messages.parts_of(message_id, message, rows, kept_from)
        return _Message(parts, not message or messages.is_finished(message, rows), faults)

    def _rows(self, message_id: str, faults: list[str]) -> Iterator[Json]:
        query = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
        for part_id, data in self._database.execute(query, (message_id,)).fetchall():
            if (message_id, part_id) == self._undone:
                return
            yield _object(data, faults)


def next_portion(
    header: Header, checkpoint: bytes | None, path: str, agent: str, database: sqlite3.Connection
) -> Portion:
    reader = SessionReader(database, header.id)
    progress = msgspec.msgpack.decode(checkpoint, type=Progress) if checkpoint else None
    replaced = progress is not None and not reader.has_only_grown(progress)
    if progress is None or replaced:
        progress = Progress(Story.beginning(header.created_at, delegated=bool(header.origin)))
    portion = reader.portion(progress, path, agent)
    portion.replaced = replaced
    return portion


def _object(data: object, faults: list[str]) -> Json:
    try:
        return content.decode(content.OBJECT, str(data).encode())
    except ValueError as error:
        faults.append(str(error))
        return {}
