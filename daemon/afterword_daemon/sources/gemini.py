"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or one `.json` object in older releases.

A message is written again when it changes. A snapshot of all messages follows a resume, a rewind
or a compression, and gives some of them new ids. So history comes from the messages' own lines, and
a snapshot adds only its summary, unless it is all there is. Newer releases write the copies as
lines of their own, and then a patch that removes the originals. Those copies are skipped.
"""

import codecs
import contextlib
import io
import math
import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import BinaryIO

import msgspec

from afterword_daemon.sources.transcripts import content, lines
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.files import FileSource, new_header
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
from afterword_schemas.sessions import Header

_HASHED_PROJECT = re.compile(r"[/\\][0-9a-f]{64}[/\\]chats[/\\]")
_REMEMBERED_IDS = 48
_REWRITE_SECONDS, _RETRIES = 0.25, 25
_INJECTIONS = content.Injections(
    re.compile(
        r"<(session_context|system_note)>"
        r"|I ran the following shell command|(System: )?Please continue\.$"
        r"|System: Potential loop detected|\[System: You previously "
    ),
    ("hook_context",),
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_PLACEHOLDER = "[The previous response was interrupted before it completed.]"
_SUMMARY = re.compile(r"\s*<(state_snapshot|scratchpad)>")
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.DOTALL)
_FILES_RULE = "--- Content from referenced files ---"


# Messages


def _said(message: Json) -> list[Json]:
    given = message.get("content")
    if isinstance(given, list):
        given = [part for part in given if not (isinstance(part, dict) and part.get("thought"))]
    return content.blocks_of(given)


def _fingerprint(message: Json) -> str:
    """Return a value that is the same for a message and for its copy in a snapshot."""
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
                if call.get("name") == "run_shell_command":
                    failed |= bool(re.search(r"^Exit Code: [1-9]", output[-200:], re.MULTILINE))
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
    if content.text_of(said) in (_ACKNOWLEDGEMENT, _PLACEHOLDER):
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
        message["id"], blocks, model if isinstance(model, str) else None, "google", replaces=True
    )
    return [answer, *results]


def _user(message: Json) -> list[Part]:
    blocks = _said(message)
    if _SUMMARY.match(content.text_of(blocks)):
        return [Summary(message["id"], blocks)]
    if hint := _STEERING.match(content.text_of(blocks)):
        return _INJECTIONS.parse_message(message["id"], [content.text(hint[1])])
    if any("functionResponse" in part for part in content.objects_in(message.get("content"))):
        # The files that a tool read are stored next to its response. The call's result has them
        # too.
        return []
    shown = content.blocks_of(message.get("displayContent"))
    # An automatic "Please continue." has the display content of the prompt before it.
    if not shown or not _INJECTIONS.split(content.text_of(blocks))[1]:
        # Older releases have no `displayContent`, and list the files that `@` named after a rule.
        shown = list(takewhile(lambda block: _FILES_RULE not in block.get("text", ""), blocks))
    shown += [block for block in blocks if block["type"] != "text" and block not in shown]
    added = [block for block in blocks if block not in shown]
    parts = _INJECTIONS.parse_message(message["id"], shown)
    return [*parts, Context("", added)] if added else parts


def _message_parts(message: Json) -> list[Part]:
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


def _snapshot_parts(messages: list[Json]) -> list[Part]:
    parts: list[Part] = []
    for number, message in enumerate(messages):
        following = messages[number + 1 : number + 3]
        if following and content.text_of(_said(following[0])) == _ACKNOWLEDGEMENT:
            kept = _fingerprint(following[1]) if len(following) == 2 else None
            parts.append(Summary(message["id"], _said(message), kept))
        else:
            parts += _message_parts(message)
    return parts


# The current branch


class _Entry(Entry, gc=False):
    """`messages` has the id and the fingerprint of the line's message, or of a snapshot's."""

    messages: Sequence[tuple[str, str]] = ()
    snapshot: bool = False
    replayed: bool = False
    """The snapshot's answers name no model, so they are not the ones that a model gave."""
    rewind_to: str | None = None
    removed: Sequence[str] = ()
    """The ids that a patch takes from the model's history."""


class _HistoryItem:
    """A message that is in the model's history."""

    def __init__(self, offset: int, fingerprint: str, parts: list[Part]) -> None:
        self.offset, self.fingerprint = offset, fingerprint
        self.is_summary = any(isinstance(part, Summary) for part in parts)
        self.is_answer = any(isinstance(part, Answer) for part in parts)
        self.names_model = any(isinstance(part, Answer) and part.model for part in parts)


def _is_message(value: Json) -> bool:
    return isinstance(value.get("id"), str) and bool(value["id"])


class _Dialect(Dialect[_Entry]):
    def parse(self, record: bytes) -> _Entry | None:
        match line := lines.parse_object(record):
            case {"$rewindTo": str(message_id)}:
                return _Entry(None, [], rewind_to=message_id)
            case {"$patch": {"removeIds": [_, *_] as removed}}:
                return _Entry(None, [], removed=list(map(str, removed)))
            case _ if _is_message(line):
                at = content.parse_time(line.get("timestamp"))
                return _Entry(at, _message_parts(line), [(line["id"], _fingerprint(line))])
            case {"$set": dict(changes)} | ({"sessionId": _} as changes):
                listed = list(filter(_is_message, content.objects_in(changes.get("messages"))))
                parts = _snapshot_parts(listed)
                if isinstance(changes.get("summary"), str):
                    parts.append(Title(changes["summary"]))
                messages = [(each["id"], _fingerprint(each)) for each in listed]
                answers = [each for each in listed if each.get("type") == "gemini"]
                replayed = bool(answers) and not any(each.get("model") for each in answers)
                return _Entry(None, parts, messages, True, replayed) if parts else None
        return None

    def continues(self, entry: _Entry, memory: Memory) -> bool:
        if entry.rewind_to is not None or entry.removed or (entry.snapshot and not entry.replayed):
            return entry.snapshot
        key, recent = zlib.crc32(entry.messages[-1][0].encode()), memory.get("recent", [])
        # The assembler can replace only the latest answer.
        return key not in recent or (key == recent[-1] and not entry.snapshot and _is_answer(entry))

    def follow(self, entry: _Entry, memory: Memory) -> Sequence[Part | None]:
        chosen: list[Part | None] = list(entry.parts)
        if entry.snapshot:
            chosen = [part if _is_new(part, memory) else None for part in entry.parts]
        elif entry.messages:
            key, recent = zlib.crc32(entry.messages[0][0].encode()), memory.get("recent", [])
            memory["recent"] = [*(each for each in recent if each != key), key][-_REMEMBERED_IDS:]
        for part in chosen:
            if isinstance(part, Summary):
                memory["summary"] = zlib.crc32(content.text_of(part.blocks).encode())
            elif isinstance(part, Prompt | Answer):
                memory["begun"] = True
            elif isinstance(part, Context):
                memory["greeted"] = True
        return chosen

    def plan(self, entries: Iterable[tuple[int, _Entry]]) -> Plan:
        plan = Plan(set(), {})
        kept: list[int] = []
        offsets: dict[str, int] = {}
        copied: dict[str, int] = {}
        alike: dict[str, list[int]] = {}
        held: dict[str, _HistoryItem] = {}
        latest = None
        for offset, entry in entries:
            if entry.rewind_to is not None:
                cut = offsets.get(entry.rewind_to, copied.get(entry.rewind_to, 0))
                while kept and kept[-1] >= cut:
                    plan.rewritten.pop(kept[-1], None)
                    plan.abandoned.add(kept.pop())
                offsets = {message_id: at for message_id, at in offsets.items() if at < cut}
                held = {key: held[key] for key in takewhile(entry.rewind_to.__ne__, held)}
                latest = None
                continue
            if entry.removed:
                if copies := _copies_left(held, entry.removed):
                    for message_id, each in copies.items():
                        if not (each.is_summary and alike[each.fingerprint] == [each.offset]):
                            plan.abandoned.add(offsets.pop(message_id, each.offset))
                    listed = [(message_id, each.fingerprint) for message_id, each in copies.items()]
                    copied = _originals(listed, alike, plan.abandoned)
                continue
            kept.append(offset)
            if entry.snapshot:
                again = [offsets.pop(each) for each in _written_again(entry, offsets)]
                plan.abandoned.update(again)
                copied = _originals(entry.messages, alike, plan.abandoned)
                continue
            message_id, fingerprint = entry.messages[0]
            if message_id not in offsets:
                offsets[message_id], latest = offset, message_id
                alike.setdefault(fingerprint, []).append(offset)
                held[message_id] = _HistoryItem(offset, fingerprint, entry.parts)
            elif message_id != latest or not _is_answer(entry):
                plan.rewritten[offsets[message_id]] = offset
                plan.abandoned.add(offset)
        return plan


def _is_answer(entry: _Entry) -> bool:
    return bool(entry.parts) and isinstance(entry.parts[0], Answer)


def _is_new(part: Part, memory: Memory) -> bool:
    """Return whether a part of a snapshot is not yet in the conversation."""
    if isinstance(part, Summary):
        return zlib.crc32(content.text_of(part.blocks).encode()) != memory.get("summary")
    repeated = memory.get("begun") or (isinstance(part, Context) and memory.get("greeted"))
    return isinstance(part, Title) or not repeated


def _written_again(snapshot: _Entry, offsets: dict[str, int]) -> list[str]:
    """Return the ids of the copies that Gemini CLI wrote as new lines before this snapshot."""
    ids = [message_id for message_id, _ in snapshot.messages]
    is_replay = snapshot.replayed and len(ids) < len(offsets) and list(offsets)[-len(ids) :] == ids
    return ids if is_replay else []


def _copies_left(held: dict[str, _HistoryItem], removed: Sequence[str]) -> dict[str, _HistoryItem]:
    """Apply a patch, and return the copies: what follows its cut, if no original answer stays."""
    gone = [held.pop(message_id) for message_id in removed if message_id in held]
    if not any(each.is_answer for each in gone) or any(each.names_model for each in held.values()):
        return {}
    cut = max(each.offset for each in gone)
    return {message_id: each for message_id, each in held.items() if each.offset > cut}


def _originals(
    copies: Sequence[tuple[str, str]], alike: dict[str, list[int]], abandoned: set[int]
) -> dict[str, int]:
    """Return the offset of each copied message's original, preferring the latest."""
    found, before = {}, math.inf
    for message_id, fingerprint in reversed(copies):
        for offset in reversed(alike.get(fingerprint, [])):
            if offset < before and offset not in abandoned:
                found[message_id] = before = offset
                break
    return found


# Files


def _read_json(address: str) -> Json | None:
    """Read a `.json` transcript, or return None if it is incomplete.

    Gemini CLI empties the file and writes it again for each message, so this waits briefly for a
    file that has just changed. Otherwise the session would seem to be gone for that moment.
    """
    for _ in range(_RETRIES):
        with lines.open_file(address) as file:
            if os.fstat(file.fileno()).st_size > lines.MAX_LINE_BYTES:
                raise lines.LineTooLong(address)
            data = file.read().removeprefix(codecs.BOM_UTF8)
            age = time.time() - os.fstat(file.fileno()).st_mtime
        try:
            return lines.parse_object(data)
        except ValueError as error:
            if "truncated" not in str(error):
                raise lines.damaged(address, f"it is not JSON: {error}") from None
        if abs(age) > _REWRITE_SECONDS:
            break
        time.sleep(_REWRITE_SECONDS / _RETRIES)
    return None


def _as_lines(address: str) -> bytes:
    """Convert a `.json` transcript to JSON lines. An incomplete one has none."""
    if (whole := _read_json(address)) is None:
        return b""
    header = {key: whole.get(key) for key in ("sessionId", "startTime", "kind")}
    title = [{"$set": {"summary": whole["summary"]}}] if "summary" in whole else []
    return msgspec.json.Encoder().encode_lines(
        [header, *content.objects_in(whole.get("messages")), *title]
    )


def _project_root(chats: str) -> str | None:
    """Read the project's folder from the file beside `chats`, since no transcript has it."""
    note = os.path.join(os.path.dirname(chats), ".project_root")
    with contextlib.suppress(OSError), lines.open_file(note) as file:
        return file.read(4096).decode("utf-8-sig", "replace").strip()
    return None


class Gemini(FileSource):
    agent = "gemini"
    looks_for = "Gemini CLI's tmp/*/chats/session-*.json[l]"
    suffixes = (".jsonl", ".json")
    leaves_copies = True

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        return [os.path.join(environ.get("GEMINI_CLI_HOME") or user_home, ".gemini")]

    def roots_in(self, folder: str) -> list[str]:
        return [os.path.join(folder, "tmp"), folder]

    def is_transcript(self, folder: str, name: str) -> bool:
        return name.startswith("session-") or os.path.basename(os.path.dirname(folder)) == "chats"

    def may_hold_transcripts(self, below_root: list[str]) -> bool:
        return len(below_root) == 1 or ("chats" in below_root[-2:] and len(below_root) <= 3)

    def name_hint(self, session_id: str) -> str:
        return session_id[:8]

    def generation(self, address: str) -> str:
        # Resuming copies a `.json` file, and an upgrade copies the folders that a hash named.
        return f"{int(address.endswith('.jsonl'))} {int(not _HASHED_PROJECT.search(address))}"

    def open(self, address: str) -> BinaryIO:
        return (
            io.BytesIO(_as_lines(address))
            if address.lower().endswith(".json")
            else super().open(address)
        )

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        match first := next(records, {}):
            case {"sessionId": str(session_id), "startTime": started} if session_id:
                chats, parent = os.path.dirname(address), None
                if os.path.basename(os.path.dirname(chats)) == "chats":
                    chats, parent = os.path.split(chats)
                subagent = bool(parent) or first.get("kind") == "subagent"
                at, cwd = content.parse_time(started), _project_root(chats)
                return new_header(session_id, at, cwd, parent, subagent=subagent)
        return None

    def dialect(self, address: str) -> _Dialect:
        return _Dialect()
