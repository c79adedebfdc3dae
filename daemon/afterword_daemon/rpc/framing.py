"""Splits a byte stream into messages. No I/O.

The first message picks the framing: JSON lines, or LSP's `Content-Length` headers. A message
past the limit is skipped without being held, and nothing a client sends ends its connection.
The buffer stays small: the beginning of a long message is yielded in parts.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Real headers take under 100 bytes.
_MAX_HEADER_BYTES = 8192
# Enough of a skipped message's two ends to find its id.
_END_BYTES = 512
# Above a batch of some hundred events, and small enough for every connection to hold one.
_PART_BYTES = 128 * 1024
_HEADER_NAMES = (b"content-length:", b"content-type:")
_HEADER_END = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"content-length:[ \t]*([0-9]{1,15})[ \t]*\r?\n", re.IGNORECASE)
_BLANK = re.compile(rb"(?:[ \t\r\n]|\xef\xbb\xbf)*+")


class Part(NamedTuple):
    """The start of the next message. It is discarded if that message is `Skipped`."""

    data: bytes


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
        self._body_bytes: int | None = None
        # The start and the length of the part of a message that has already left the buffer.
        self._head = b""
        self._passed = 0
        self._lost_framing = False

    def frame(self, message: bytes) -> bytes:
        """Frame a message for the client, as the client frames its own."""
        if self._has_headers:
            return b"Content-Length: %d\r\n\r\n" % len(message) + message
        return message + b"\n"

    def feed(self, data: bytes | bytearray) -> Iterable[Framed | Part]:
        """Return the messages that `data` completes. Empty `data` is the end of input."""
        self._buffer += data
        if self._has_headers is None:
            self._drop_blanks()
            start = bytes(self._buffer[:16]).lower()
            if data and any(name.startswith(start) for name in (*_HEADER_NAMES, codecs.BOM_UTF8)):
                return ()
            self._has_headers = start.startswith(_HEADER_NAMES)
        if self._has_headers:
            messages = list(self._bodies())
            if not data and (self._buffer or self._body_bytes):
                messages.append(Unframed("the input ended in the middle of a message"))
            return messages
        if not data:
            self._buffer += b"\n"
        return self._lines()

    def _lines(self) -> list[Framed | Part]:
        messages: list[Framed | Part] = []
        if self._buffer.find(b"\n", self._searched) >= 0:
            lines = bytes(self._buffer).split(b"\n")
            self._buffer[:] = lines.pop()
            for line in lines:
                if line[:1] == b"{" and not self._passed and len(line) <= self._max_bytes:
                    messages.append(line)
                elif self._passed or not _BLANK.fullmatch(line):
                    messages.append(self._end(line, len(line.rstrip(b"\r"))))
        if self._buffer:
            messages += self._pass_on()
        self._searched = len(self._buffer)
        return messages

    def _bodies(self) -> Iterator[Framed | Part]:
        while True:
            if self._body_bytes is None:
                self._drop_blanks()
                end = _HEADER_END.search(self._buffer, 0, _MAX_HEADER_BYTES)
                if end is None and len(self._buffer) < _MAX_HEADER_BYTES:
                    return
                header = self._take(end.end() if end else _MAX_HEADER_BYTES // 2)
                length = end and _LENGTH.search(header)
                if not length:
                    if not self._lost_framing:
                        yield Unframed("a message has no valid Content-Length header")
                    self._lost_framing = True
                    continue
                self._body_bytes, self._lost_framing = int(length[1]), False
            left = self._body_bytes - self._passed
            if len(self._buffer) < left:
                yield from self._pass_on()
                return
            self._body_bytes = None
            yield self._end(self._take(left), left)

    def _pass_on(self) -> Iterator[Part]:
        """Yield all but the end of a full buffer as a `Part`."""
        if len(self._buffer) >= _PART_BYTES:
            part = self._take(len(self._buffer) - _END_BYTES)
            self._head = self._head or part[:_END_BYTES]
            self._passed += len(part)
            if self._passed <= self._max_bytes:
                yield Part(part)

    def _end(self, rest: bytes, length: int) -> bytes | Skipped:
        head, passed, self._head, self._passed = self._head, self._passed, b"", 0
        if passed + length <= self._max_bytes:
            return rest
        return Skipped(head or rest[:_END_BYTES], rest[-_END_BYTES:])

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken

    def _drop_blanks(self) -> None:
        blank = _BLANK.match(self._buffer)
        del self._buffer[: blank.end() if blank else 0]
