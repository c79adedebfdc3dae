"""pi: `sessions/--<cwd>--/<time>_<id>.jsonl`. Entries form a tree, and the last one is its tip.

Opening a file of format 1 gives its entries random ids, so ours are made from time and text.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import PREVIOUS, SEGMENT, Node, Plan, TreeDialect
from afterword_daemon.sources.transcripts.files import FileSource, new_header
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    CUT_SHORT,
    INTERRUPTED,
    Anchor,
    Answer,
    Context,
    Part,
    Result,
    Summary,
    Title,
    failure,
)
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header

_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\dZ-]+_(.+)\.jsonl")
_INJECTIONS = content.Injections(tags=("skill", "file"))
_ENDINGS = {"stop": COMPLETED, "length": CUT_SHORT, "aborted": INTERRUPTED}


class _Message(Struct, rename="camel"):
    role: str
    content: Raw = Raw(b"null")
    model: str | None = None
    provider: str | None = None
    stop_reason: str | None = None
    error_message: Any = None
    tool_call_id: str | None = None
    is_error: Any = None
    command: Any = None
    output: Any = None
    exclude_from_context: Any = None


class _Record(Struct, rename="camel"):
    type: str | None = None
    id: str | None = None
    parent_id: str | None = PREVIOUS
    timestamp: Any = None
    message: _Message | None = None
    summary: Any = None
    first_kept_entry_id: str | None = None
    content: Any = None
    name: Any = None


_RECORD = msgspec.json.Decoder(_Record)


def _answer(timestamp: object, message: _Message, given: Any) -> list[Part]:
    blocks: list[Json] = []
    for block in given if isinstance(given, list) else [given]:
        match block:
            case str(said) | {"type": "text", "text": str(said)} if said.strip():
                blocks.append(content.text(said))
            case {"type": "thinking", "thinking": str(thought)} if thought:
                blocks.append(content.reasoning(thought))
            case {"type": "toolCall", "id": str(call_id), "name": str(name)} if call_id:
                blocks.append(content.tool_call(call_id, name, block.get("arguments")))
    answer_id = content.derive_id(timestamp, blocks)
    answer = Answer(answer_id, blocks, message.model, message.provider)
    if message.stop_reason == "error":
        return [answer, failure(message.error_message)]
    ending = _ENDINGS.get(message.stop_reason or "")
    return [answer, ending] if ending else [answer]


def _message(timestamp: object, message: _Message) -> list[Part]:
    if message.role == "toolResult" and message.tool_call_id:
        return [Result(message.tool_call_id, message.content, bool(message.is_error))]
    if message.role == "bashExecution":
        ran = content.text(f"$ {message.command}\n{message.output or ''}")
        return [] if message.exclude_from_context else [Context("", [ran])]
    given = content.decode(content.ANYTHING, message.content)
    if message.role == "assistant":
        return _answer(timestamp, message, given)
    blocks = content.blocks_of(given)
    if message.role == "user":
        return _INJECTIONS.parse_message(content.derive_id(timestamp, blocks), blocks)
    return [Context("", blocks)] if blocks else []


def _parts(record: _Record) -> list[Part]:
    match record.type:
        case "message":
            if record.message is None:
                raise ValueError("it has no message")
            return _message(record.timestamp, record.message)
        case "compaction":
            return [Summary("", content.blocks_of(record.summary), record.first_kept_entry_id)]
        case "branch_summary" | "custom_message":
            blocks = content.blocks_of(record.summary or record.content)
            return [Context("", blocks)] if blocks else []
    return []


class _Dialect(TreeDialect):
    def parse(self, record: bytes) -> Node | None:
        line = content.decode_known(_RECORD, record, ("message", "compaction"))
        if line is None or line.type == "session":
            return None
        time, parts = content.parse_time(line.timestamp), _parts(line)
        if line.type == "session_info" and isinstance(line.name, str):
            parts.append(Title(line.name))
        if not line.id:
            return Node(time, parts)
        return Node(time, [Anchor(line.id), *parts], line.id, line.parent_id, SEGMENT)

    def plan(self, entries: Iterable[tuple[int, Node]]) -> Plan:
        """Plan as for any tree, but keep a session's name from whichever branch it is on."""
        names = set()

        def noting_names() -> Iterator[tuple[int, Node]]:
            for offset, entry in entries:
                if entry.parts and isinstance(entry.parts[-1], Title):
                    names.add(offset)
                yield offset, entry

        return Plan(super().plan(noting_names()).abandoned - names, {})


class Pi(FileSource):
    agent = "pi"
    looks_for = "pi's sessions/*/*.jsonl"

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        folder = environ.get("PI_CODING_AGENT_DIR") or os.path.join(user_home, ".pi", "agent")
        return [folder, *filter(None, [environ.get("PI_CODING_AGENT_SESSION_DIR")])]

    def roots_in(self, folder: str) -> list[str]:
        return [os.path.join(folder, "agent", "sessions"), os.path.join(folder, "sessions"), folder]

    def is_transcript(self, folder: str, name: str) -> bool:
        project = os.path.basename(folder)
        return bool(_NAME.fullmatch(name)) or (project.startswith("--") and project.endswith("--"))

    def may_hold_transcripts(self, below_root: list[str]) -> bool:
        return len(below_root) == 1

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        match first := next(records, {}):
            case {"type": "session", "id": str(session_id), "timestamp": timestamp} if session_id:
                origin = str(first.get("parentSession") or first.get("branchedFrom"))
                named = _NAME.search(re.split(r"[/\\]", origin)[-1])
                time = content.parse_time(timestamp)
                return new_header(session_id, time, first.get("cwd"), named and named[1])
        return None

    def dialect(self, address: str) -> _Dialect:
        return _Dialect()
