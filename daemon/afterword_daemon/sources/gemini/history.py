"""Which of a Gemini CLI file's lines are the conversation. No I/O.

A message is written again when it changes. A snapshot of all messages follows a resume, a rewind
or a compression, and gives some of them new ids. So history comes from the messages' own lines, and
a snapshot adds only its summary, unless it is all there is. Newer releases write the copies as
lines of their own, and then a patch that removes the originals. Those copies are passed over.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct

from afterword_daemon.sources.gemini import messages
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.parts import (
    Answer,
    Context,
    Part,
    Prompt,
    Summary,
    Title,
)
from afterword_schemas.base import Json

_REMEMBERED = 48


class _Link(Struct):
    """`messages` has the id and the fingerprint of the line's message, or of a snapshot's."""

    messages: list[tuple[str, str]] = []
    snapshot: bool = False
    replayed: bool = False
    """The snapshot's answers name no model, so they are not the ones that a model gave."""
    rewind_to: str | None = None
    removed: list[str] = []
    """The ids that a patch takes from the model's history."""


class _Held:
    """A message that is in the model's history."""

    def __init__(self, offset: int, fingerprint: str, parts: list[Part]) -> None:
        self.offset, self.fingerprint = offset, fingerprint
        self.is_summary = any(isinstance(part, Summary) for part in parts)
        self.is_answer = any(isinstance(part, Answer) for part in parts)
        self.names_model = any(isinstance(part, Answer) and part.model for part in parts)


def _is_message(value: Json) -> bool:
    return isinstance(value.get("id"), str) and bool(value["id"])


class History(Dialect[_Link]):
    def parse(self, line: bytes) -> Entry[_Link] | None:
        record = content.decode(content.OBJECT, line)
        match record:
            case {"$rewindTo": str(message_id)}:
                return Entry(None, [], _Link(rewind_to=message_id))
            case {"$patch": {"removeIds": [_, *_] as removed}}:
                return Entry(None, [], _Link(removed=list(map(str, removed))))
            case _ if _is_message(record):
                link = _Link([(record["id"], messages.fingerprint(record))])
                return Entry(
                    content.moment(record.get("timestamp")), messages.message_parts(record), link
                )
            case {"$set": dict(changes)} | ({"sessionId": _} as changes):
                listed = list(filter(_is_message, content.objects_in(changes.get("messages"))))
                parts = messages.snapshot_parts(listed)
                if isinstance(changes.get("summary"), str):
                    parts.append(Title(changes["summary"]))
                link = _Link([(each["id"], messages.fingerprint(each)) for each in listed], True)
                models = {
                    bool(each.get("model")) for each in listed if each.get("type") == "gemini"
                }
                link.replayed = models == {False}
                return Entry(None, parts, link) if parts else None
        return None

    def continues(self, entry: Entry[_Link], memory: Memory) -> bool:
        link = entry.link
        if link.rewind_to is not None or link.removed or (link.snapshot and not link.replayed):
            return link.snapshot
        key, recent = zlib.crc32(link.messages[-1][0].encode()), memory.get("recent", [])
        # The assembler can replace only the latest answer.
        return key not in recent or (key == recent[-1] and not link.snapshot and _is_answer(entry))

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
        held: dict[str, _Held] = {}
        latest = None
        for offset, entry in entries:
            link = entry.link
            if link.rewind_to is not None:
                cut = lines.get(link.rewind_to, copied.get(link.rewind_to, 0))
                while kept and kept[-1] >= cut:
                    plan.rewritten.pop(kept[-1], None)
                    plan.abandoned.add(kept.pop())
                lines = {message_id: at for message_id, at in lines.items() if at < cut}
                held = {key: held[key] for key in takewhile(link.rewind_to.__ne__, held)}
                latest = None
                continue
            if link.removed:
                if copies := _copies_left(held, link.removed):
                    for message_id, each in copies.items():
                        if not (each.is_summary and alike[each.fingerprint] == [each.offset]):
                            plan.abandoned.add(lines.pop(message_id, each.offset))
                    listed = [(message_id, each.fingerprint) for message_id, each in copies.items()]
                    copied = _originals(listed, alike, plan.abandoned)
                continue
            kept.append(offset)
            if link.snapshot:
                again = [lines.pop(each) for each in _written_again(link, lines)]
                plan.abandoned.update(again)
                copied = _originals(link.messages, alike, plan.abandoned)
                continue
            message_id, fingerprint = link.messages[0]
            if message_id not in lines:
                lines[message_id], latest = offset, message_id
                alike.setdefault(fingerprint, []).append(offset)
                held[message_id] = _Held(offset, fingerprint, entry.parts)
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


def _written_again(snapshot: _Link, lines: dict[str, int]) -> list[str]:
    """To shorten the history, Gemini CLI writes all of it as new lines, then their snapshot."""
    ids = [message_id for message_id, _ in snapshot.messages]
    is_replay = snapshot.replayed and len(ids) < len(lines) and list(lines)[-len(ids) :] == ids
    return ids if is_replay else []


def _copies_left(held: dict[str, _Held], removed: list[str]) -> dict[str, _Held]:
    """Applies a patch. If it leaves no answer that a model gave, what follows its cut is a copy."""
    gone = [held.pop(message_id) for message_id in removed if message_id in held]
    if not any(each.is_answer for each in gone) or any(each.names_model for each in held.values()):
        return {}
    cut = max(each.offset for each in gone)
    return {message_id: each for message_id, each in held.items() if each.offset > cut}


def _originals(
    copies: list[tuple[str, str]], alike: dict[str, list[int]], abandoned: set[int]
) -> dict[str, int]:
    """The line from which each message of a snapshot was copied. It keeps the latest ones."""
    found, before = {}, math.inf
    for message_id, fingerprint in reversed(copies):
        for offset in reversed(alike.get(fingerprint, [])):
            if offset < before and offset not in abandoned:
                found[message_id] = before = offset
                break
    return found
