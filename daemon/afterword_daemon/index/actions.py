"""The shell and edit calls of each conversation, so that a replay opens no transcript.

Indexing stores a call's arguments unparsed, because it must stay fast. Each portion of a
conversation becomes one compressed row, and rows are only ever appended.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from afterword_daemon.chat.actions import is_action_tool, is_shell_tool
from afterword_daemon.index import fulltext
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.messages import blocks_of, source_of, tool_result_of
from afterword_schemas.sessions import Event
from afterword_schemas.text import well_formed

SCHEMA = """
-- Both blobs are zstd of MessagePack lists. `edits` has the arguments of the edit calls in `steps`,
-- which are most of the bytes, and which a replay of commands skips. Ids are never used again.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    log INTEGER NOT NULL REFERENCES logs ON DELETE CASCADE,
    steps BLOB NOT NULL, edits BLOB NOT NULL
);
CREATE INDEX actions_by_log ON actions (log);
"""


class Call(Struct, array_like=True, tag=0, gc=False):
    """`seq` and `message_id` are those of the answer that made the call."""

    seq: int
    time: int
    message_id: str
    call_id: str
    tool: str
    is_edit: bool
    arguments: bytes = b""
    failed: bool = False


class _Failure(Struct, array_like=True, tag=1, gc=False):
    call_id: str


class Prompt(Struct, array_like=True, tag=2, gc=False):
    """A person's prompt, which begins a turn."""

    seq: int
    time: int


class Finish(Struct, array_like=True, tag=3, gc=False):
    """The agent ended its turn, and was not interrupted."""

    seq: int
    time: int


class _Unfinish(Struct, array_like=True, tag=4, gc=False):
    """The answer at `seq` has calls, though it may have been indexed before without them."""

    seq: int


Step = Call | Prompt | Finish
_Stored = Step | _Failure | _Unfinish

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[_Stored]).decode
_decode_edits = msgspec.msgpack.Decoder(list[bytes]).decode


class Additions:
    """The steps of one portion of a conversation, gathered before the index is locked."""

    def __init__(self, log: int, agent: str) -> None:
        self._log = log
        # Gemini CLI records no end of a turn. It ends one when an answer calls no tool.
        self._answers_finish = agent == "gemini"
        self._steps: list[_Stored] = []
        self._edits: list[bytes] = []

    def add_answer(self, event: Event, message: Json) -> None:
        calls = blocks_of(message, "tool-call")
        if self._answers_finish:
            self._steps.append(_Unfinish(event.seq) if calls else Finish(event.seq, _time(event)))
        for block in calls:
            if isinstance(tool := block.get("name"), str) and is_action_tool(tool):
                ids = well_formed(str(message.get("id", ""))), well_formed(str(block.get("id")))
                call = Call(event.seq, _time(event), *ids, tool, is_edit=not is_shell_tool(tool))
                if call.is_edit:
                    self._edits.append(_as_bytes(block.get("arguments")))
                else:
                    call.arguments = _as_bytes(block.get("arguments"))
                self._steps.append(call)

    def add_result(self, message: Json) -> None:
        if tool_result_of(message).get("isError"):
            call_id = source_of(message, "callId") or message.get("callId")
            self._steps.append(_Failure(well_formed(str(call_id))))

    def add_prompt(self, event: Event) -> None:
        self._steps.append(Prompt(event.seq, _time(event)))

    def add_turn_end(self, event: Event, data: Json) -> None:
        if isinstance(reason := data.get("reason"), dict) and reason.get("kind") == "completed":
            self._steps.append(Finish(event.seq, _time(event)))

    def store(self, database: sqlite3.Connection) -> None:
        if self._steps:
            blobs = [fulltext.zstd.pack(_encode(each)) for each in (self._steps, self._edits)]
            database.execute("INSERT INTO actions VALUES (NULL, ?, ?, ?)", (self._log, *blobs))


def steps_of(database: sqlite3.Connection, log: int, *, edits: bool) -> list[Step]:
    """Return a conversation's steps in order. Calls of edit tools are included only if `edits`."""
    steps: list[Step] = []
    calls: dict[str, Call] = {}
    for step in _stored_steps(database, log, edits):
        if isinstance(step, Call):
            if (known := calls.get(step.call_id)) and known.seq == step.seq:
                # An answer that has grown is indexed again, with all of its calls.
                known.arguments = step.arguments
            else:
                calls[step.call_id] = step
                steps.append(step)
        elif isinstance(step, _Failure):
            if step.call_id in calls:
                calls[step.call_id].failed = True
        elif not isinstance(step, _Unfinish):
            steps.append(step)
        elif steps and isinstance(steps[-1], Finish) and steps[-1].seq == step.seq:
            steps.pop()
    return steps


def _stored_steps(database: sqlite3.Connection, log: int, edits: bool) -> Iterator[_Stored]:
    query = "SELECT steps, iif(?, edits, NULL) FROM actions WHERE log = ? ORDER BY id"
    for packed_steps, packed_edits in database.execute(query, (edits, log)):
        arguments = iter(_decode_edits(fulltext.zstd.unpack(packed_edits)) if edits else ())
        for step in _decode(fulltext.zstd.unpack(packed_steps)):
            if not (isinstance(step, Call) and step.is_edit):
                yield step
            elif edits:
                step.arguments = next(arguments)
                yield step


def _time(event: Event) -> int:
    return min(max(event.time, 0), MAX_SAFE_INTEGER)


def _as_bytes(arguments: Any) -> bytes:
    if isinstance(arguments, str):
        return arguments.encode(errors="backslashreplace")
    return codec.encode(arguments)
