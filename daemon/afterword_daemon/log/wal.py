"""The home's write-ahead log. An append is acknowledged once it is written here.

    append  → `write`, which hands it to the kernel, so that it outlives the process
    flush   → `sync`, one for all who wait; then the frame in the session's own log
    later   → the session syncs its own log and calls `release`; unneeded segments go

It is a series of segments, `wal/NUMBER.wal`, of which only the last is written. A segment is a
series of records:

    FF 'A' 'W' 01 | length, u32 | CRC-32, u32 | an `Entry` in MessagePack

Numbers are little-endian. Text never holds the byte FF, so a reader that meets anything else
continues from the next magic number. That is how it skips a torn record, or one that was erased by
zeroing it.
"""

import contextlib
import errno
import logging
import math
import os
import re
import struct
import threading
import time
import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.log.receipts import Receipt
from afterword_daemon.platform import disk, system

logger = logging.getLogger(__name__)

FOLDER = "wal"
_MAGIC = b"\xffAW\x01"
_HEAD = struct.Struct("<4sII")
_NAME = re.compile(r"([0-9]+)\.wal")
# Bounds what a start has to replay. Each new segment costs every busy session a sync of its log.
_SEGMENT_BYTES = 16 * 2**20
_ZEROS_BYTES = 2**20
# For a sync that takes longer than this, the switch to a thread is not worth saving.
_QUICK_SYNC_SECONDS = 0.001


class LogEnd(NamedTuple):
    """The end of a frame. `seal` is its last bytes, the checksum, which identify the frame."""

    size: int
    seq: int
    seal: bytes


class Entry(msgspec.Struct, array_like=True, gc=False):
    """One append, or several written together. An entry with no events supersedes earlier ones."""

    session_id: str
    folder: tuple[str, str]
    """The names of its project's folder and its own."""
    base: LogEnd
    """Where its log ended when that was last synced."""
    first_seq: int
    count: int = 0
    text: bytes = b""
    """The events, as lines of the log."""
    receipts: list[Receipt] = []
    """Of the requests that were numbered."""


class _Segment:
    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        self.fd = disk.open_file(path, os.O_RDWR | flags)
        self.identity = system.identity(self.fd)
        self.size = 0
        self.is_synced = self.is_named = False
        self.takes_more = bool(flags)
        self.records: dict[str, array[int]] = {}
        """The start and the end of each session's records."""
        self.needed_by: set[str] = set()

    def note(self, session_id: str, start: int, end: int) -> None:
        bounds = self.records.get(session_id)
        if bounds is None:
            self.records[session_id] = array("q", (start, end))
        elif bounds[-1] == start:
            bounds[-1] = end
        else:
            bounds.extend((start, end))


class Written(msgspec.Struct, gc=False):
    """Where a record is. `number` counts this process's records."""

    number: int
    segment: _Segment
    start: int
    end: int


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Entry).decode


class WriteAheadLog:
    """The write-ahead log. Thread-safe.

    Methods raise `OSError`. Only `write` is quick enough for the event loop.
    """

    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, FOLDER)
        self._writing = threading.Lock()
        self._syncing = threading.Lock()
        """Held while a segment's descriptor is used outside `_writing`, and to close one."""
        self._segments: list[_Segment] = []
        self.segment_number = self._written = self._synced = self._failed_through = 0
        self._sync_is_running, self._sync_ended = False, Wakeup()
        self._sync_seconds = math.inf
        """What the last one took."""
        self.left_over: dict[str, list[Entry]] = {}
        """What an earlier daemon wrote. Each session takes its own, and then calls `release`."""
        for name, path in _segment_paths(self.folder):
            self.segment_number = name
            self._adopt(_Segment(path, 0))
        # A full disk must not stop the daemon from serving reads.
        with contextlib.suppress(OSError):
            self._start_segment()
            self._sync_segments()

    def is_in_place(self) -> bool:
        """Return whether the next daemon on this home would find what is written now."""
        last = self._segments[-1] if self._segments else None
        return last is None or system.identity(last.path) == last.identity

    def write(self, entry: Entry) -> Written:
        """Write an entry without syncing it. After an error the entry is not in the log."""
        body = _encode(entry)
        record = _HEAD.pack(_MAGIC, len(body), zlib.crc32(body)) + body
        with self._writing:
            if not self.is_in_place():
                raise OSError(errno.ENOENT, "the home was moved or replaced under the daemon")
            if not self._segments or not self._segments[-1].takes_more:
                self._start_segment()
            segment = self._segments[-1]
            start, segment.is_synced = segment.size, False
            try:
                disk.write(segment.fd, record, start)
            except OSError:
                with contextlib.suppress(OSError):
                    disk.truncate(segment.fd, start)
                raise
            segment.size += len(record)
            segment.takes_more = segment.size < _SEGMENT_BYTES
            segment.note(entry.session_id, start, segment.size)
            if entry.count:
                segment.needed_by.add(entry.session_id)
            self._written += 1
            return Written(self._written, segment, start, segment.size)

    def holds(self, session_id: str) -> bool:
        return any(session_id in segment.records for segment in self._segments)

    def is_durable(self, written: Written) -> bool:
        return self._failed_through < written.number <= self._synced

    def is_overdue(self, written: Written) -> bool:
        """Return whether the record keeps a finished segment from being dropped."""
        return not written.segment.takes_more

    def sync(self, written: Written) -> None:
        """Make this record and all before it durable. Concurrent callers share one sync."""
        if written.number > max(self._synced, self._failed_through):
            with self._syncing:
                self._sync_through(written)
        if not self.is_durable(written):
            raise OSError(errno.EIO, "the write-ahead log could not be synced")

    def can_sync_quickly(self) -> bool:
        """Return whether a `sync` now is likely to take less time than a switch to a thread."""
        return self._sync_seconds < _QUICK_SYNC_SECONDS and not self._syncing.locked()

    async def wait_for_sync(self, written: Written) -> None:
        """Wait for a `sync`, which one of the waiting tasks runs in a thread. This never raises."""
        while written.number > max(self._synced, self._failed_through):
            if self._sync_is_running:
                await self._sync_ended.until(lambda: not self._sync_is_running)
                continue
            self._sync_is_running = True
            try:
                with contextlib.suppress(OSError):
                    await trio.to_thread.run_sync(self.sync, written)
            finally:
                self._sync_is_running = False
                self._sync_ended.wake()

    def withdraw(self, written: Written) -> None:
        """Erase the record of a request that was refused after it was written."""
        self._zero(written.segment, array("q", (written.start, written.end)))

    def erase(self, session_id: str) -> None:
        """Erase all of a session's records from the segments."""
        self.left_over.pop(session_id, None)
        for segment in self._segments:
            self._erase_from(segment, session_id)
        self.release(session_id)
        # Else a power cut could bring back a segment that was dropped.
        with contextlib.suppress(FileNotFoundError):
            disk.sync_folder(self.folder)

    def release(self, session_id: str) -> None:
        """Release a session's entries once its own log holds them and is synced.

        This never raises.
        """
        with self._writing:
            for segment in self._segments:
                segment.needed_by.discard(session_id)
            is_unused = not any(segment.needed_by for segment in self._segments)
            last = self._segments[-1] if self._segments else None
            # The last segment can be dropped only once another follows it.
            if last and last.size and (is_unused or not last.takes_more) and self.is_in_place():
                with contextlib.suppress(OSError):
                    self._start_segment()
        self._drop_unneeded(spared=1)
        # Others keep its records, which a start must not replay into a log that has changed since.
        if self.holds(session_id):
            with contextlib.suppress(OSError):
                self.write(Entry(session_id, ("", ""), LogEnd(0, 0, b""), 0))

    def close(self) -> None:
        """Close the segments, keeping those that the next start needs."""
        self._drop_unneeded(spared=0)
        for segment in self._segments:
            with contextlib.suppress(OSError):
                disk.sync(segment.fd)
            os.close(segment.fd)

    def _adopt(self, segment: _Segment) -> None:
        self._segments.append(segment)
        for entry, start, end in _records(segment.path):
            segment.size = end
            segment.note(entry.session_id, start, end)
            segment.needed_by.add(entry.session_id)
            self.left_over.setdefault(entry.session_id, []).append(entry)
        # A torn record names no session, so nothing else would ever erase its text.
        with contextlib.suppress(OSError):
            disk.truncate(segment.fd, segment.size)

    def _start_segment(self) -> None:
        with contextlib.suppress(FileExistsError):
            os.mkdir(self.folder)
        self.segment_number += 1
        path = os.path.join(self.folder, f"{self.segment_number:08}.wal")
        segment = _Segment(path, os.O_CREAT | os.O_EXCL)
        if self._segments:
            self._segments[-1].takes_more = False
        self._segments = [*self._segments, segment]

    def _sync_through(self, written: Written) -> None:
        if written.number > max(self._synced, self._failed_through):
            started, self._sync_seconds = time.perf_counter(), math.inf
            self._sync_segments()
            self._sync_seconds = time.perf_counter() - started

    def _sync_segments(self) -> None:
        with self._writing:
            written, segments = self._written, [s for s in self._segments if not s.is_synced]
            for segment in segments:
                segment.is_synced = True
        try:
            for segment in segments:
                disk.sync(segment.fd)
                if not segment.is_named:
                    disk.sync_folder(self.folder)
                    disk.sync_folder(os.path.dirname(self.folder))
                    segment.is_named = True
        except OSError as error:
            # The kernel may have dropped the pages, and would call a second sync a success.
            logger.error("The write-ahead log could not be synced: %s", error.strerror)
            with self._writing:
                self._failed_through, self._segments[-1].takes_more = self._written, False
            raise
        self._synced = written

    def _erase_from(self, segment: _Segment, session_id: str) -> None:
        if bounds := segment.records.get(session_id):
            self._zero(segment, bounds)
            segment.records.pop(session_id, None)

    def _zero(self, segment: _Segment, bounds: "array[int]") -> None:
        with self._syncing:
            if segment not in self._segments:
                return
            fd = os.dup(segment.fd)
        try:
            for start, end in zip(bounds[::2], bounds[1::2], strict=True):
                for offset in range(start, end, _ZEROS_BYTES):
                    disk.write(fd, bytes(min(end - offset, _ZEROS_BYTES)), offset)
            disk.sync(fd)
        finally:
            os.close(fd)

    def _drop_unneeded(self, *, spared: int) -> None:
        """Drop unneeded segments, without letting an entry outlive one that supersedes it.

        Segments go oldest first. A segment that must stay, as for a session whose log another
        program has locked, first loses the entries that a later segment would have superseded.
        """
        segments, staying = self._segments, list[_Segment]()
        with contextlib.suppress(OSError):
            for segment in segments[: len(segments) - spared]:
                if segment.needed_by:
                    staying.append(segment)
                    continue
                for earlier in staying:
                    for session_id in earlier.records.keys() & segment.records.keys():
                        self._erase_from(earlier, session_id)
                self._drop(segment)

    def _drop(self, segment: _Segment) -> None:
        with self._syncing, self._writing:
            if segment not in self._segments:
                return
            if system.identity(segment.path) == segment.identity:
                disk.remove(segment.path)
            self._segments = [each for each in self._segments if each is not segment]
        # Closing is what frees the file's blocks, which takes a while.
        os.close(segment.fd)


def sessions_in(home: str) -> dict[str, list[Entry]]:
    """Read the entries in a home's segments, without changing anything."""
    found: dict[str, list[Entry]] = {}
    for _, path in _segment_paths(os.path.join(home, FOLDER)):
        with contextlib.suppress(FileNotFoundError):
            for entry, _, _ in _records(path):
                found.setdefault(entry.session_id, []).append(entry)
    return found


def _segment_paths(folder: str) -> list[tuple[int, str]]:
    names = filter(None, map(_NAME.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()))
    return sorted((int(name[1]), os.path.join(folder, name[0])) for name in names)


def _records(path: str) -> Iterator[tuple[Entry, int, int]]:
    data = Path(path).read_bytes()
    start = data.find(_MAGIC)
    while 0 <= start <= len(data) - _HEAD.size:
        _, length, checksum = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + length
        body = memoryview(data)[start + _HEAD.size : end]
        is_whole = 0 < length == len(body) and zlib.crc32(body) == checksum
        if is_whole:
            yield _decode(body), start, end
        start = data.find(_MAGIC, end if is_whole else start + 1)
