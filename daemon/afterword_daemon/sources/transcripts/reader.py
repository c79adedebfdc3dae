"""Reads the current branch of a growing file of JSON lines, a portion at a time.

While the file grows, only its new bytes are read. It is read again from the start if the bytes that
were read have changed, or if a new record takes back an earlier one, as after a rewind.
"""

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import Moved, Portion
from afterword_daemon.sources.transcripts import lines
from afterword_daemon.sources.transcripts.assembler import AssemblyState, EventAssembler
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan
from afterword_daemon.sources.transcripts.events import Location
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas.base import Problem
from afterword_schemas.sessions import Header

_PORTION_BYTES = 1024 * 1024
_MAX_PROBLEMS = 20
_TAIL_BYTES = 256


class Checkpoint(Struct, array_like=True):
    """Where a read stopped, and all that it takes to go on from there."""

    state: AssemblyState
    memory: Memory
    offset: int = 0
    lines: int = 0
    """The number of newlines before `offset`."""
    stamp: Stamp | None = None
    checksum: int = 0
    tail_checksum: int = 0
    """The CRC-32 of all the bytes before `offset`, and that of the last few."""
    planned_until: int = 0
    """A plan covers the records that start before this offset."""
    skips: list[tuple[int, int]] = []
    """The offsets of the first and last record of each range that it abandons, in reverse order."""
    rewritten: dict[int, Location] = {}
    plan_checksum: int = 0
    """A sum over the records that plans skipped or replaced, to tell whether a new plan agrees."""


decode_checkpoint = msgspec.msgpack.Decoder(Checkpoint).decode


def load_parts(file: BinaryIO, dialect: Dialect[Any], location: Location) -> Sequence[Part]:
    """Read one record's parts again. Raises `Moved`."""
    entry: Entry | None = dialect.parse(lines.read_at(file, location))
    if entry is None:
        raise Moved
    return entry.parts


def has_only_grown(file: BinaryIO, at: Checkpoint, stamp: Stamp, *, append_only: bool) -> bool:
    """Return whether the bytes before a checkpoint are unchanged.

    If an `append_only` file is still the same file and is longer, only its last bytes are compared.
    """
    old = at.stamp
    if tail_checksum(file, at.offset) != at.tail_checksum:
        return False
    if old == stamp or (append_only and old and old.file == stamp.file and old.size < stamp.size):
        return True
    file.seek(0)
    checksum, left = 0, at.offset
    while data := file.read(min(left, _PORTION_BYTES)):
        checksum, left = zlib.crc32(data, checksum), left - len(data)
    return checksum == at.checksum


def tail_checksum(file: BinaryIO, offset: int) -> int:
    """Return the CRC-32 of the last few bytes before `offset`."""
    file.seek(max(0, offset - _TAIL_BYTES))
    return zlib.crc32(file.read(min(offset, _TAIL_BYTES)))


class BranchReader:
    """Reads portions from one open file."""

    def __init__(self, file: BinaryIO, path: str, agent: str, dialect: Dialect[Any]) -> None:
        self._file = file
        self._path = path
        self._agent = agent
        self._dialect = dialect
        self._plan: Plan | None = None
        self._planned: dict[int, Location] = {}
        """The records that the plan covers, by offset and in order."""

    def start(self, header: Header) -> Checkpoint:
        """Return a checkpoint at the start of the file."""
        state = AssemblyState(header.created_at, is_subagent=bool(header.origin))
        at = Checkpoint(state, self._dialect.initial_memory(header))
        if self._plan is not None:
            self._adopt_plan(self._plan, at, 0)
        return at

    def read_portion(self, at: Checkpoint) -> Portion | None:
        """Read a portion and advance `at`. Return None if reading must `start` again."""
        file, dialect, memory = self._file, self._dialect, at.memory
        assembler = EventAssembler(at.state, self._agent, partial(load_parts, file, dialect))
        problems: list[Problem] = []
        limit, is_last = at.offset + _PORTION_BYTES, False
        records = lines.read_records(file, self._path, dialect.parse, at.offset, at.checksum)
        first = at.offset
        try:
            for offset, data, before, after, entry in records:
                if isinstance(entry, ValueError):
                    problems.append(lines.skipped(f"Line {at.lines + 1}", self._path, entry))
                elif entry is not None:
                    location: Location | None = offset, len(data), before << 32 | after
                    if (
                        offset >= at.planned_until
                        and not dialect.continues(entry, memory)
                        and self._adopt_plan(self._make_plan(), at, offset) != at.plan_checksum
                    ):
                        return None
                    if offset < at.planned_until:
                        location, entry = self._apply_plan(at, offset, location, entry)
                    if location and (parts := dialect.follow(entry, memory)):
                        assembler.add_record(location, entry.time, parts)
                at.offset, at.checksum = offset + len(data), after
                if data[-1] == lines.NEWLINE:
                    at.lines += 1
                    if at.offset >= limit:
                        break
            else:
                is_last = True
        except lines.LineTooLong as error:
            # What came before the line is returned first, and the next portion raises.
            if at.offset == first:
                error.data["nextSeq"] = at.state.next_seq
                raise
        at.tail_checksum = tail_checksum(file, at.offset)
        portion = assembler.portion(msgspec.msgpack.encode(at))
        portion.problems, portion.is_last = problems[:_MAX_PROBLEMS], is_last
        return portion

    def _make_plan(self) -> Plan:
        def entries() -> Iterator[tuple[int, Entry]]:
            records = lines.read_records(self._file, self._path, self._dialect.parse)
            with contextlib.suppress(lines.LineTooLong):
                for offset, data, before, after, entry in records:
                    if isinstance(entry, Entry):
                        self._planned[offset] = offset, len(data), before << 32 | after
                        yield offset, entry

        position = self._file.tell()
        self._plan = self._dialect.plan(entries())
        self._file.seek(position)
        return self._plan

    def _adopt_plan(self, plan: Plan, at: Checkpoint, offset: int) -> int:
        """Follow a plan from `offset` on. Return the `plan_checksum` that it gives up to there."""
        at.planned_until, at.skips = max(self._planned, default=-1) + 1, []
        is_skipping = False
        for start in reversed(self._planned):
            was_skipping, is_skipping = is_skipping, start >= offset and start in plan.abandoned
            if is_skipping:
                at.skips.append((start, at.skips.pop()[1] if was_skipping else start))
        at.rewritten = {
            old: self._planned[new] for old, new in plan.rewritten.items() if old >= offset
        }
        changes = [(start, 1) for start in plan.abandoned] + list(plan.rewritten.items())
        return sum(start + change for start, change in changes if start < offset)

    def _apply_plan(
        self, at: Checkpoint, offset: int, location: Location | None, entry: Entry
    ) -> tuple[Location | None, Entry]:
        """Return the record to read in place of this one. Its location is None if there is none."""
        while at.skips and at.skips[-1][1] < offset:
            at.skips.pop()
        if at.skips and at.skips[-1][0] <= offset:
            at.plan_checksum += offset + 1
            return None, entry
        if later := at.rewritten.pop(offset, None):
            at.plan_checksum += offset + int(later[0])
            return later, self._dialect.parse(lines.read_at(self._file, later)) or entry
        return location, entry
