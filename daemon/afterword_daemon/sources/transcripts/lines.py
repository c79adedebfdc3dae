"""Reads a growing file of JSON lines, on its current branch.

Only new bytes are read while the file grows. All of it is read again if what was read has changed,
or if a line does not continue the conversation: a rewind leaves no other trace.
"""

import codecs
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from afterword_daemon.sources.protocol import Moved, Portion, Stamp
from afterword_daemon.sources.transcripts.dialect import Dialect, Entry, Memory, skipped
from afterword_daemon.sources.transcripts.drafts import Record
from afterword_daemon.sources.transcripts.narrator import Narrator, Story
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas.base import Problem

_PORTION_BYTES = 1024 * 1024
_PROBLEMS = 20
_ENDING_BYTES = 256
_BLANK = b" \t\r\n\0"


class Progress(Struct, array_like=True):
    """A checkpoint."""

    story: Story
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
    return (digest * 31 + checksum) & 0xFFFF_FFFF_FFFF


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
        digest = _folded(digest, zlib.crc32(line)) if line else digest
    return digest == progress.digest


class LineReader:
    def __init__(
        self, file: BinaryIO, path: str, agent: str, dialect: Dialect[Any], progress: Progress
    ) -> None:
        self._file = file
        self._path = path
        self._agent = agent
        self._dialect = dialect
        self._progress = progress

    def portion(self) -> tuple[Portion, bool] | None:
        """The next, and whether it is the last. None if the conversation must be told afresh."""
        progress, dialect = self._progress, self._dialect
        narrator = Narrator(progress.story, self._agent, lambda at: load(self._file, dialect, at))
        problems: list[Problem] = []
        limit, last = progress.offset + _PORTION_BYTES, True
        for start, stop, line in lines_of(self._file, progress.offset):
            if start >= limit:
                last = False
                break
            entry = None
            try:
                entry = dialect.parse(line) if line else None
            except ValueError as error:
                if not self._is_ended(stop):
                    break
                problems.append(skipped(f"Line {progress.line + 1}", self._path, error))
            if (
                entry
                and start >= progress.planned
                and not dialect.continues(entry, progress.memory)
            ):
                detours = progress.detours
                if self.plan(start) != detours:
                    return None
            if line:
                checksum = zlib.crc32(line)
                progress.digest = _folded(progress.digest, checksum)
                if entry:
                    self._tell(narrator, (start, checksum), entry)
            progress.offset = stop
            progress.line += 1
        if not self._is_ended(progress.offset):
            # The rest of this line, if only its newline, will be counted again.
            progress.line -= 1
        progress.ending = _ending(self._file, progress.offset)
        portion = narrator.portion(msgspec.msgpack.encode(progress))
        portion.problems = problems[:_PROBLEMS]
        return portion, last

    def plan(self, offset: int) -> int:
        """Plan the reading from `offset`. Gives what `detours` would have been there."""
        progress, position = self._progress, self._file.tell()
        ends: dict[int, int] = {}

        def entries() -> Iterator[tuple[int, Entry[Any]]]:
            for start, stop, line in lines_of(self._file):
                try:
                    entry = self._dialect.parse(line)
                except ValueError:
                    continue
                if entry:
                    progress.planned = ends[start] = stop
                    yield start, entry

        abandoned, rewritten = self._dialect.plan(entries())
        self._file.seek(position)
        skips: list[tuple[int, int]] = []
        for start in sorted((start for start in abandoned if start >= offset), reverse=True):
            adjoins = skips and skips[-1][0] == ends[start]
            skips.append((start, skips.pop()[1] if adjoins else ends[start]))
        progress.skips = skips
        progress.rewritten = {old: new for old, new in rewritten.items() if old >= offset}
        detours = [(start, 1) for start in abandoned] + list(rewritten.items())
        return sum(start + detour for start, detour in detours if start < offset)

    def _tell(self, narrator: Narrator, record: tuple[int, int], entry: Entry[Any]) -> None:
        progress, start = self._progress, record[0]
        while progress.skips and progress.skips[-1][1] <= start:
            progress.skips.pop()
        if progress.skips and progress.skips[-1][0] <= start:
            progress.detours += start + 1
            return
        if later := progress.rewritten.pop(start, None):
            progress.detours += start + later
            line = _line_at(self._file, later)
            record, entry = (later, zlib.crc32(line)), self._dialect.parse(line) or entry
        if chosen := self._dialect.follow(entry, progress.memory):
            narrator.tell(record, entry.time, entry.parts, chosen)

    def _is_ended(self, stop: int) -> bool:
        """Whether a newline comes before `stop`. Without one, the agent may still be writing."""
        self._file.seek(max(0, stop - 1))
        return not stop or self._file.read(1) == b"\n"
