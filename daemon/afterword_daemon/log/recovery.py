"""Replays a session's entries from the write-ahead log into its own log, after any failure.

Past its last sync a log may be damaged anywhere, so from there it is compared with the entries.
It is cut back to the last frame that agrees, and the rest is written again. Nothing is cut before
that sync, or ahead of anything that another program has written. Entries that no longer fit are
saved in a side file. Replaying twice does no harm.
"""

import contextlib
import glob
import hashlib
import os
from collections.abc import Iterator, Sequence

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import pace
from afterword_daemon.log import frames, paths
from afterword_daemon.log.creation import frame_texts, take_lock
from afterword_daemon.log.folders import newest_log
from afterword_daemon.log.frames import Block, Damage, LogFile, Place
from afterword_daemon.log.receipts import Receipts
from afterword_daemon.log.rows import Row, encoded_events, parse_block, parse_line, seqs_of
from afterword_daemon.log.wal import Entry, LogEnd, WriteAheadLog
from afterword_daemon.platform import disk

UNWRITTEN = "unwritten-from"


def unsettled(entries: Sequence[Entry]) -> list[Entry]:
    """Return a session's consecutive appends since its log was last synced."""
    last = entries[-1]
    appends: list[Entry] = []
    for entry in entries:
        if (entry.folder, entry.base) != (last.folder, last.base):
            appends.clear()
            continue
        # A later entry for the same seq means that the earlier one was refused.
        while appends and appends[-1].first_seq >= entry.first_seq:
            appends.pop()
        if entry.count and (not appends or _end_seq(appends[-1]) == entry.first_seq):
            appends.append(entry)
    return appends


def replay(
    wal: WriteAheadLog, root: str, entries: Sequence[Entry], receipts: Receipts | None
) -> int | None:
    """Replay the entries. Return the seq from which events had to go to a side file, if any.

    `receipts` are those of the writer, if it lived in this process. Raises `OSError` or
    `SessionLocked`.
    """
    appends, folder = unsettled(entries), os.path.join(root, *entries[-1].folder)
    if not appends and receipts is None:
        return None
    if not wal.is_in_place():
        raise OSError("the home was moved or replaced under the daemon")
    if not os.path.isdir(folder):
        return _set_aside(
            wal.folder, f"{_orphan_prefix(entries[-1].session_id)}{UNWRITTEN}", appends
        )
    lock = take_lock(folder)
    try:
        lacking = _complete(folder, entries[-1].base, appends)
        lost_from = _set_aside(folder, UNWRITTEN, lacking)
        if receipts is None:
            receipts = Receipts(folder, appends[0].first_seq)
            for entry in appends:
                for receipt in entry.receipts:
                    receipts.add(*receipt)
        if lost_from is not None:
            receipts.cut(lost_from)
        receipts.save()
    finally:
        os.close(lock)
    return lost_from


def orphaned_files(wal_folder: str, session_id: str | None = None) -> list[str]:
    """Return the side files of one session, or of all, whose folder was gone."""
    start = "*" if session_id is None else _orphan_prefix(session_id)
    return sorted(glob.glob(os.path.join(glob.escape(wal_folder), f"{start}{UNWRITTEN}-*.saved")))


def _orphan_prefix(session_id: str) -> str:
    return hashlib.sha256(session_id.encode()).hexdigest()[:16] + "-"


def _set_aside(folder: str, label: str, appends: list[Entry]) -> int | None:
    if not appends:
        return None
    with side_file(folder, f"{label}-{appends[0].first_seq}") as saved:
        disk.write(saved, b"".join(entry.text for entry in appends), 0)
    return appends[0].first_seq


def _complete(folder: str, base: LogEnd, appends: list[Entry]) -> list[Entry]:
    """Write what the log lacks, and sync it. Returns the appends that it cannot take."""
    path = os.path.join(folder, paths.LOG_NAME)
    if not os.path.isfile(path):
        return appends
    with disk.opened(path, os.O_RDWR) as fd:
        if disk.read(fd, len(base.seal), base.size - len(base.seal)) != base.seal:
            return appends
        comparison = _Comparison(LogFile(fd, os.fstat(fd).st_size, compressed=True), base, appends)
        lacking = [entry for entry in appends if _end_seq(entry) > comparison.seq]
        is_upgraded = (newest_log(folder) or [path])[0] != path
        follows_on = bool(lacking) and lacking[0].first_seq == comparison.seq
        is_ours = not is_upgraded and comparison.is_all_ours()
        if follows_on and is_ours:
            cut_tail(fd, folder, comparison.end, synced=False)
            with disk.cut_on_failure(fd, comparison.end):
                _write(fd, comparison.end, lacking)
            lacking = []
        # A failed sync may drop any unsynced frame, and the next one would not say so.
        is_covered = bool(appends) and appends[0].first_seq == base.seq
        size = base.size if is_covered else comparison.end
        with disk.cut_on_failure(fd, size) if is_ours and not lacking else contextlib.nullcontext():
            disk.sync(fd)
    return lacking


def _write(fd: int, offset: int, appends: list[Entry]) -> None:
    for text in frame_texts(entry.text.removesuffix(b"\n") for entry in appends):
        frame = frames.compress(text)
        disk.write(fd, frame, offset)
        offset += len(frame)


class _Comparison:
    """Finds the `end` of the whole frames that hold the entries' events, and the `seq` there."""

    def __init__(self, file: LogFile, base: LogEnd, appends: list[Entry]) -> None:
        self._file = file
        self._first = appends[0].first_seq if appends else base.seq
        self._events: list[bytes] = []
        for entry in appends:
            for row in parse_block(Block(Place(0), entry.text, None), entry.first_seq):
                self._events += encoded_events(row, row.first)
            pace()
        self.end, self.seq, self._is_foreign = base.size, base.seq, False
        with contextlib.suppress(Damage):
            self._follow()

    def is_all_ours(self) -> bool:
        """Return whether no frame from `end` on was written by another program."""
        try:
            later = list(self._file.frames_after(self.end - 1))
            return not self._is_foreign and all(
                self._agrees(row) for offset in later for row in self._rows_of_frame(offset)
            )
        except (Damage, ValueError):
            return False

    def _follow(self) -> None:
        seq = self.seq
        for block in self._file.blocks(Place(self.end)):
            for row in parse_block(block, seq):
                if not self._agrees(row):
                    self._is_foreign = True
                    return
                seq = row.stop
            if block.end is not None:
                self.end, self.seq = block.end, seq
            pace()

    def _rows_of_frame(self, offset: int) -> Iterator[Row]:
        for block in self._file.blocks(Place(offset)):
            first, _ = seqs_of(parse_line(block.text.partition(b"\n")[0]))
            yield from parse_block(block, first)
            if block.end is not None:
                return

    def _agrees(self, row: Row) -> bool:
        """Return whether a row matches the entries.

        Events before the first intact entry are trusted.
        """
        start = max(row.first, self._first)
        wanted = self._events[start - self._first : row.stop - self._first]
        return row.stop <= self._first or list(encoded_events(row, start)) == wanted


def _end_seq(entry: Entry) -> int:
    return entry.first_seq + entry.count


@contextlib.contextmanager
def side_file(folder: str, label: str) -> Iterator[int]:
    """Yield a new file, which is durable once the block ends. DSH ignores it."""
    path = os.path.join(folder, f"{label}.{now_ms()}-{os.urandom(2).hex()}.saved")
    try:
        with disk.opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
            yield fd
            disk.sync(fd)
        disk.sync_folder(folder)
    except OSError:
        with contextlib.suppress(OSError):
            disk.remove(path)
        raise


def cut_tail(fd: int, folder: str, end: int, *, synced: bool = True) -> None:
    """Truncate a log to `end`, after saving the rest in a side file."""
    size = os.fstat(fd).st_size
    if size > end:
        with side_file(folder, f"tail-at-{end}") as saved:
            disk.copy_range(fd, end, size, saved, 0)
        disk.truncate(fd, end)
        if synced:
            disk.sync(fd)
