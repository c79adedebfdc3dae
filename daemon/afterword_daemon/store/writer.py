"""Appending to one log, under its `session.lock`.

- A frame holds whole appends, so a torn frame never leaves half of one.
- Each frame is synced before the next is written, so only the last can be torn.
- A failed write or sync cuts the file back to its last good length. The appends stay pending.
"""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from afterword_daemon.common.clock import now_ms
from afterword_daemon.index.folders import Stamp
from afterword_daemon.index.log import Log
from afterword_daemon.logformat import frames, packing
from afterword_daemon.platform import disk

# Small enough that reading any one event is quick, large enough to compress well.
FRAME_BYTES = 256 * 1024


class FileChanged(Exception):
    """The file no longer ends where this writer left it."""


class Append(NamedTuple):
    rows: list[bytes | packing.Run]
    events: int
    size: int


class Writer:
    """Holds no open file but the lock, which `close` releases. Methods raise `OSError`."""

    def __init__(self, log: Log, lock: int) -> None:
        self._lock = lock
        self._folder = log.record.folder.path
        self._path = log.record.path
        self._pending: deque[Append] = deque()
        self.created_at = log.header.created_at
        self.pending_bytes = 0
        self.durable_seq = self.next_seq = log.next_seq
        self.stamp = log.state.stamp
        """The file as this writer left it, every byte of it synced."""
        self.needs_cut = False
        """A failed write may have left bytes past `stamp.size`."""
        self.resume(log)

    @property
    def has_work(self) -> bool:
        return bool(self._pending) or self.needs_cut

    def resume(self, log: Log) -> None:
        """Go on after the log's last whole frame. A tail is saved beside the log, then cut."""
        size, end = log.state.stamp.size, log.state.resume.offset
        if size > end:
            with disk.opened(self._path, os.O_RDWR) as fd:
                with self._side_file(f"tail-at-{end}") as saved:
                    disk.copy_range(fd, end, size, saved, 0)
                self._cut(fd, end)
        else:
            self.stamp = log.state.stamp

    def file_has_changed(self) -> bool:
        try:
            return self._stamp_of(self._path) != self.stamp
        except FileNotFoundError:
            return True

    def add(self, append: Append) -> None:
        self._pending.append(append)
        self.next_seq += append.events
        self.pending_bytes += append.size

    def withdraw(self, append: Append) -> None:
        """Drop the latest append, if it has not been written."""
        if self._pending and self._pending[-1] is append:
            self._pending.pop()
            self.next_seq -= append.events
            self.pending_bytes -= append.size

    def flush(self) -> None:
        """Also raises `FileChanged`, before writing anything over another program's bytes."""
        try:
            fd = os.open(self._path, os.O_WRONLY)
        except FileNotFoundError:
            raise FileChanged from None
        try:
            if self.needs_cut and self._stamp_of(fd).inode == self.stamp.inode:
                self._cut(fd, self.stamp.size)
            while self._pending:
                if self._stamp_of(fd) != self.stamp:
                    raise FileChanged
                self._write_frame(fd)
        finally:
            os.close(fd)

    def set_aside(self) -> None:
        """Save the pending events beside a log that can no longer take them."""
        rows = chain.from_iterable(append.rows for append in self._pending)
        with self._side_file(f"unwritten-from-{self.durable_seq}") as saved:
            disk.write(saved, packing.to_text(rows), 0)

    def close(self) -> None:
        os.close(self._lock)

    def _write_frame(self, fd: int) -> None:
        taken = size = 0
        for append in self._pending:
            taken, size = taken + 1, size + append.size
            if size >= FRAME_BYTES:
                break
        rows = chain.from_iterable(append.rows for append in islice(self._pending, taken))
        frame = frames.compress(packing.to_text(rows))
        try:
            disk.write(fd, frame, self.stamp.size)
            disk.sync(fd)
        except OSError:
            self.needs_cut = True
            with contextlib.suppress(OSError):
                self._cut(fd, self.stamp.size)
            raise
        self.stamp = self._stamp_of(fd)._replace(size=self.stamp.size + len(frame))
        self.durable_seq += sum(self._pending.popleft().events for _ in range(taken))
        self.pending_bytes -= size

    def _cut(self, fd: int, size: int) -> None:
        disk.truncate(fd, size)
        disk.sync(fd)
        self.stamp = self._stamp_of(fd)
        self.needs_cut = False

    def _stamp_of(self, file: int | str) -> Stamp:
        status = os.stat(file)
        return Stamp(self.stamp.file, status.st_ino, status.st_size, status.st_mtime_ns)

    @contextlib.contextmanager
    def _side_file(self, label: str) -> Iterator[int]:
        """A new file in the session's folder, durable once the block ends. DSH ignores it."""
        path = f"{self._folder}/{label}.{now_ms()}-{os.urandom(2).hex()}.saved"
        with disk.opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
            try:
                yield fd
                disk.sync(fd)
                disk.sync_folder(self._folder)
            except OSError:
                os.unlink(path)
                raise
