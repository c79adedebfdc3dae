"""Appends to one log, whose `session.lock` the caller holds.

- An append goes to the write-ahead log first, and into a frame only once that has been synced.
  So the write-ahead log can restore anything past the log's own last sync.
- A frame holds whole appends, so a torn frame never leaves half of one.
- A failed write cuts the file back to its last good length.

After any error but one from `add`, the writer is unusable: pass `unsettled` to `recovery.replay`.
"""

import contextlib
import os
from collections import deque
from itertools import chain, islice

import msgspec

from afterword_daemon.log import frames, packing
from afterword_daemon.log.folders import Stamp, stamp_of
from afterword_daemon.log.receipts import Receipt, Receipts
from afterword_daemon.log.recovery import cut_tail
from afterword_daemon.log.wal import Entry, LogEnd, WriteAheadLog, Written
from afterword_daemon.platform import disk
from afterword_schemas.errors import TooLarge
from afterword_schemas.sessions import Header

SEAL_BYTES = 8
# Leaves room for the appends that share its frame.
_MAX_APPEND_BYTES = frames.MAX_LINE_BYTES - 4 * 2**20


class FileChanged(OSError):
    """The file no longer ends where this writer left it."""


class _Pending(msgspec.Struct, gc=False):
    rows: list[bytes | packing.Run]
    entry: Entry
    written: Written


class Writer:
    """Appends to a log, holding no file open between calls. Methods raise `OSError`."""

    def __init__(
        self, wal: WriteAheadLog, path: str, header: Header, stamp: Stamp, size: int, next_seq: int
    ) -> None:
        """Continue after `size`, the end of the last whole frame. Save and cut off any tail."""
        self._wal = wal
        self._session_id, self.created_at = header.id, header.created_at
        self.path, folder = path, os.path.dirname(path)
        self._folder = os.path.basename(os.path.dirname(folder)), os.path.basename(folder)
        with disk.opened(self.path, os.O_RDWR) as fd:
            if stamp_of(os.fstat(fd)) != stamp:
                raise FileChanged("another program is writing to the log")
            cut_tail(fd, folder, size)
            self.stamp = stamp_of(os.fstat(fd))
            seal = disk.read(fd, SEAL_BYTES, size - SEAL_BYTES)
        self._synced = self._end = LogEnd(size, next_seq, seal)
        self._pending: deque[_Pending] = deque()
        self._framed: list[Entry] = []
        self.pending_bytes = 0
        self.next_seq = next_seq
        self.receipts = Receipts(folder, next_seq)
        self.newest: Written | None = None
        """The record of the last append, while that is not in a frame."""
        self.oldest: Written | None = None
        """The first record that the write-ahead log still has to keep for this writer."""

    @property
    def durable_seq(self) -> int:
        return self._end.seq

    def file_has_changed(self) -> bool:
        try:
            return stamp_of(os.stat(self.path)) != self.stamp
        except OSError:
            return True

    def add(self, rows: list[bytes | packing.Run], count: int, receipts: list[Receipt]) -> None:
        """Write `count` events to the write-ahead log. Raises `TooLarge` as well."""
        text = packing.lines_of(rows)
        if len(text) > _MAX_APPEND_BYTES:
            message = f"The events take over {_MAX_APPEND_BYTES} bytes once stored. Send fewer."
            raise TooLarge(message, limit=_MAX_APPEND_BYTES)
        entry = Entry(
            self._session_id, self._folder, self._synced, self.next_seq, count, text, receipts
        )
        written = self.newest = self._wal.write(entry)
        if self.oldest is None:
            self.oldest = written
        self._pending.append(_Pending(rows, entry, written))
        for origin, first_seq in receipts:
            self.receipts.add(origin, first_seq)
        self.next_seq += count
        self.pending_bytes += len(text)

    def withdraw(self, first_seq: int) -> None:
        """Drop the latest append, if it starts there and is not in a frame."""
        if self._pending and self._pending[-1].entry.first_seq == first_seq:
            self.next_seq = first_seq
            self.receipts.cut(first_seq)
            with contextlib.suppress(OSError):
                self._wal.withdraw(self._pending.pop().written)
            self.newest = self._pending[-1].written if self._pending else None

    def flush(self, through: Written | None = None) -> None:
        """Sync the appends up to `through`, or all, and write their frames.

        Another program's bytes are never overwritten.
        """
        if (through := through or self.newest) is None:
            return
        self._wal.sync(through)
        if not self._wal.is_durable(self._pending[0].written):
            raise OSError("the write-ahead log could not be synced")
        try:
            fd = disk.open_file(self.path, os.O_WRONLY)
        except FileNotFoundError:
            raise FileChanged("the log is gone") from None
        try:
            if stamp_of(os.fstat(fd)) != self.stamp:
                raise FileChanged("another program is writing to the log")
            while self._pending and self._pending[0].written.number <= through.number:
                self._write_frame(fd, through)
        finally:
            os.close(fd)

    def settle(self) -> None:
        """Flush and sync the log, so that the write-ahead log no longer needs to cover it."""
        self.flush()
        if self.oldest is None:
            return
        with disk.opened(self.path, os.O_WRONLY) as fd:
            try:
                disk.sync(fd)
            except OSError:
                self._forget_frames(fd)
                raise
        self._synced, self._framed = self._end, []
        self.receipts.save()
        self.oldest = None
        self._wal.release(self._session_id)

    def unsettled(self, failure: OSError) -> list[Entry]:
        """Return the entries that the log may lack. The last entry has the base.

        These are all since the log's last sync, unless another program has changed the file.
        """
        base = self._end if isinstance(failure, FileChanged | FileNotFoundError) else self._synced
        entries = [Entry(self._session_id, self._folder, base, base.seq)]
        lacking = [entry for entry in self._framed if entry.first_seq >= base.seq]
        lacking += (pending.entry for pending in self._pending)
        return entries + [msgspec.structs.replace(entry, base=base) for entry in lacking]

    def _write_frame(self, fd: int, through: Written) -> None:
        count = size = 0
        for pending in self._pending:
            if size >= frames.FRAME_BYTES or pending.written.number > through.number:
                break
            count, size = count + 1, size + len(pending.entry.text)
        taken = list(islice(self._pending, count))
        rows = chain.from_iterable(pending.rows for pending in taken)
        frame = frames.compress(taken[0].entry.text if count == 1 else packing.to_text(rows))
        with disk.cut_on_failure(fd, self._end.size):
            disk.write(fd, frame, self._end.size)
        last = taken[-1].entry
        self._end = LogEnd(
            self._end.size + len(frame), last.first_seq + last.count, frame[-SEAL_BYTES:]
        )
        self._framed += (self._pending.popleft().entry for _ in range(count))
        self.pending_bytes -= size
        if not self._pending:
            self.newest = None
        self.stamp = stamp_of(os.fstat(fd))._replace(size=self._end.size)

    def _forget_frames(self, fd: int) -> None:
        """Truncate to the last sync.

        After a failed sync the kernel may have dropped later frames.
        """
        self._end = self._synced
        with contextlib.suppress(OSError):
            if stamp_of(os.fstat(fd)) == self.stamp:
                disk.truncate(fd, self._end.size)
