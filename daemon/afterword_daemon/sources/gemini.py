"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or `.json` as one object in older releases.

A message is written again when it changes. A snapshot of all messages follows a resume, a rewind
or a compression, and gives some of them new ids. So history comes from the messages' own lines, and
a snapshot adds only its summary, unless it is all there is.
"""

import codecs
import contextlib
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import BinaryIO

import msgspec
from msgspec import Struct

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.files import FileSource, new_header, open_bytes
from afterword_daemon.sources.transcripts.parts import (
    INTERRUPTED,
    Anchor,
    Answer,
    Context,
    Part,
    Prompt,
    Result,
    Summary,
    Title,
    failure,
)
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header

_INJECTIONS = content.Injections(
    re.compile(
        r"<(session_context|system_note|state_snapshot|scratchpad)>"
        r"|I ran the following shell command|(System: )?Please continue\.$"
    ),
    ("hook_context",),
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_FILES_RULE = "--- Content from referenced files ---"
_REMEMBERED = 48


class _Link(Struct):
    """`messages` has the id and the fingerprint of the line's message, or of a snapshot's."""

    messages: list[tuple[str, str]] = []
    snapshot: bool = False
    rewind_to: str | None = None


def _said(message: Json) -> list[Json]:
    given = message.get("content")
    if isinstance(given, list):
        given = [part for part in given if not (isinstance(part, dict) and part.get("thought"))]
    return content.blocks_of(given)


def _fingerprint(message: Json) -> str:
    """The same for a message and for its copy in a snapshot."""
    return f"{message.get('type')} {zlib.crc32(content.text_of(_said(message)).encode())}"


def _result(call_id: str, call: Json) -> Result:
    printed: list[object] = []
    failed = call.get("status") in ("error", "cancelled")
    for part in content.objects_in(call.get("result")):
        match part:
            case {"functionResponse": {"response": {"error": error}}}:
                printed.append(str(error))
                failed = True
            case {"functionResponse": {"response": {"output": str(output)}}}:
                printed.append(output)
            case {"functionResponse": {"response": response}}:
                printed.append(codec.encode(response).decode())
            case _:
                printed.append(part)
    return Result(call_id, printed or call.get("result") or call.get("resultDisplay"), failed)


def _answer(message: Json) -> list[Part]:
    thoughts = [
        ": ".join(str(thought[key]) for key in ("subject", "description") if thought.get(key))
        for thought in content.objects_in(message.get("thoughts"))
    ]
    blocks = [content.reasoning("\n\n".join(thoughts))] if thoughts else []
    said = [block for block in _said(message) if block.get("text", "-").strip()]
    if content.text_of(said) == _ACKNOWLEDGEMENT:
        return []
    blocks += said
    results = []
    for number, call in enumerate(content.objects_in(message.get("toolCalls"))):
        call_id = str(call.get("id") or f"{message['id']}-{number}")
        blocks.append(content.tool_call(call_id, str(call.get("name")), call.get("args")))
        if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
            results.append(_result(call_id, call))
    model = message.get("model")
    answer = Answer(
        message["id"], blocks, model if isinstance(model, str) else None, "google", whole=True
    )
    return [answer, *results]


def _user(message: Json) -> list[Part]:
    blocks = _said(message)
    shown = content.blocks_of(message.get("displayContent"))
    if not shown:
        # Older releases have no `displayContent`, and list the files that `@` named after a rule.
        shown = list(takewhile(lambda block: _FILES_RULE not in block.get("text", ""), blocks))
    shown += [block for block in blocks if block["type"] != "text" and block not in shown]
    added = [block for block in blocks if block not in shown]
    parts = _INJECTIONS.sort_out(message["id"], shown)
    return [*parts, Context("", added)] if added else parts


def _message(message: Json) -> list[Part]:
    anchor = Anchor(_fingerprint(message))
    match message.get("type"):
        case "user":
            parts = _user(message)
            return [anchor, *parts] if parts else []
        case "gemini":
            return _answer(message)
        case "error":
            return [failure(content.text_of(_said(message)))]
        case "info" if "cancelled" in content.text_of(_said(message)):
            return [INTERRUPTED]
    return []


def _snapshot(messages: list[Json]) -> list[Part]:
    parts: list[Part] = []
    for number, message in enumerate(messages):
        following = messages[number + 1 : number + 3]
        if following and content.text_of(_said(following[0])) == _ACKNOWLEDGEMENT:
            kept = _fingerprint(following[1]) if len(following) == 2 else None
            parts.append(Summary(message["id"], _said(message), kept))
        else:
            parts += _message(message)
    return parts


def _is_message(value: Json) -> bool:
    return isinstance(value.get("id"), str) and bool(value["id"])


class _Dialect(Dialect[_Link]):
    def parse(self, line: bytes) -> Entry[_Link] | None:
        record = content.decode(content.OBJECT, line)
        match record:
            case {"$rewindTo": str(message_id)}:
                return Entry(None, [], _Link(rewind_to=message_id))
            case _ if _is_message(record):
                link = _Link([(record["id"], _fingerprint(record))])
                return Entry(content.moment(record.get("timestamp")), _message(record), link)
            case {"$set": dict(changes)} | ({"sessionId": _} as changes):
                messages = list(filter(_is_message, content.objects_in(changes.get("messages"))))
                parts = _snapshot(messages)
                if isinstance(changes.get("summary"), str):
                    parts.append(Title(changes["summary"]))
                link = _Link([(each["id"], _fingerprint(each)) for each in messages], True)
                return Entry(None, parts, link) if parts else None
        return None

    def continues(self, entry: Entry[_Link], memory: Memory) -> bool:
        link = entry.link
        if link.rewind_to is not None or link.snapshot:
            return link.snapshot
        key, recent = zlib.crc32(link.messages[0][0].encode()), memory.get("recent", [])
        # The narrator can replace only the latest answer.
        return key not in recent or (key == recent[-1] and _is_answer(entry))

    def follow(self, entry: Entry[_Link], memory: Memory) -> Sequence[Part | None]:
        chosen: list[Part | None] = list(entry.parts)
        if entry.link.snapshot:
            chosen = [part if _is_news(part, memory) else None for part in entry.parts]
        elif entry.link.messages:
            key, recent = zlib.crc32(entry.link.messages[0][0].encode()), memory.get("recent", [])
            memory["recent"] = [*(each for each in recent if each != key), key][-_REMEMBERED:]
        for part in chosen:
            if isinstance(part, Summary):
                memory["summary"] = zlib.crc32(content.text_of(part.blocks).encode())
            elif isinstance(part, Prompt | Answer):
                memory["begun"] = True
            elif isinstance(part, Context):
                memory["greeted"] = True
        return chosen

    def plan(self, entries: Iterable[tuple[int, Entry[_Link]]]) -> Plan:
        plan = Plan(set(), {})
        kept: list[int] = []
        lines: dict[str, int] = {}
        copied: dict[str, int] = {}
        alike: dict[str, list[int]] = {}
        latest = None
        for offset, entry in entries:
            link = entry.link
            if link.rewind_to is not None:
                cut = lines.get(link.rewind_to, copied.get(link.rewind_to, 0))
                while kept and kept[-1] >= cut:
                    plan.rewritten.pop(kept[-1], None)
                    plan.abandoned.add(kept.pop())
                lines = {message_id: at for message_id, at in lines.items() if at < cut}
                alike = {key: [at for at in ats if at < cut] for key, ats in alike.items()}
                latest = None
                continue
            kept.append(offset)
            if link.snapshot:
                copied = _originals(link.messages, alike, offset)
                continue
            message_id, fingerprint = link.messages[0]
            if message_id not in lines:
                lines[message_id], latest = offset, message_id
                alike.setdefault(fingerprint, []).append(offset)
            elif message_id != latest or not _is_answer(entry):
                plan.rewritten[lines[message_id]] = offset
                plan.abandoned.add(offset)
        return plan


def _is_answer(entry: Entry[_Link]) -> bool:
    return bool(entry.parts) and isinstance(entry.parts[0], Answer)


def _is_news(part: Part, memory: Memory) -> bool:
    """Whether a part of a snapshot has not been told yet."""
    if isinstance(part, Summary):
        return zlib.crc32(content.text_of(part.blocks).encode()) != memory.get("summary")
    repeated = memory.get("begun") or (isinstance(part, Context) and memory.get("greeted"))
    return isinstance(part, Title) or not repeated


def _originals(
    copies: list[tuple[str, str]], alike: dict[str, list[int]], snapshot: int
) -> dict[str, int]:
    """The line from which each message of a snapshot was copied. It keeps the latest ones."""
    found, before = {}, snapshot
    for message_id, fingerprint in reversed(copies):
        earlier = [offset for offset in alike.get(fingerprint, ()) if offset < before]
        if earlier:
            found[message_id] = before = earlier[-1]
    return found


def _as_lines(address: str) -> bytes:
    """An older file in the newer form. It has no lines while Gemini CLI is writing it again."""
    with open_bytes(address) as file:
        data = file.read().removeprefix(codecs.BOM_UTF8)
    try:
        whole = content.decode(content.OBJECT, data)
    except ValueError as error:
        if "truncated" in str(error):
            return b""
        raise LogCorrupt(f"{address} is damaged: {error}.", path=address) from None
    header = {key: whole.get(key) for key in ("sessionId", "startTime", "kind")}
    title = [{"$set": {"summary": whole["summary"]}}] if "summary" in whole else []
    return msgspec.json.Encoder().encode_lines(
        [header, *content.objects_in(whole.get("messages")), *title]
    )


def _project_root(chats: str) -> str | None:
    """No transcript says where it was made, but this note beside `chats` does."""
    note = os.path.join(os.path.dirname(chats), ".project_root")
    with contextlib.suppress(OSError), open_bytes(note) as file:
        return file.read(4096).decode("utf-8-sig", "replace").strip()
    return None


class Gemini(FileSource):
    agent = "gemini"
    looks_for = "Gemini CLI's tmp/*/chats/session-*.json[l]"
    suffixes = (".jsonl", ".json")

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        return [os.path.join(environ.get("GEMINI_CLI_HOME") or user_home, ".gemini")]

    def roots_in(self, folder: str) -> list[str]:
        return [os.path.join(folder, "tmp"), folder]

    def is_transcript(self, folder: str, name: str) -> bool:
        return name.startswith("session-") or os.path.basename(os.path.dirname(folder)) == "chats"

    def leads_on(self, below_root: list[str]) -> bool:
        return len(below_root) == 1 or ("chats" in below_root[-2:] and len(below_root) <= 3)

    def name_hint(self, session_id: str) -> str:
        return session_id[:8]

    def open(self, address: str) -> BinaryIO:
        return (
            io.BytesIO(_as_lines(address)) if address.endswith(".json") else super().open(address)
        )

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        match first := next(records, {}):
            case {"sessionId": str(session_id), "startTime": started} if session_id:
                chats, parent = os.path.dirname(address), None
                if os.path.basename(os.path.dirname(chats)) == "chats":
                    chats, parent = os.path.split(chats)
                subagent = bool(parent) or first.get("kind") == "subagent"
                time, cwd = content.moment(started), _project_root(chats)
                return new_header(session_id, time, cwd, parent, subagent=subagent)
        return None

    def dialect(self, address: str) -> _Dialect:
        return _Dialect()
