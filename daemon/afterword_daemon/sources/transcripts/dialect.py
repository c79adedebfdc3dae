"""How an agent's JSON lines are parsed, and which of them are on the current branch. No I/O.

A file is read straight through while each record `continues` the conversation. A record that does
not, as after a rewind, makes the reader go through the whole file once for a `Plan`.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas.sessions import Header

Memory = dict[str, Any]
"""What a dialect remembers of earlier records. It is stored in checkpoints, so it stays small."""


class Entry(Struct, gc=False):
    """A parsed record. A dialect's subclass adds what ties it to other records."""

    time: int | None
    parts: list[Part]


E = TypeVar("E", bound=Entry)


class Plan(NamedTuple):
    """Which records to skip or replace to get the current branch. Records go by their offsets."""

    abandoned: set[int]
    rewritten: dict[int, int]
    """A record, and the later record to read in its place."""


class Dialect(Generic[E]):
    """One agent's format. If every record `continues`, the plan must be to read them all."""

    def parse(self, record: bytes) -> E | None:
        """Parse a record, or return None if it adds nothing. Raises `ValueError`."""
        raise NotImplementedError

    def initial_memory(self, header: Header) -> Memory:
        """Return the memory with which a session's first record is read."""
        return {}

    def continues(self, entry: E, memory: Memory) -> bool:
        """Return whether a record certainly leaves the earlier records as they are."""
        raise NotImplementedError

    def follow(self, entry: E, memory: Memory) -> Sequence[Part | None]:
        """Remember a record of the current branch, and return its parts for the assembler.

        A part keeps its index, and None leaves it out. Parts that are no messages may be appended.
        """
        raise NotImplementedError

    def plan(self, entries: Iterable[tuple[int, E]]) -> Plan:
        """Work out the current branch from all of a file's entries and their offsets."""
        raise NotImplementedError


# The roles of a tree's records. Each but ATTACHED can be the tip of the current branch.
ATTACHED = 0
"""Stays in its parent's segment: a tool's result, a notice, or bookkeeping."""
PROMPT = 1
"""Starts a segment."""
REPLY = 2
"""Starts a segment if its parent is in a prompt's, and otherwise stays in its parent's."""
SEGMENT = 3
"""Starts a segment, and is no prompt."""

PREVIOUS = ""
"""As a parent: the current segment. A parent that is not in the file counts as this too."""

# A parent that is older than this many records of its segment costs one more pass over the file.
_REMEMBERED_KEYS = 48


class Node(Entry, gc=False):
    """A record of a tree. `parent` is None at the root.

    A node whose `key` is None is on every branch. One whose `key` is empty belongs to the segment
    in which it was written. The records of one reply share a `reply_id`.
    """

    key: str | None = None
    parent: str | None = PREVIOUS
    role: int = ATTACHED
    reply_id: str | None = None


class _Segment(Struct, gc=False):
    parent: "_Segment | None"
    is_prompt: bool = False
    is_current: bool = False


class TreeDialect(Dialect[Node]):
    """A format whose records name their parents.

    Records are kept or abandoned a segment at a time, so the side branches that parallel tool calls
    leave are not lost. The current branch is the last message's segment and its ancestors.

    The memory has the checksums of the current `segment`'s latest keys, and the last key, `tip`.
    """

    def continues(self, entry: Node, memory: Memory) -> bool:
        if not entry.key or not (entry.role or entry.parts) or "segment" not in memory:
            return True
        is_attached = entry.parent == memory["tip"] or _is_in_segment(entry, memory)
        return is_attached and zlib.crc32(entry.key.encode()) not in memory["segment"]

    def follow(self, entry: Node, memory: Memory) -> Sequence[Part | None]:
        if key := entry.key:
            if "segment" not in memory:
                memory.update(segment=[], tip=entry.parent, in_prompt=False, reply=None)
            segment, role = memory["segment"], entry.role
            is_attached = entry.parent == memory["tip"] or _is_in_segment(entry, memory)
            if role:
                if not is_attached or role != REPLY or memory["in_prompt"]:
                    segment.clear()
                memory["in_prompt"], memory["reply"] = role == PROMPT, entry.reply_id
            if role or is_attached:
                memory["tip"] = key
                segment.append(zlib.crc32(key.encode()))
                if len(segment) > _REMEMBERED_KEYS:
                    del segment[0]
        return entry.parts

    def plan(self, entries: Iterable[tuple[int, Node]]) -> Plan:
        tip = _Segment(None)
        segments: dict[str | None, _Segment] = {None: tip}
        placed: list[tuple[int, _Segment]] = []
        repeats = set()
        reply_id = None
        for offset, node in entries:
            if not node.key:
                if node.key is not None:
                    placed.append((offset, tip))
            elif node.key in segments:
                repeats.add(offset)
            else:
                is_same_reply = node.reply_id and node.reply_id == reply_id
                segment = tip if is_same_reply else segments.get(node.parent, tip)
                if node.role:
                    if node.role != REPLY or segment.is_prompt:
                        segment = _Segment(segment, node.role == PROMPT)
                    tip, reply_id = segment, node.reply_id
                segments[node.key] = segment
                placed.append((offset, segment))
        ancestor: _Segment | None = tip
        while ancestor:
            ancestor.is_current, ancestor = True, ancestor.parent
        return Plan(repeats | {offset for offset, each in placed if not each.is_current}, {})


def is_recent(key: str, memory: Memory) -> bool:
    """Return whether a key is among the latest of a tree's current segment."""
    return zlib.crc32(key.encode()) in memory.get("segment", ())


def _is_in_segment(node: Node, memory: Memory) -> bool:
    if node.parent == PREVIOUS or (node.reply_id and node.reply_id == memory["reply"]):
        return True
    return node.parent is not None and is_recent(node.parent, memory)
