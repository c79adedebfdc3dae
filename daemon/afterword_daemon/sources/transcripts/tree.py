"""The current branch of records that name their parents.

Records are kept or abandoned a limb at a time. What hangs from a limb without starting a new one
belongs to it, so the twigs that parallel tool calls leave are not lost. The current branch is the
limb of the last message, and those from which it grew.
"""

import zlib
from collections.abc import Iterable, Sequence

from msgspec import Struct

from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.parts import Part

TWIG, QUESTION, REPLY, LIMB = range(4)
"""A twig is no message. A question starts a limb, as does the first reply that grows from it."""
PREVIOUS = ""
"""As a parent: the current limb, as for a parent that is not in the file."""

# A parent that is older than this many records of its limb costs one more pass over the file.
_REMEMBERED = 48


class Link(Struct, gc=False):
    """`parent` is None at the root. The lines of one reply share a `reply` id.

    A record with an empty `key` has no children, and belongs to the limb in which it was written.
    """

    key: str
    parent: str | None
    role: int
    reply: str | None = None


class _Branch(Struct, gc=False):
    parent: "_Branch | None"
    is_question: bool = False
    current: bool = False


class TreeDialect(Dialect[Link | None]):
    """It remembers the checksums of the current `limb`'s latest keys, and the last key, `tip`."""

    def continues(self, entry: Entry[Link | None], memory: Memory) -> bool:
        link = entry.link
        if (
            link is None
            or not link.key
            or (link.role == TWIG and not entry.parts)
            or "limb" not in memory
        ):
            return True
        hangs_on = link.parent == memory["tip"] or _hangs_on(link, memory)
        return hangs_on and zlib.crc32(link.key.encode()) not in memory["limb"]

    def follow(self, entry: Entry[Link | None], memory: Memory) -> Sequence[Part | None]:
        if (link := entry.link) and link.key:
            if "limb" not in memory:
                memory.update(limb=[], tip=link.parent)
            limb, attached = memory["limb"], link.parent == memory["tip"] or _hangs_on(link, memory)
            if link.role != TWIG:
                if not attached or link.role != REPLY or memory.get("asked"):
                    limb.clear()
                memory["asked"], memory["reply"] = link.role == QUESTION, link.reply
            if attached or link.role != TWIG:
                memory["tip"] = link.key
                limb.append(zlib.crc32(link.key.encode()))
                if len(limb) > _REMEMBERED:
                    del limb[0]
        return entry.parts

    def plan(self, entries: Iterable[tuple[int, Entry[Link | None]]]) -> Plan:
        root = tip = _Branch(None)
        limbs: dict[str | None, _Branch] = {None: root}
        placed: list[tuple[int, _Branch]] = []
        repeats = set()
        reply = None
        for offset, entry in entries:
            if (link := entry.link) is None:
                continue
            if not link.key:
                placed.append((offset, tip))
                continue
            if link.key in limbs:
                repeats.add(offset)
                continue
            limb = tip if link.reply and link.reply == reply else limbs.get(link.parent, tip)
            if link.role != TWIG:
                starts = link.role != REPLY or limb.is_question
                tip = limb = _Branch(limb, link.role == QUESTION) if starts else limb
                reply = link.reply
            limbs[link.key] = limb
            placed.append((offset, limb))
        grown: _Branch | None = tip
        while grown:
            grown.current, grown = True, grown.parent
        return Plan(repeats | {offset for offset, limb in placed if not limb.current}, {})


def is_recent(key: str, memory: Memory) -> bool:
    return zlib.crc32(key.encode()) in memory.get("limb", ())


def _hangs_on(link: Link, memory: Memory) -> bool:
    if link.parent == PREVIOUS or (link.reply and link.reply == memory.get("reply")):
        return True
    return link.parent is not None and zlib.crc32(link.parent.encode()) in memory["limb"]
