"""Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl[.zst]`, and `archived_sessions/`.

Response items are the model's side, and events the display's. Answers come from the items. Prompts
come from the events, which show only what was typed, and from the items until the first such event.
"""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, Literal

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.files import FileSource, new_header, records_of
from afterword_daemon.sources.transcripts.joined import open_joined
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    INTERRUPTED,
    Answer,
    Context,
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

_Link = Literal["item", "event"] | int
"""Which side a line is from, or how many turns it withdraws."""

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
_SETTING = re.compile(r"\s*(?:# |<).*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_FAILED = re.compile(r'(?:Process exited with code|Exit code:|"exit_code": ?) ?-?[1-9]')
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_COMPACTED = "Codex compacted the conversation. Its summary is encrypted."


def _user(timestamp: object, blocks: list[Json], injections: content.Injections) -> list[Part]:
    kept: list[Json] = []
    context: list[Part] = []
    for block in blocks:
        said = block.get("text", "")
        if setting := _SETTING.match(said):
            context.append(Context("", [content.text(setting[0])]))
            kept.append(content.text(said[setting.end() :].strip()))
        elif not _IMAGE_TAG.fullmatch(said):
            kept.append(block)
    return context + injections.sort_out(content.made_id(timestamp, kept), kept)


def _message(timestamp: object, item: Json) -> list[Part]:
    if not isinstance(item.get("content"), list | str):
        raise ValueError("its message has no content")
    blocks = content.blocks_of(item["content"])
    if item.get("role") == "user":
        return _user(timestamp, blocks, _INJECTIONS)
    if item.get("role") != "assistant":
        return [Context("", blocks)] if blocks else []
    blocks = [block for block in blocks if block.get("text", "").strip()]
    answer_id = str(item.get("id") or content.made_id(timestamp, blocks))
    return [Answer(answer_id, blocks)] if blocks else []


def _has_failed(output: Any) -> bool:
    if isinstance(output, dict):
        return output.get("success") is False
    if not isinstance(output, str):
        return False
    # The exit code is in a heading, or in metadata at the end of a JSON object.
    report = output[-100:] if output.startswith("{") else output[:300].partition("Output:")[0]
    return bool(_FAILED.search(report))


def _item(timestamp: object, item: Json) -> list[Part]:
    kind, call_id = item.get("type"), item.get("call_id")
    if kind == "message":
        return _message(timestamp, item)
    if kind == "reasoning":
        thought = content.blocks_of(item.get("content")) or content.blocks_of(item.get("summary"))
        return [Answer("", [content.reasoning(content.text_of(thought))] if thought else [])]
    if kind in _CALLS and call_id:
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        name = item.get("name") or kind.removesuffix("_call")
        call = content.tool_call(str(call_id), str(name), arguments)
        return [Answer(str(call_id), [call], loose=True)]
    if kind == "web_search_call":
        # The provider runs it, so it has no output, and often no id.
        call = content.tool_call("", "web_search", item.get("action"))
        made_id = content.made_id(timestamp, [content.text(call["arguments"])])
        call["id"] = str(item.get("id") or made_id)
        failed = item.get("status") == "failed"
        return [Answer(call["id"], [call], loose=True), Result(call["id"], None, failed)]
    if kind == "agent_message" and (blocks := content.blocks_of(item.get("content"))):
        return [Context("", blocks)]
    if kind in _OUTPUTS and call_id:
        output = item.get("output", item.get("tools"))
        printed = output.get("content", output) if isinstance(output, dict) else output
        return [Result(str(call_id), printed, _has_failed(output))]
    return []


def _event(timestamp: object, event: Json) -> list[Part]:
    match event:
        case {"type": "user_message", "message": str(said)}:
            pictures = [event.get("images"), event.get("local_images")]
            urls = [url for each in pictures if isinstance(each, list) for url in each]
            blocks = content.blocks_of([*({"image_url": url} for url in urls), said])
            return _user(timestamp, blocks, _SHOWN_INJECTIONS)
        case {"type": "item_completed", "item": {"type": "UserMessage", "content": given}}:
            return _user(timestamp, content.blocks_of(given), _SHOWN_INJECTIONS)
        case {"type": "task_complete" | "turn_complete", "error": {"message": message}} | {
            "type": "error",
            "message": message,
        }:
            return [failure(message)]
        case {"type": "task_complete" | "turn_complete"}:
            return [COMPLETED]
        case {"type": "turn_aborted"}:
            return [INTERRUPTED]
        case {"type": "thread_name_updated", "thread_name": str(name)}:
            return [Title(name)]
    return []


def _is_summary(metadata: Any) -> bool:
    """The model's reply when asked to compact is no answer. The `compacted` line repeats it."""
    return isinstance(metadata, dict) and bool(metadata.get("compaction_output"))


def _compacted(payload: Json) -> Summary:
    """What replaces the history is the earlier prompts and a summary."""
    items = content.objects_in(payload.get("replacement_history"))
    blocks = [block for item in items for block in content.blocks_of(item.get("content"))]
    summary = str(payload.get("message") or _COMPACTED)
    if summary not in content.text_of(blocks):
        blocks.append(content.text(summary))
    return Summary("", blocks)


class _Dialect(Dialect[_Link]):
    def parse(self, line: bytes) -> Entry[_Link] | None:
        record = content.decode(content.OBJECT, line)
        timestamp, kind, payload = (
            record.get("timestamp"),
            record.get("type"),
            record.get("payload"),
        )
        link: _Link = "item"
        parts: list[Part] = []
        match kind, payload:
            case "event_msg", {"type": "thread_rolled_back", "num_turns": int(turns)}:
                return Entry(None, [], turns)
            case "event_msg", dict():
                link, parts = "event", _event(timestamp, payload)
            case "response_item", dict():
                if "metadata" not in record or not _is_summary(record["metadata"]):
                    parts = _item(timestamp, payload)
            case "response_item", _:
                raise ValueError("it has no item")
            case "turn_context", {"model": str(model)}:
                parts = [Model(model)]
            case "session_meta", {"model_provider": str(provider)}:
                parts = [Model(provider=provider)]
            case "compacted", dict():
                parts = [_compacted(payload)]
            case _, None:
                # The oldest format has no envelope.
                parts = _item(timestamp, record)
        return Entry(content.moment(timestamp), parts, link) if parts else None

    def continues(self, entry: Entry[_Link], memory: Memory) -> bool:
        return not isinstance(entry.link, int)

    def follow(self, entry: Entry[_Link], memory: Memory) -> Sequence[Part | None]:
        prompt = next((part for part in entry.parts if isinstance(part, Prompt)), None)
        if prompt is None:
            return entry.parts
        checksum = zlib.crc32("".join(content.text_of(prompt.blocks).split()).encode())
        if entry.link == "event":
            memory["events"] = True
            return [] if memory.pop("prompt", None) == checksum else entry.parts
        if memory.get("events"):
            return []
        memory["prompt"] = checksum
        return entry.parts

    def plan(self, entries: Iterable[tuple[int, Entry[_Link]]]) -> Plan:
        memory: Memory = {}
        # Each turn's lines, and what was remembered before them.
        turns: list[tuple[list[int], Memory]] = []
        abandoned: set[int] = set()
        for offset, entry in entries:
            before = dict(memory)
            if isinstance(entry.link, int):
                for _ in range(min(entry.link, len(turns))):
                    lines, memory = turns.pop()
                    abandoned.update(lines)
            elif any(isinstance(part, Prompt) for part in self.follow(entry, memory)):
                turns.append(([offset], before))
            elif turns and not isinstance(entry.parts[0], Title | Model):
                turns[-1][0].append(offset)
        return Plan(abandoned, {})


def _meta(records: Iterator[Json]) -> Json:
    """A fork's first line is its own. The header of its parent may follow."""
    match first := next(records, {}):
        case {"type": "session_meta", "payload": {"id": str()} as payload}:
            return {"timestamp": first.get("timestamp"), **payload}
        case {"id": str(), "timestamp": str()} if "type" not in first:
            return first
    return {}


def _meta_of(path: str) -> Json:
    with open_joined([(path, None)]) as file:
        return _meta(records_of(file))


def _revert_id(address: str) -> str:
    """Empty for the file with which a thread began."""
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

    def leads_on(self, below_root: list[str]) -> bool:
        depth, name = len(below_root), below_root[-1]
        return (name in _STORES and depth == 1) or (name.isdigit() and depth <= 4)

    def generation(self, address: str) -> str:
        # Reverts have UUIDv7s, which sort by time. A plain file is its compressed one, resumed.
        return f"{_revert_id(address)} {int(address.endswith('.jsonl'))}"

    def open(self, address: str) -> BinaryIO:
        return open_joined(self._lineage(address)[0])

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
        time, parent = content.moment(meta["timestamp"]), spawner or meta.get("forked_from_id")
        return new_header(thread, time, meta.get("cwd"), parent, subagent=subagent)

    def dialect(self, address: str) -> _Dialect:
        return _Dialect()

    def _lineage(self, address: str) -> tuple[list[tuple[str, int | None]], list[Json]]:
        """The files whose beginnings this one continues, then itself, and the header of each."""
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
