"""Reads one log in DSH's format: onward from a checkpoint, and back at a locator.

A read's cost depends on its result, not on the log's size. A locator is a place in the file.
But zstd cannot seek within a frame, and DSH upgrades a log into a single one, so deep inside a
frame a locator is instead a small compressed copy of the lines themselves.
"""

import os
import struct
import zlib
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import msgspec
import zstandard

from afterword_daemon.log import frames, packing
from afterword_daemon.log.folders import Stamp, stamp_of
from afterword_daemon.log.frames import Block, Damage, LogFile, Place
from afterword_daemon.log.header import read_header
from afterword_daemon.log.packing import Run
from afterword_daemon.log.rows import Row, parse_block, reread_line
from afterword_daemon.platform import disk
from afterword_daemon.sources.protocol import Mark, Moved, Portion, Span
from afterword_schemas.errors import FormatUnsupported, LogCorrupt
from afterword_schemas.messages import SURFACE_TYPES
from afterword_schemas.text import well_formed

# A read parses at most this much text before the first event that it wants.
_MARK_BYTES = 16 * 1024
_PORTION_BYTES = 256 * 1024
# Past this much of a frame's text, lines are copied into locators of about `_COPY_BYTES` each.
_DEEP_BYTES = 2**20
_COPY_BYTES = 32 * 1024
_PLACE = struct.Struct("<QQ")
_MARKED_TYPES = SURFACE_TYPES | {"request/header"}


class Checkpoint(NamedTuple):
    """`fingerprint` hashes the bytes before `resume`, which hold that frame's checksum."""

    stamp: Stamp
    resume: Place
    fingerprint: int
    next_seq: int
    unmarked_bytes: int


_decode_checkpoint = msgspec.msgpack.Decoder(Checkpoint).decode


def end_of_frames(checkpoint: bytes) -> int:
    """Return the offset after the last whole frame that was read."""
    return _decode_checkpoint(checkpoint).resume.offset


def log_file(fd: int, path: str, size: int) -> LogFile:
    return LogFile(fd, size, compressed=path.endswith(".zstd"))


def corruption(path: str, offset: int, reason: str, next_seq: int) -> LogCorrupt:
    intact = f"Its first {next_seq} events are intact. " if next_seq else ""
    return LogCorrupt(
        f"{path} is damaged at byte {offset}: {well_formed(reason)}. {intact}"
        "Run `afterword doctor`.",
        path=path,
        offset=offset,
        nextSeq=next_seq,
    )


def portions(fd: int, path: str, checkpoint: bytes | None) -> Iterator[Portion]:
    stamp = stamp_of(os.fstat(fd))
    file = log_file(fd, path, stamp.size)
    start = _decode_checkpoint(checkpoint) if checkpoint else None
    if start is not None and not _only_grew(start, stamp, fd):
        yield Portion(b"", 0, replaced=True)
        start = None
    try:
        start = start or Checkpoint(stamp, read_header(file, path).first_event, 0, 0, _MARK_BYTES)
    except Damage as damage:
        raise corruption(path, damage.offset, damage.reason, 0) from None
    reader = _Reader(fd, start._replace(stamp=stamp))
    try:
        for block in file.blocks(start.resume):
            reader.take(block)
            if reader.text_bytes >= _PORTION_BYTES:
                yield reader.portion()
    except Damage as damage:
        if not damage.tail:
            yield reader.portion()
            raise corruption(path, damage.offset, damage.reason, reader.next_seq) from None
        reader.resume = Place(damage.offset)
    last = reader.portion()
    last.is_last = True
    yield last


def lines_at(
    path: str, spans: Iterable[Span], *, deltas: bool
) -> Generator[tuple[int, bytes], None, None]:
    """Implement `Source.lines`."""
    try:
        with disk.opened(path) as fd:
            file = log_file(fd, path, os.fstat(fd).st_size)
            # A log whose header is damaged is lost to DSH, so nothing may be rated in it.
            read_header(file, path)
            lines, seq = _Lines(file), -1
            for mark, start, stop in spans:
                if seq not in range(mark.seq, start + 1) or lines.are_spent:
                    lines.seek(mark.locator)
                    seq = mark.seq
                while seq < stop:
                    count, row = reread_line(lines.next(), seq, start, deltas)
                    first, seq = seq, seq + count
                    if isinstance(row, bytes):
                        yield 1, row
                    elif row is not None:
                        yield from packing.expand(row, max(start - first, 0), stop - first)
                    elif seq > start:
                        yield min(seq, stop) - max(first, start), b""
    except (FileNotFoundError, Damage, FormatUnsupported, ValueError, RecursionError):
        raise Moved from None


def _fingerprint(fd: int, resume: Place) -> int:
    return zlib.crc32(disk.read(fd, min(resume.offset, 32), max(0, resume.offset - 32)))


def _only_grew(old: Checkpoint, stamp: Stamp, fd: int) -> bool:
    return stamp == old.stamp or (
        stamp.file == old.stamp.file
        # A file that changed without changing size was written in place.
        and (stamp.size != old.stamp.size or stamp.size > old.resume.offset)
        and stamp.size >= old.resume.offset
        and _fingerprint(fd, old.resume) == old.fingerprint
    )


class _Reader:
    """Gathers the rows of successive blocks into portions."""

    def __init__(self, fd: int, start: Checkpoint) -> None:
        self._fd = fd
        self._stamp, self.resume, _, self.next_seq, self._unmarked_bytes = start
        self._portion = Portion(b"", 0)
        self._copied: list[Row] = []
        self.text_bytes = 0

    def take(self, block: Block) -> None:
        is_deep = not block.plain and block.place.at >= _DEEP_BYTES
        portion, row = self._portion, None
        try:
            for row in parse_block(block, self.next_seq):
                content, is_marked = row.content, False
                if not isinstance(content, Run) and content.type != "assistant/chunk":
                    portion.events.append(content)  # type: ignore[arg-type]
                    is_marked = content.type in _MARKED_TYPES
                if is_deep:
                    self._copy(row)
                    continue
                if is_marked or self._unmarked_bytes >= _MARK_BYTES:
                    portion.marks.append(Mark(row.first, _PLACE.pack(block.place.offset, row.at)))
                    self._unmarked_bytes = 0
                # Each line counts for more than its length, since it may be a frame to itself.
                self._unmarked_bytes += len(row.line) + 64
        finally:
            # The rows before a damaged one are intact.
            if row is not None:
                last, self.next_seq = row.content, row.stop
                portion.last_time = last.times[-1] if isinstance(last, Run) else last.time
        self._end_copy()
        self.text_bytes += len(block.text)
        within_frame = Place(block.place.offset, block.place.at + len(block.text))
        self.resume = within_frame if block.end is None else Place(block.end)

    def portion(self) -> Portion:
        self._end_copy()
        portion, self._portion, self.text_bytes = self._portion, Portion(b"", 0), 0
        fingerprint = _fingerprint(self._fd, self.resume)
        portion.next_seq = self.next_seq
        portion.checkpoint = msgspec.msgpack.encode(
            Checkpoint(self._stamp, self.resume, fingerprint, self.next_seq, self._unmarked_bytes)
        )
        return portion

    def _copy(self, row: Row) -> None:
        self._copied.append(row)
        if row.at + len(row.line) - self._copied[0].at >= _COPY_BYTES:
            self._end_copy()

    def _end_copy(self) -> None:
        if self._copied:
            text = b"\n".join(row.line for row in self._copied)
            self._portion.marks.append(Mark(self._copied[0].first, frames.compress(text)))
            self._copied, self._unmarked_bytes = [], _MARK_BYTES


class _Lines:
    """The lines of a file from any locator on. Going forward decompresses each frame once."""

    def __init__(self, file: LogFile) -> None:
        self._file = file
        self._blocks: Iterator[Block] = iter(())
        self._place: Place | None = None
        self._text, self._at = b"", 0

    @property
    def are_spent(self) -> bool:
        """Return whether all decompressed text has been consumed, so that a seek wastes nothing."""
        return self._at >= len(self._text)

    def seek(self, locator: bytes) -> None:
        if len(locator) != _PLACE.size:
            self._blocks, self._place = iter(()), None
            self._text, self._at = zstandard.decompress(locator), 0
            return
        place, here = Place(*_PLACE.unpack(locator)), self._place
        if here and here.offset == place.offset and 0 <= place.at - here.at < len(self._text):
            self._at = place.at - here.at
        else:
            self._blocks = self._file.blocks(place, checked=True)
            self._text, self._at = b"", 0

    def next(self) -> bytes:
        while True:
            if self._at >= len(self._text):
                block = next(self._blocks, None)
                if block is None:
                    raise Moved
                self._place, self._text, self._at = block.place, block.text, 0
            start = self._at
            self._at = self._text.find(b"\n", start) + 1 or len(self._text)
            if line := self._text[start : self._at].strip():
                return line
