"""The bytes of a log: checksummed zstd frames of whole lines, or the same lines uncompressed.

Reading yields `Block`s in bounded memory, however large a frame is, and never yields text
from a frame before its checksum has passed. It stops with `Damage`, of one of two kinds:

- A *tail* is unreadable bytes with no valid frame after them, which is what an interrupted
  write leaves. It may be cut off.
- Anything else is corruption, and must never be cut.
"""

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import zstandard

from afterword_daemon.platform import disk

MAGIC = b"\x28\xb5\x2f\xfd"

# A line is parsed whole, so its size bounds a reader's memory. Appends are held to it too.
MAX_LINE_BYTES = 96 * 2**20
# An upgraded log can be a single frame. Past this size a frame is taken for a zstd bomb.
MAX_FRAME_BYTES = 2**30
# The text in a frame of ours: little enough to read any one event quickly, yet compressing well.
FRAME_BYTES = 64 * 1024

_BLOCK_BYTES = 384 * 1024
_WINDOW_BYTES = 64 * 1024
_HEADER_WINDOW_BYTES = 4096
# Bounds the search behind damage. A file with more false starts than this is left uncut.
_MAX_FALSE_STARTS = 256
_LEVEL = 3


class _Contexts(threading.local):
    """Per-thread zstd contexts. Creating one costs more than compressing a small frame."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_contexts = _Contexts()


class Place(NamedTuple):
    """Where a line starts: a frame's offset in the file, and the line's in the frame's text.

    An uncompressed log counts as one frame at offset 0.
    """

    offset: int
    at: int = 0


class Block(NamedTuple):
    """Whole lines. `end` is the file offset after the frame, on the frame's last block only."""

    place: Place
    text: bytes
    end: int | None
    plain: bool = False


class Damage(Exception):
    def __init__(self, offset: int, reason: str, *, tail: bool = False) -> None:
        super().__init__(reason)
        self.offset = offset
        self.reason = reason
        self.tail = tail


class _Broken(Exception):
    """The bytes are not a frame."""


def compress(text: bytes) -> bytes:
    """Compress text into one checksummed frame."""
    return _contexts.compress(text)


class LogFile:
    """Reads the first `size` bytes of an open file, which the caller closes.

    It is not thread-safe, and only the iterator that was started last may be advanced.
    """

    def __init__(self, fd: int, size: int, *, compressed: bool) -> None:
        self._fd = fd
        self._size = size
        self._compressed = compressed
        self._window = b""
        self._window_start = 0

    def blocks(self, start: Place, *, checked: bool = False) -> Iterator[Block]:
        """Yield the text from `start` on.

        `checked` says that these bytes were verified when they were indexed. A large frame then
        skips the separate pass that verifies its checksum before any of its text is used.
        """
        if not self._compressed:
            yield from self._plain_blocks(start.offset + start.at)
            return
        offset, skip = start
        while offset < self._size:
            try:
                end = self._frame_end(offset)
                yield from self._frame_blocks(Place(offset, skip), end, checked)
            except _Broken as broken:
                raise Damage(offset, str(broken), tail=not any(self.frames_after(offset))) from None
            offset, skip = end, 0

    def frames_after(self, offset: int) -> Iterator[int]:
        """Yield the offsets of valid frames after `offset`, including any that are in doubt.

        UTF-8 text never holds the magic number.
        """
        false_starts = 0
        for start in range(offset + 1, self._size, _WINDOW_BYTES):
            window = self._read(start, _WINDOW_BYTES + len(MAGIC) - 1)
            found = -1
            while (found := window.find(MAGIC, found + 1)) >= 0:
                try:
                    for _ in self._decompress(start + found, self._frame_end(start + found)):
                        pass
                except _Broken:
                    false_starts += 1
                    if false_starts < _MAX_FALSE_STARTS:
                        continue
                except Damage:
                    pass
                yield start + found

    def _plain_blocks(self, offset: int) -> Iterator[Block]:
        starts = range(offset, self._size, _BLOCK_BYTES)
        pieces = (self._read(start, _BLOCK_BYTES) for start in starts)
        for text in _whole_lines(pieces, offset):
            yield Block(Place(0, offset), text, offset + len(text), plain=True)
            offset += len(text)

    def _frame_blocks(self, start: Place, end: int, checked: bool) -> Iterator[Block]:
        offset, at = start
        if not checked or end - offset <= _BLOCK_BYTES:
            pieces = self._decompress(offset, end)
            text = next(pieces, b"")
            if len(text) < _BLOCK_BYTES:
                if next(pieces, None) is None:
                    yield Block(start, text[at:], end)
                    return
            else:
                for _ in pieces:
                    pass
        held = b""
        for text in _whole_lines(_skip(self._decompress(offset, end), at), offset):
            if held:
                yield Block(Place(offset, at), held, None)
                at += len(held)
            held = text
        yield Block(Place(offset, at), held, end)

    def _decompress(self, offset: int, end: int) -> Iterator[bytes]:
        total = 0
        try:
            if end - offset <= _BLOCK_BYTES:
                frame = self._read(offset, end - offset)
                # Streaming takes twice as long, with the buffers that it has to set up.
                if 0 < zstandard.frame_content_size(frame) < _BLOCK_BYTES:
                    yield _contexts.decompress(frame)
                    return
            reader = zstandard.ZstdDecompressor().stream_reader(_Span(self, offset, end))  # type: ignore[arg-type]
            while piece := reader.read(_BLOCK_BYTES):
                total += len(piece)
                if total > MAX_FRAME_BYTES:
                    raise Damage(offset, f"a frame expands to over {MAX_FRAME_BYTES} bytes")
                yield piece
        except zstandard.ZstdError as error:
            raise _Broken(f"a frame does not decompress ({error})") from None

    def _frame_end(self, offset: int) -> int:
        """Find a frame's end from its block headers (RFC 8878), as zstd ignores truncation."""
        head = self._read(offset, 5)
        if len(head) < 5 or head[:4] != MAGIC:
            raise _Broken("no zstd frame starts there")
        position = offset + zstandard.frame_header_size(head)
        last = False
        while not last:
            header = self._read(position, 3)
            bits = int.from_bytes(header, "little")
            # A run of NULs would otherwise read as any number of empty blocks.
            if len(header) < 3 or bits == 0:
                raise _Broken("a frame is cut short")
            last = bool(bits & 1)
            is_run_length = bits >> 1 & 3 == 1
            position += 3 + (1 if is_run_length else bits >> 3)
        has_checksum = head[4] & 4
        position += 4 if has_checksum else 0
        if position > self._size:
            raise _Broken("a frame is cut short")
        return position

    def _read(self, offset: int, count: int) -> bytes:
        count = max(0, min(count, self._size - offset))
        start = offset - self._window_start
        if start < 0 or start + count > len(self._window):
            # The header is often all that is read near the start.
            ahead = _WINDOW_BYTES if offset else _HEADER_WINDOW_BYTES
            self._window = disk.read(self._fd, max(count, ahead), offset)
            self._window_start, start = offset, 0
        return self._window[start : start + count]


class _Span:
    """One frame of a `LogFile`, as the stream that the decompressor pulls from."""

    def __init__(self, file: LogFile, offset: int, end: int) -> None:
        self._file, self._offset, self._end = file, offset, end

    def read(self, count: int) -> bytes:
        data = self._file._read(self._offset, min(count, self._end - self._offset))
        self._offset += len(data)
        return data


def _skip(pieces: Iterable[bytes], count: int) -> Iterator[bytes]:
    for piece in pieces:
        if count < len(piece):
            yield piece[count:]
        count = max(0, count - len(piece))


def _whole_lines(pieces: Iterable[bytes], offset: int) -> Iterator[bytes]:
    """Regroup pieces so that each ends with a newline, but for what is left at the end."""
    partial: list[bytes] = []
    held = 0
    for piece in pieces:
        cut = piece.rfind(b"\n") + 1
        if cut:
            yield b"".join([*partial, piece[:cut]])
            partial, held = [], 0
        partial.append(piece[cut:])
        held += len(piece) - cut
        if held > MAX_LINE_BYTES:
            raise Damage(offset, f"a line is longer than {MAX_LINE_BYTES} bytes")
    if held:
        yield b"".join(partial)
