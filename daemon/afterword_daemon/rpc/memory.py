"""One memory limit for all connections together.

Memory is held for two reasons. Requests in progress finish whatever their clients do, so other
requests can wait for them. Half-sent requests and unread replies stay for as long as a client
likes, so nothing waits for those: past the limit they are spooled to a temporary file.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from afterword_daemon.common.broadcast import Wakeup

# As sent. Parsed, checked and encoded for the log, a request takes several times as much.
_MAX_REQUEST_BYTES = 16 * 2**20
_MAX_SPOOLED_BYTES = 32 * 2**20
# What a connection may hold whatever the others do, so that ordinary calls never notice them.
OWN_BYTES = 64 * 1024
_CHUNK_BYTES = 2**20


class Budget:
    """The memory in use. `folder` holds the spool files, and must be as private as the messages."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.spooled_bytes = 0
        self.request_bytes = 0
        self.request_done = Wakeup()


class Share:
    """The bytes of one connection's requests that are being answered."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._bytes = 0

    def has_room(self, size: int) -> bool:
        """Return whether a request may start.

        The last may exceed the limit, so large ones get in.
        """
        return self._bytes + size <= OWN_BYTES or self._budget.request_bytes < _MAX_REQUEST_BYTES

    async def wait_for_room(self, size: int) -> None:
        await self._budget.request_done.until(lambda: self.has_room(size))

    def take(self, size: int) -> None:
        self._bytes += size
        self._budget.request_bytes += size

    def release(self, size: int) -> None:
        self._bytes -= size
        self._budget.request_bytes -= size
        self._budget.request_done.wake()

    def close(self) -> None:
        self.release(self._bytes)


@dataclass(frozen=True, slots=True)
class _OnDisk:
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size


Kept = bytes | memoryview | _OnDisk


class Spool:
    """Holds one connection's bytes, in memory or on disk. `drop` each result of `keep` once."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._in_memory = self._on_disk = 0
        self._file: IO[bytes] | None = None

    def keep(self, data: bytes | memoryview) -> Kept:
        size = len(data)
        is_over = self._budget.spooled_bytes + size > _MAX_SPOOLED_BYTES
        if is_over and self._in_memory + size > OWN_BYTES:
            # If the disk fails too, passing the bound is better than losing a message.
            with contextlib.suppress(OSError):
                return self._write(data)
        self._count(size)
        return data

    def chunks(self, kept: Kept) -> Iterator[bytes | memoryview]:
        """Yield the bytes in chunks. They stay in the spool until `drop`."""
        for start in range(0, len(kept), _CHUNK_BYTES):
            if isinstance(kept, _OnDisk):
                assert self._file is not None
                self._file.seek(kept.offset + start)
                yield self._file.read(min(_CHUNK_BYTES, kept.size - start))
            else:
                yield memoryview(kept)[start : start + _CHUNK_BYTES]

    def take(self, pieces: Iterable[Kept], separator: bytes = b"") -> bytes:
        """Drop the pieces, and return them joined."""
        whole = []
        for kept in pieces:
            whole.append(b"".join(self.chunks(kept)) if isinstance(kept, _OnDisk) else kept)
            self.drop(kept)
        return separator.join(whole)

    def drop(self, kept: Kept) -> None:
        if not isinstance(kept, _OnDisk):
            self._count(-len(kept))
            return
        self._on_disk -= kept.size
        if not self._on_disk:
            self._close_file()

    def close(self) -> None:
        """Drop whatever is left."""
        self._count(-self._in_memory)
        self._close_file()

    def _write(self, data: bytes | memoryview) -> _OnDisk:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._budget.folder)  # noqa: SIM115
        offset = self._file.seek(0, os.SEEK_END)
        if self._file.write(data) != len(data):
            raise OSError("The disk is full.")
        self._on_disk += len(data)
        return _OnDisk(offset, len(data))

    def _count(self, size: int) -> None:
        self._in_memory += size
        self._budget.spooled_bytes += size

    def _close_file(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None
