"""Reads a growing file of JSON lines, on its current branch.

Only new bytes are read while the file grows. All of it is read again if what was read has changed,
or if a line does not continue the conversation: a rewind leaves no other trace.
"""

import codecs
import contextlib
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import Moved, Portion
from afterword_daemon.sources.transcripts.assembler import AssemblyState, EventAssembler
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, Plan, skipped
from afterword_daemon.sources.transcripts.drafts import Record
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas.base import Problem

_PORTION_BYTES = 1024 * 1024
_PROBLEMS = 20
_ENDING_BYTES = 256
_BLANK = b" \t\r\n\0"


class Progress(Struct, array_like=True):
    """A checkpoint."""

    state: AssemblyState
    memory: Memory = {}
    offset: int = 0
    line: int = 0
    stamp: Stamp | None = None
    digest: int = 0
    """Of the lines before `offset`, and `ending` of the last bytes before it."""
    ending: int = 0
    planned: int = 0
    """The plan covers the lines before this offset."""
    skips: list[tuple[int, int]] = []
    """The ranges that it abandons, the next one last."""
    rewritten: dict[int, int] = {}
    detours: int = 0
    """A sum over what plans changed before `offset`, to tell whether a new plan agrees."""


_CHECKPOINT = msgspec.msgpack.Decoder(Progress)


def resume(checkpoint: bytes) -> Progress:
    return _CHECKPOINT.decode(checkpoint)


def lines_of(file: BinaryIO, offset: int = 0) -> Iterator[tuple[int, int, bytes]]:
    """Each line's start, its end, and its text, whose checksum is the same with any line ending."""
    file.seek(offset)
    for line in file:
        start, offset = offset, offset + len(line)
        yield start, offset, (line if start else line.removeprefix(codecs.BOM_UTF8)).strip(_BLANK)


def load(file: BinaryIO, dialect: Dialect[Any], record: Record) -> Sequence[Part]:
    line = _line_at(file, int(record[0]))
    if zlib.crc32(line) != record[1] or (entry := dialect.parse(line)) is None:
        raise Moved
    return entry.parts


def _line_at(file: BinaryIO, offset: int) -> bytes:
    position = file.tell()
    line = next(lines_of(file, offset), (0, 0, b""))[2]
    file.seek(position)
    return line


def _folded(digest: int, checksum: int) -> int:
    """A blank line, whose checksum is 0, does not count."""
    return (digest * 31 + checksum) & 0xFFFF_FFFF_FFFF if checksum else digest


def _ending(file: BinaryIO, offset: int) -> int:
    file.seek(max(0, offset - _ENDING_BYTES))
    return zlib.crc32(file.read(min(offset, _ENDING_BYTES)))


def has_only_grown(file: BinaryIO, progress: Progress, stamp: Stamp, *, appended: bool) -> bool:
    """An `appended` file that is the same file, and longer, is taken at its word."""
    old = progress.stamp
    if _ending(file, progress.offset) != progress.ending:
        return False
    if old == stamp or (appended and old and old.file == stamp.file and old.size < stamp.size):
        return True
    digest = 0
    for start, _, line in lines_of(file):
        if start >= progress.offset:
            break
        digest = _folded(digest, zlib.crc32(line))
    return digest == progress.digest


class LineReader:
    """Lasts for one read of an open file."""

    def __init__(self, file: BinaryIO, path: str, agent: str, dialect: Dialect[Any]) -> None:
        self._file = file
        self._path = path
        self._agent = agent
        self._dialect = dialect
        self._plan: Plan | None = None
        self._ends: dict[int, int] = {}
        """Where each line that the plan covers ends."""
        self._parsed: dict[int, Entry[Any]] = {}
        """The first portion's entries, since a rewind makes most files be read three times."""

    def beginning(self, state: AssemblyState) -> Progress:
        progress = Progress(state)
        if self._plan is not None:
            self._adopt(self._plan, progress)
        return progress

    def portion(self, progress: Progress) -> Portion | None:
        """The next. None if the conversation must be told again from its `beginning`."""
        dialect, first = self._dialect, progress.offset
        assembler = EventAssembler(progress.state, self._agent, partial(load, self._file, dialect))
        problems: list[Problem] = []
        is_last = True
        for start, stop, line in lines_of(self._file, first):
            if start - first >= _PORTION_BYTES:
                is_last = False
                break
            try:
                entry = self._entry(start, line)
            except ValueError as error:
                if not self._is_ended(stop):
                    break
                entry = None
                problems.append(skipped(f"Line {progress.line + 1}", self._path, error))
            checksum = zlib.crc32(line)
            if entry and not self._tell(assembler, progress, (start, checksum), entry):
                return None
            progress.digest = _folded(progress.digest, checksum)
            progress.offset = stop
            progress.line += 1
        if progress.offset > first and not self._is_ended(progress.offset):
            # The rest of this line, if only its newline, will be counted again.
            progress.line -= 1
        progress.ending = _ending(self._file, progress.offset)
        portion = assembler.portion(msgspec.msgpack.encode(progress))
        portion.problems, portion.is_last = problems[:_PROBLEMS], is_last
        return portion

    def _entry(self, start: int, line: bytes) -> Entry[Any] | None:
        if self._plan is not None and start in self._parsed:
            return self._parsed[start]
        entry = self._dialect.parse(line) if line else None
        if entry and start < _PORTION_BYTES:
            self._parsed[start] = entry
        return entry

    def _tell(
        self,
        assembler: EventAssembler,
        progress: Progress,
        record: tuple[int, int],
        entry: Entry[Any],
    ) -> bool:
        """False if this line takes back something that has been told."""
        dialect, start = self._dialect, record[0]
        strays = start >= progress.planned and not dialect.continues(entry, progress.memory)
        if strays and self._adopt(self._make_plan(), progress) != progress.detours:
            return False
        if start < progress.planned:
            while progress.skips and progress.skips[-1][1] <= start:
                progress.skips.pop()
            if progress.skips and progress.skips[-1][0] <= start:
                progress.detours += start + 1
                return True
            if later := progress.rewritten.pop(start, None):
                progress.detours += start + later
                line = _line_at(self._file, later)
                record, entry = (later, zlib.crc32(line)), dialect.parse(line) or entry
        if chosen := dialect.follow(entry, progress.memory):
            assembler.add_record(record, entry.time, entry.parts, chosen)
        return True

    def _make_plan(self) -> Plan:
        def entries() -> Iterator[tuple[int, Entry[Any]]]:
            for start, stop, line in lines_of(self._file):
                with contextlib.suppress(ValueError):
                    if entry := self._parsed.get(start) or self._entry(start, line):
                        self._ends[start] = stop
                        yield start, entry

        position = self._file.tell()
        self._plan = self._dialect.plan(entries())
        self._file.seek(position)
        return self._plan

    def _adopt(self, plan: Plan, progress: Progress) -> int:
        """Follow the plan from here on. Gives what `detours` would be, had it been followed."""
        offset = progress.offset
        progress.planned, progress.skips = max(self._ends.values(), default=0), []
        for start in sorted((start for start in plan.abandoned if start >= offset), reverse=True):
            skips, stop = progress.skips, self._ends[start]
            skips.append((start, skips.pop()[1] if skips and skips[-1][0] == stop else stop))
        progress.rewritten = {old: new for old, new in plan.rewritten.items() if old >= offset}
        detours = [(start, 1) for start in plan.abandoned] + list(plan.rewritten.items())
        return sum(start + detour for start, detour in detours if start < offset)

    def _is_ended(self, stop: int) -> bool:
        """Whether a newline comes before `stop`. Without one, the agent may still be writing."""
        self._file.seek(max(0, stop - 1))
        return not stop or self._file.read(1) == b"\n"
