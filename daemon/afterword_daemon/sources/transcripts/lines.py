"""Opens files of JSON lines, compressed or not, and reads their records.

A line normally holds one record. A crash can leave two on a line, or a whole record after a torn
one, and every whole record is read. A last line without its newline may still be being written,
so it is not counted as damaged.
"""

import codecs
import io
import re
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, TypeVar, cast

import zstandard

from afterword_daemon.platform import disk
from afterword_daemon.sources.protocol import Moved
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.events import Location
from afterword_schemas.base import Json, Problem
from afterword_schemas.errors import LogCorrupt

T = TypeVar("T")

MAX_LINE_BYTES = 128 * 2**20
"""A line is parsed whole, so this bounds a reader's memory."""
NEWLINE = ord("\n")
# A line that is longer than this is measured before it is held in memory.
_LONG_LINE_BYTES = 4 * 2**20
_BUFFER_BYTES = 64 * 1024
# Going back in a compressed file means decompressing it from its start, so the last 8 MiB are kept.
_BLOCK_BYTES, _CACHED_BLOCKS = 128 * 1024, 64
_PADDING = b" \t\r\n\0" + codecs.BOM_UTF8
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[{}]|"')
# In reversed text a quote is escaped if an odd number of backslashes follow it.
_REVERSED_TOKEN = re.compile(rb'"(?:[^"]++|"\\(?:\\\\)*+(?!\\))*+"|[{}]|"')


class LineTooLong(LogCorrupt):
    """A line is over `MAX_LINE_BYTES`."""

    def __init__(self, path: str, offset: int = 0) -> None:
        reason = f"it has a line over the limit of {MAX_LINE_BYTES // 2**20} MiB"
        message = f"{path} cannot be read to its end, because {reason}."
        super().__init__(message, path=path, offset=offset, nextSeq=0)


def damaged(path: str, reason: str) -> LogCorrupt:
    """Build the error for a transcript that cannot be read at all."""
    return LogCorrupt(f"{path} cannot be read, because {reason}.", path=path, offset=0, nextSeq=0)


def skipped(record: str, path: str, reason: object) -> Problem:
    """Build the report of one record that cannot be read."""
    return Problem(path, "record-skipped", f"{record} in {path} was skipped: {reason}.")


def read_records(
    file: BinaryIO, path: str, parse: Callable[[bytes], T], offset: int = 0, checksum: int = 0
) -> Iterator[tuple[int, bytes, int, int, T | ValueError | None]]:
    """Yield each record from `offset` on, or the error for one that is damaged.

    With it come its offset, its bytes, and the file's CRC-32 before and after them. `checksum` is
    the CRC-32 up to `offset`. Raises `LineTooLong`. Leave the file's position as you found it.
    """
    file.seek(offset)
    for line in iter(partial(file.readline, _LONG_LINE_BYTES), b""):
        if len(line) == _LONG_LINE_BYTES:
            line = _read_long_line(file, path, offset)
        try:
            parsed = parse(line)
        except ValueError as error:
            for piece, found in _salvage(line, parse, error):
                before, checksum = checksum, zlib.crc32(piece, checksum)
                yield offset, piece, before, checksum, found
                offset += len(piece)
        else:
            before, checksum = checksum, zlib.crc32(line, checksum)
            yield offset, line, before, checksum, parsed
            offset += len(line)
        if line[-1] != NEWLINE:
            return


def read_objects(file: BinaryIO, path: str) -> Iterator[Json]:
    """Yield the records from the start of a file, without the damaged ones."""
    for *_, found in read_records(file, path, parse_object):
        if isinstance(found, dict):
            yield found


def parse_object(record: bytes) -> Json:
    """Decode a JSON object. Raises `ValueError`."""
    return content.decode(content.OBJECT, record)


def read_at(file: BinaryIO, location: Location) -> bytes:
    """Return a record's bytes, and keep the file's position. Raises `Moved` if they changed.

    The location's checksum holds both the file's CRC-32 before the record and that after it.
    """
    offset, length, checksums = location
    position = file.tell()
    file.seek(int(offset))
    record = file.read(length)
    file.seek(position)
    if zlib.crc32(record, checksums >> 32) != checksums & 0xFFFF_FFFF:
        raise Moved
    return record


def _read_long_line(file: BinaryIO, path: str, offset: int) -> bytes:
    file.seek(offset)
    length = 0
    while piece := file.readline(_BLOCK_BYTES):
        length += len(piece)
        if length > MAX_LINE_BYTES:
            raise LineTooLong(path, offset)
        if piece.endswith(b"\n"):
            break
    file.seek(offset)
    return file.read(length)


def _salvage(
    line: bytes, parse: Callable[[bytes], T], error: ValueError
) -> Iterator[tuple[bytes, T | ValueError | None]]:
    """Split a line that cannot be parsed into its whole records and what is between them."""
    is_ended = line.endswith(b"\n")
    done = 0
    for start, stop in _record_spans(line, is_ended):
        found: T | ValueError
        try:
            found = parse(line[start:stop])
        except ValueError as own_error:
            if not is_ended:
                return
            found = own_error
        if gap := line[done:start]:
            yield gap, error if gap.strip(_PADDING) else None
        yield line[start:stop], found
        done = stop
    if is_ended:
        yield line[done:], error if line[done:].strip(_PADDING) else None


def _record_spans(line: bytes, is_ended: bool) -> list[tuple[int, int]]:
    """Find the whole objects at the start of a line and, once it has ended, at its end.

    A torn record can stop inside a string, so what follows it can only be found from the end.
    """
    reversed_spans = _object_spans(line[::-1], _REVERSED_TOKEN, b"}") if is_ended else []
    last = [(len(line) - stop, len(line) - start) for start, stop in reversed(reversed_spans)]
    if len(last) > 1 and line[: last[0][0]].rstrip().endswith((b":", b",", b"[")):
        del last[0]  # It is a value inside the torn record.
    return _object_spans(line[: last[0][0]] if last else line, _TOKEN, b"{") + last


def _object_spans(data: bytes, tokens: re.Pattern[bytes], opening: bytes) -> list[tuple[int, int]]:
    """Return the spans of the consecutive balanced pairs of braces that `data` starts with."""
    spans: list[tuple[int, int]] = []
    start = done = depth = 0
    for token in tokens.finditer(data):
        at, stop = token.span()
        first = data[at : at + 1]
        if depth == 0:
            if first != opening or data[done:at].strip(_PADDING):
                break
            start = at
        if first != b'"':
            depth += 1 if first == opening else -1
        elif stop - at == 1:
            break
        if depth == 0:
            spans.append((start, done := stop))
    return spans


def open_file(path: str) -> BinaryIO:
    """Open a file so that the agent can still move or delete it, on Windows too."""
    return open(path, "rb", _BUFFER_BYTES, opener=disk.open_file)


def open_joined(pieces: Sequence[tuple[str, int | None]]) -> BinaryIO:
    """Open plain or zstd files as one. A piece is a path and how many of its plain bytes count."""
    if len(pieces) == 1 and not pieces[0][0].endswith(".zst"):
        return open_file(pieces[0][0])
    return cast(BinaryIO, io.BufferedReader(_JoinedFiles(pieces), _BUFFER_BYTES))


class _JoinedFiles(io.RawIOBase):
    """A seekable view of several files. The last piece's size is None."""

    def __init__(self, pieces: Sequence[tuple[str, int | None]]) -> None:
        self._pieces = pieces
        self._position = 0
        self._path: str | None = None
        self._file: BinaryIO = io.BytesIO()
        self._blocks: OrderedDict[tuple[str, int], bytes] = OrderedDict()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        at, pieces = self._position, iter(self._pieces)
        path, size = next(pieces)
        while size is not None and at >= size:
            at -= size
            path, size = next(pieces)
        count = len(buffer) if size is None else min(len(buffer), size - at)
        number, start = divmod(at, _BLOCK_BYTES)
        try:
            data = self._block(path, number)[start : start + count]
        except zstandard.ZstdError as error:
            raise damaged(path, f"it cannot be decompressed: {error}") from None
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _block(self, path: str, number: int) -> bytes:
        if (path, number) in self._blocks:
            return self._blocks[path, number]
        is_compressed, at = path.endswith(".zst"), number * _BLOCK_BYTES
        if path != self._path or (is_compressed and at < self._file.tell()):
            self._file.close()
            self._path, self._file = None, open_file(path)
            if is_compressed:
                decompressor = zstandard.ZstdDecompressor()
                self._file = decompressor.stream_reader(self._file, read_across_frames=True)
            self._path = path
        self._file.seek(at)
        self._blocks[path, number] = block = self._file.read(_BLOCK_BYTES)
        if len(self._blocks) > _CACHED_BLOCKS:
            self._blocks.popitem(last=False)
        return block
