"""Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl[.zst]`, and `archived_sessions/`.

Response items are what the model sees, and events what the user sees. Answers come from the items.
Prompts come from the events, which hold only what was typed, or from the items until the first
such event. A subagent's file may begin with a copy of its parent's history.

Newer models have one main tool, `exec`, which runs JavaScript that calls the others. Only events
say which commands and edits such a script made, so those are read as calls of the same answer.
"""

import html
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from afterword_daemon.sources.transcripts import content, lines
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.files import FileSource, new_header
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    INTERRUPTED,
    Answer,
    Context,
    Ending,
    Inherited,
    Model,
    Part,
    Prompt,
    Result,
    Summary,
    Title,
    failure,
)
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header

_STORES = ("sessions", "archived_sessions")
# Codex wraps each thing that it injects in an element, and keeps adding kinds.
_INJECTIONS = content.Injections(
    re.compile(
        r"<(\w+_\w+|skill|subagents)[\s>]|# AGENTS\.md instructions"
        r"|Another language model started to solve this problem"
    )
)
# The display's side has only these, so there a person's own elements stay theirs.
_SHOWN_INJECTIONS = content.Injections(
    re.compile(
        r"<(environment_context|subagent_notification|recommended_plugins)>"
        # In a conversation that was imported from Claude Code.
        r"|<(command-(name|message)|local-command-\w+|task-notification)>"
        r"|# AGENTS\.md instructions"
    )
)
_IMAGE_TAG = re.compile(r"</?image( [^>]*)?>")
# The editors' extensions and the desktop app put what is open or attached before the request.
_EDITOR_CONTEXT = re.compile(
    r"\s*(?:# |<).*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE
)
_FAILED = re.compile(r'(?:Process exited with code|Exit code:|"exit_code": ?) ?-?[1-9]')
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_SCRIPT_CALL_ID = "exec-"
_COMPACTED = "Codex compacted the conversation. Its summary is encrypted."
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_CWD = re.compile(r"(?:<cwd>|Current working directory: )([^<\n]+)")
_RECORDS_SEARCHED_FOR_CWD = 20
# Copying a parent's history takes some milliseconds, and gives every record the current time.
_COPYING_MS = 1000


class _Payload(Struct, gc=False):
    """The fields that are used of any item, event or header. Their types are checked on use."""

    type: Any = None
    id: Any = None
    role: Any = None
    content: Any = None
    summary: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    status: Any = None
    output: Any = None
    tools: Any = None
    message: Any = None
    images: Any = None
    local_images: Any = None
    item: Any = None
    error: Any = None
    thread_name: Any = None
    num_turns: Any = None
    turn_id: Any = None
    model: Any = None
    model_provider: Any = None
    replacement_history: Any = None
    subagent_history_start_ordinal: Any = None


class _Record(_Payload, gc=False):
    """In the oldest format a record has no `payload`, and is itself an item."""

    timestamp: Any = None
    ordinal: Any = None
    metadata: Any = None
    payload: _Payload | None = None


class _Entry(Entry, gc=False):
    record: _Record
    is_event: bool = False
    rolled_back: int | None = None
    """How many turns the record withdraws."""


_RECORD = msgspec.json.Decoder(_Record)


def _user(timestamp: object, blocks: list[Json], injections: content.Injections) -> list[Part]:
    kept: list[Json] = []
    context: list[Part] = []
    for block in blocks:
        said = block.get("text", "")
        if setting := _EDITOR_CONTEXT.match(said):
            context.append(Context("", [content.text(setting[0])]))
            kept.append(content.text(said[setting.end() :].strip()))
        elif not _IMAGE_TAG.fullmatch(said):
            kept.append(block)
    return context + injections.parse_message(content.derive_id(timestamp, kept), kept)


def _message(timestamp: object, item: _Payload) -> list[Part]:
    if not isinstance(item.content, list | str):
        raise ValueError("its message has no content")
    blocks = content.blocks_of(item.content)
    if item.role == "user":
        return _user(timestamp, blocks, _INJECTIONS)
    if item.role != "assistant":
        return [Context("", blocks)] if blocks else []
    blocks = [block for block in blocks if block.get("text", "").strip()]
    return [Answer(str(item.id or content.derive_id(timestamp, blocks)), blocks)] if blocks else []


def _has_failed(output: Any) -> bool:
    if isinstance(output, dict):
        return output.get("success") is False
    if not isinstance(output, str):
        return False
    # The exit code is in a heading, or in metadata at the end of a JSON object.
    report = output[-100:] if output.startswith("{") else output[:300].partition("Output:")[0]
    return bool(_FAILED.search(report))


def _item(timestamp: object, item: _Payload) -> list[Part]:
    kind, call_id = item.type, item.call_id
    if kind in _CALLS and call_id:
        name = item.name or kind.removesuffix("_call")
        call = content.tool_call(
            str(call_id), str(name), item.arguments or item.input or item.action
        )
        return [Answer(str(call_id), [call], joins_any=True)]
    if kind in _OUTPUTS and call_id:
        output = item.tools if item.output is None else item.output
        printed = output.get("content", output) if isinstance(output, dict) else output
        return [Result(str(call_id), printed, _has_failed(output))]
    if kind == "message":
        return _message(timestamp, item)
    if kind == "reasoning":
        thought = content.blocks_of(item.content or []) or content.blocks_of(item.summary)
        return [Answer("", [content.reasoning(content.text_of(thought))] if thought else [])]
    if kind == "web_search_call":
        # The provider runs it, so it has no output, and often no id.
        call = content.tool_call("", "web_search", item.action)
        call["id"] = str(item.id or content.derive_id(timestamp, [content.text(call["arguments"])]))
        result = Result(call["id"], None, item.status == "failed")
        return [Answer(call["id"], [call], joins_any=True), result]
    if kind == "agent_message" and (blocks := content.blocks_of(item.content)):
        return [Context("", blocks)]
    return []


def _event(timestamp: object, event: _Payload) -> list[Part]:
    match event.type:
        case "user_message" if isinstance(event.message, str):
            pictures = [event.images, event.local_images]
            urls = [url for each in pictures if isinstance(each, list) for url in each]
            blocks = content.blocks_of([*({"image_url": url} for url in urls), event.message])
            return _user(timestamp, blocks, _SHOWN_INJECTIONS)
        case "item_completed" if _field(event.item, "type") == "UserMessage":
            blocks = content.blocks_of(_field(event.item, "content"))
            return _user(timestamp, blocks, _SHOWN_INJECTIONS)
        case "item_completed" if str(_field(event.item, "id")).startswith(_SCRIPT_CALL_ID):
            return _script_call(event.item)
        case "task_complete" | "turn_complete":
            message = _field(event.error, "message")
            return [COMPLETED if message is None else failure(message)]
        case "error":
            return [failure(event.message)]
        case "turn_aborted":
            return [INTERRUPTED]
        case "thread_name_updated" if isinstance(event.thread_name, str):
            return [Title(event.thread_name)]
    return []


def _script_call(item: Json) -> list[Part]:
    """Parse a command or an edit that a script made, as a call of the tool that it used."""
    match item:
        case {"type": "CommandExecution", "command": [*_, str(command)]}:
            call = content.tool_call(item["id"], "exec_command", {"cmd": command})
            output = item.get("aggregated_output")
        case {"type": "FileChange", "changes": dict(changes)}:
            body = [line for change in changes.items() for line in _patch_lines(*change)]
            patch = "\n".join(["*** Begin Patch", *body, "*** End Patch"])
            call = content.tool_call(item["id"], "apply_patch", patch)
            output = item.get("stdout") or item.get("stderr")
        case _:
            return []
    failed = item.get("status") != "completed"
    return [Answer(item["id"], [call], is_nested=True), Result(item["id"], output, failed)]


def _patch_lines(path: str, change: object) -> list[str]:
    """Write one file's change in the format of `apply_patch`."""
    match change:
        case {"type": "add", "content": str(text)}:
            added = text.removesuffix("\n").split("\n")
            return [f"*** Add File: {path}", *(f"+{line}" for line in added)]
        case {"type": "delete"}:
            return [f"*** Delete File: {path}"]
        case {"type": "update", "unified_diff": str(diff)}:
            move = [f"*** Move to: {target}"] if (target := _field(change, "move_path")) else []
            return [f"*** Update File: {path}", *move, diff.removesuffix("\n")]
    return []


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _compacted(payload: _Payload) -> Summary:
    """Parse a compaction, which replaces the history by the earlier prompts and a summary."""
    items = content.objects_in(payload.replacement_history)
    blocks = [block for item in items for block in content.blocks_of(item.get("content"))]
    summary = str(payload.message or _COMPACTED)
    if summary not in content.text_of(blocks):
        blocks.append(content.text(summary))
    return Summary("", blocks)


def _is_inherited(entry: _Entry, subagent: Memory) -> bool:
    """Return whether a record in a subagent's file was copied from its parent.

    Newer headers give the ordinal of the first record that was not. Otherwise the copy starts with
    the parent's header, and ends at the first turn whose UUIDv7 is later than the subagent's own.
    """
    record, payload = entry.record, entry.record.payload or entry.record
    if record.type == "session_meta":
        if payload.id != subagent["id"]:
            # Before the subagent's own header, records are read from the parent's file.
            subagent["copied_at"] = subagent["copied_at"] and entry.time
            return True
        subagent["copied_at"] = entry.time
        if isinstance(start := payload.subagent_history_start_ordinal, int):
            subagent["start"] = start

    if "start" in subagent and isinstance(record.ordinal, int):
        return bool(record.ordinal < subagent["start"])
    if record.type == "session_meta" or not subagent["is_copying"]:
        return False
    if _UUID7.match(str(payload.turn_id)) and _UUID7.match(subagent["id"]):
        subagent["copied_at"] = None
        return bool(payload.turn_id < subagent["id"])
    copied_at = subagent["copied_at"]
    return not (copied_at and entry.time and entry.time - copied_at >= _COPYING_MS)


class _Dialect(Dialect[_Entry]):
    def parse(self, record: bytes) -> _Entry | None:
        line = content.decode_known(_RECORD, record, ("response_item",))
        if line is None:
            return None
        kind, payload = line.type, line.payload
        parts: list[Part] = []
        if payload is None:
            if kind == "response_item":
                raise ValueError("it has no item")
            parts = _item(line.timestamp, line)
        elif kind == "event_msg":
            if payload.type == "thread_rolled_back" and isinstance(payload.num_turns, int):
                return _Entry(None, [], line, rolled_back=payload.num_turns)
            if payload.type == "task_started":
                return _Entry(content.parse_time(line.timestamp), [], line)
            parts = _event(line.timestamp, payload)
        elif kind == "response_item":
            # The model's reply when asked to compact is no answer. `compacted` repeats it.
            if not (line.metadata and _field(line.metadata, "compaction_output")):
                parts = _item(line.timestamp, payload)
        elif kind == "turn_context" and isinstance(payload.model, str):
            parts = [Model(payload.model)]
        elif kind == "session_meta":
            provider = payload.model_provider
            parts = [Model(provider=provider if isinstance(provider, str) else None)]
        elif kind == "compacted":
            parts = [_compacted(payload)]
        if not parts:
            return None
        return _Entry(content.parse_time(line.timestamp), parts, line, kind == "event_msg")

    def initial_memory(self, header: Header) -> Memory:
        subagent = {"id": header.id, "is_copying": False, "copied_at": None}
        return {"subagent": subagent} if header.origin else {}

    def continues(self, entry: _Entry, memory: Memory) -> bool:
        return entry.rolled_back is None

    def follow(self, entry: _Entry, memory: Memory) -> Sequence[Part | None]:
        parts = entry.parts
        for part in entry.parts:
            if isinstance(part, Prompt) and not _is_new_prompt(part, entry, memory):
                parts = []
            elif isinstance(part, Ending):
                memory["is_idle"] = True
            elif isinstance(part, Answer) and not part.is_nested:
                memory.pop("is_idle", None)
            elif isinstance(part, Answer) and memory.get("is_idle"):
                # A command that outlives its turn, such as a server, must not start another.
                parts = []
        subagent = memory.get("subagent")
        if subagent and _is_inherited(entry, subagent) != subagent["is_copying"]:
            subagent["is_copying"] = not subagent["is_copying"]
            return [*parts, Inherited(subagent["is_copying"])]
        return parts

    def plan(self, entries: Iterable[tuple[int, _Entry]]) -> Plan:
        memory: Memory = {}
        # Each turn's records, and what was remembered before them.
        turns: list[tuple[list[int], Memory]] = []
        abandoned: set[int] = set()
        for offset, entry in entries:
            before = dict(memory)
            if entry.rolled_back is not None:
                for _ in range(min(entry.rolled_back, len(turns))):
                    offsets, memory = turns.pop()
                    abandoned.update(offsets)
            elif any(isinstance(part, Prompt) for part in self.follow(entry, memory)):
                turns.append(([offset], before))
            elif turns and entry.parts and not isinstance(entry.parts[0], Title | Model):
                turns[-1][0].append(offset)
        return Plan(abandoned, {})


def _is_new_prompt(prompt: Prompt, entry: _Entry, memory: Memory) -> bool:
    """Return whether to show a prompt. Most are written twice, as an item and then as an event."""
    checksum = zlib.crc32("".join(content.text_of(prompt.blocks).split()).encode())
    if entry.is_event:
        memory["events"] = True
        return bool(memory.pop("prompt", None) != checksum)
    if not memory.get("events"):
        memory["prompt"] = checksum
    return not memory.get("events")


def _find_cwd(records: Iterator[Json]) -> str | None:
    """Find the folder of a session whose header has none. Return None if it may be yet to come."""
    for record in itertools.islice(records, _RECORDS_SEARCHED_FOR_CWD):
        item = record["payload"] if isinstance(record.get("payload"), dict) else record
        if record.get("type") == "turn_context" and isinstance(item.get("cwd"), str):
            return str(item["cwd"])
        if item.get("role") == "assistant":
            return ""
        said = content.text_of(content.blocks_of(item.get("content")))
        if found := _CWD.search(said.partition("<environment_context>")[2]):
            return html.unescape(found[1].strip())
    return "" if next(records, None) else None


def _meta(records: Iterator[Json]) -> Json:
    """Return a file's own header, which is its first record. A parent's header may follow."""
    match first := next(records, {}):
        case {"type": "session_meta", "payload": {"id": str()} as payload}:
            return {"timestamp": first.get("timestamp"), **payload}
        case {"id": str(), "timestamp": str()} if "type" not in first:
            return first
    return {}


def _meta_of(path: str) -> Json:
    with lines.open_joined([(path, None)]) as file:
        return _meta(lines.read_objects(file, path))


def _revert_id(address: str) -> str:
    """Return the id of the revert that made a file, or "" for the file that began its thread."""
    return os.path.basename(address).partition("_")[2].partition(".")[0]


def _parent_thread(source: Any) -> Any:
    match source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}:
            return parent
    return None


class Codex(FileSource):
    agent = "codex"
    looks_for = "Codex's sessions/**/rollout-*.jsonl"
    suffixes = (".jsonl", ".jsonl.zst")
    leaves_copies = True

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        return [environ.get("CODEX_HOME") or os.path.join(user_home, ".codex")]

    def roots_in(self, folder: str) -> list[str]:
        # Archiving moves a file from one store to the other, so the root holds both.
        return [os.path.dirname(folder) if os.path.basename(folder) in _STORES else folder]

    def is_transcript(self, folder: str, name: str) -> bool:
        return name.startswith("rollout-")

    def may_hold_transcripts(self, below_root: list[str]) -> bool:
        depth, name = len(below_root), below_root[-1]
        return (name in _STORES and depth == 1) or (name.isdigit() and depth <= 4)

    def generation(self, address: str) -> str:
        # Reverts have UUIDv7s, which sort by time. A plain file is its compressed one, resumed.
        return f"{_revert_id(address)} {int(address.endswith('.jsonl'))}"

    def open(self, address: str) -> BinaryIO:
        return lines.open_joined(self._lineage(address)[0])

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        metas = self._lineage(address)[1]
        if not (thread := metas[-1].get("id")):
            return None
        # A revert makes a new file for the same thread, which began with the oldest. One that keeps
        # none of the thread's own turns does not name that file, and ratings need its time.
        if _revert_id(address) and (first := self._rollout(address, thread)):
            metas.insert(0, _meta_of(first))
        meta = next(each for each in metas if each.get("id") == thread)
        source = meta.get("source")
        spawner = meta.get("parent_thread_id") or _parent_thread(source)
        subagent = bool(spawner) or (isinstance(source, dict) and "subagent" in source)
        time, parent = content.parse_time(meta["timestamp"]), spawner or meta.get("forked_from_id")
        if (cwd := meta.get("cwd") or _find_cwd(records)) is None:
            return None
        return new_header(thread, time, cwd, parent, subagent=subagent)

    def dialect(self, address: str) -> _Dialect:
        return _Dialect()

    def _lineage(self, address: str) -> tuple[list[tuple[str, int | None]], list[Json]]:
        """Return the files whose beginnings this file continues, then itself, and their headers."""
        pieces: list[tuple[str, int | None]] = [(address, None)]
        metas: list[Json] = []
        while len(metas) < len(pieces):
            metas.insert(0, _meta_of(pieces[0][0]))
            match metas[0].get("history_base"):
                case {"thread_id": str(rollout), "end_byte_offset": int(size)} if size > 0:
                    base = self._rollout(address, rollout)
                    if base and base not in dict(pieces):
                        pieces.insert(0, (base, size))
        return pieces, metas

    def _rollout(self, address: str, rollout_id: str) -> str | None:
        folder = os.path.dirname(address)
        while os.path.basename(folder).isdigit():
            folder = os.path.dirname(folder)
        endings = tuple(rollout_id + suffix for suffix in self.suffixes)
        found = self.find(self.roots_in(folder)[0], rollout_id)
        return next((path for _, path in found if path.endswith(endings)), None)
