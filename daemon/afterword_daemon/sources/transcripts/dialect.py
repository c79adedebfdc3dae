"""What an agent's module says about its lines of JSON. No I/O."""

from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas.base import Problem
from afterword_schemas.errors import LogCorrupt

L = TypeVar("L")
Memory = dict[str, Any]
"""What a dialect remembers of earlier lines. It goes into checkpoints, so it is small and plain."""


class Entry(Struct, Generic[L], gc=False):
    """One line. `link` is whatever ties it to the others."""

    time: int | None
    parts: list[Part]
    link: L


class Plan(NamedTuple):
    """How to read a file so as to get its current branch. Lines go by their offsets."""

    abandoned: set[int]
    rewritten: dict[int, int]
    """A line, and the later one to be read in its place."""


class Dialect(Generic[L]):
    """A file is read straight through while each line `continues`. One that does not gets a plan.

    Where every line continues, the plan must be to read them all.
    """

    def parse(self, line: bytes) -> Entry[L] | None:
        """None for a line that says nothing, or is of an unknown kind. Raises `ValueError`."""
        raise NotImplementedError

    def continues(self, entry: Entry[L], memory: Memory) -> bool:
        raise NotImplementedError

    def follow(self, entry: Entry[L], memory: Memory) -> Sequence[Part | None]:
        """Remember a line of the current branch, and choose its parts for `EventAssembler.tell`."""
        raise NotImplementedError

    def plan(self, entries: Iterable[tuple[int, Entry[L]]]) -> Plan:
        raise NotImplementedError


def skipped(record: str, path: str, reason: object) -> Problem:
    return Problem(path, "record-skipped", f"{record} in {path} was skipped: {reason}.")


def damaged(path: str, reason: str) -> LogCorrupt:
    return LogCorrupt(f"{path} cannot be read, because {reason}.", path=path, offset=0, nextSeq=0)


class _Kind(Struct):
    type: Any = None


_KIND = msgspec.json.Decoder(_Kind)


def decode_known(
    decoder: "msgspec.json.Decoder[L]", line: bytes, known: Sequence[str | None]
) -> L | None:
    """A record of an unknown type may use our field names for other things, and is no fault."""
    try:
        return content.decode(decoder, line)
    except msgspec.ValidationError:
        if content.decode(_KIND, line).type in known:
            raise
        return None
