"""Splits a byte stream into messages. No I/O.

The first message picks the framing: JSON lines, or LSP's `Content-Length` headers. A message
past the limit is skipped without being held, and nothing a client sends ends its connection.
"""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

# Real headers take under 100 bytes.
_MAX_HEADER_BYTES = 8192
# Enough of a skipped message's two ends to find its id.
_END_BYTES = 512
_HEADER_NAMES = (b"content-length:", b"content-type:")
_HEADER_END = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"content-length:[ \t]*([0-9]{1,15})[ \t]*\r?\n", re.IGNORECASE)
_BLANK = re.compile(rb"(?:[ \t\r\n]|\xef\xbb\xbf)*+")


class Skipped(NamedTuple):
    """A message that was too long."""

    head: bytes
    tail: bytes


class Unframed(NamedTuple):
    reason: str


Framed = bytes | Skipped | Unframed


class Framer:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._buffer = bytearray()
        self._has_headers: bool | None = None
        self._searched = 0
        self._body_left: int | None = None
        self._skipped_head: bytes | None = None
        self._out_of_step = False

    def frame(self, message: bytes) -> bytes:
        """A message for the client, framed as its own are."""
        if self._has_headers:
            return b"Content-Length: %d\r\n\r\n%b" % (len(message), message)
        return message + b"\n"

    def feed(self, data: bytes) -> Iterator[Framed]:
        """The messages that `data` completes. Empty `data` is the end of input."""
        self._buffer += data
        if self._has_headers is None:
            self._drop_blanks()
            start = bytes(self._buffer[:16]).lower()
            if data and any(name.startswith(start) for name in (*_HEADER_NAMES, codecs.BOM_UTF8)):
                return
            self._has_headers = start.startswith(_HEADER_NAMES)
        if not self._has_headers:
            if not data:
                self._buffer += b"\n"
            yield from self._lines()
            return
        yield from self._bodies()
        if not data and (self._buffer or self._body_left):
            yield Unframed("the input ended in the middle of a message")

    def _lines(self) -> Iterator[Framed]:
        while (end := self._buffer.find(b"\n", self._searched)) >= 0:
            self._searched = 0
            line = self._take(end + 1)
            if self._skipped_head is not None or len(line.rstrip(b"\r\n")) > self._max_bytes:
                yield self._end_skip(line)
            elif not _BLANK.fullmatch(line):
                yield line
        if self._skipped_head is not None or len(self._buffer) > self._max_bytes + 1:
            self._skip()
        self._searched = len(self._buffer)

    def _bodies(self) -> Iterator[Framed]:
        while True:
            if self._body_left is None:
                self._drop_blanks()
                end = _HEADER_END.search(self._buffer, 0, _MAX_HEADER_BYTES)
                if end is None and len(self._buffer) < _MAX_HEADER_BYTES:
                    return
                header = self._take(end.end() if end else _MAX_HEADER_BYTES // 2)
                length = end and _LENGTH.search(header)
                if not length:
                    if not self._out_of_step:
                        yield Unframed("a message has no valid Content-Length header")
                    self._out_of_step = True
                    continue
                self._body_left, self._out_of_step = int(length[1]), False
            too_long = self._skipped_head is not None or self._body_left > self._max_bytes
            if len(self._buffer) < self._body_left:
                if too_long and len(self._buffer) >= _END_BYTES:
                    self._body_left -= self._skip()
                return
            body, self._body_left = self._take(self._body_left), None
            yield self._end_skip(body) if too_long else body

    def _skip(self) -> int:
        """Drop the buffer but for its end, and return how many bytes went."""
        if self._skipped_head is None:
            self._skipped_head = bytes(self._buffer[:_END_BYTES])
        dropped = max(0, len(self._buffer) - _END_BYTES)
        del self._buffer[:dropped]
        return dropped

    def _end_skip(self, rest: bytes) -> Skipped:
        head, self._skipped_head = self._skipped_head or rest[:_END_BYTES], None
        return Skipped(head, rest[-_END_BYTES:])

    def _take(self, count: int) -> bytes:
        with memoryview(self._buffer) as view:
            taken = bytes(view[:count])
        del self._buffer[:count]
        return taken

    def _drop_blanks(self) -> None:
        blank = _BLANK.match(self._buffer)
        del self._buffer[: blank.end() if blank else 0]
