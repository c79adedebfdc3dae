"""Stands in for `platform.disk` inside a daemon: fails a chosen call, or cuts the power.

It remembers each file's bytes at its last sync and each folder's names at its last sync. A power
cut puts the logs and the write-ahead log back to that, and kills the process. As on Linux, what a
failed sync left unwritten is not written by the next one. SQLite syncs by itself, so its commits
are kept up to the last that it was told to sync. The index is always kept, ahead of the logs.
"""

import contextlib
import errno
import json
import os
import shutil
import signal
import sqlite3
import threading
import time
from pathlib import Path

from afterword_daemon.platform import disk

FAULTS = ("error", "short-write", "kill", "power-cut", "torn-power-cut")
_FOLDERS = ("sessions", "wal")
_CALLS = ("write", "sync", "sync_folder", "truncate", "rename", "commit")


def arm(home, fault, after_calls):
    """Returns a function that disarms, and gives the name of the call that was hit, if any."""
    plan, hit = Path(f"{home}.plan"), Path(f"{home}.hit")
    Path(f"{home}.new").write_text(json.dumps([fault, after_calls]))
    Path(f"{home}.new").rename(plan)

    def disarm():
        plan.unlink()
        return hit.read_text() if hit.exists() else None

    return disarm


@contextlib.contextmanager
def stalling(home):
    """No sync ends during the block. It gives a function that says whether one has begun."""
    Path(f"{home}.stall").touch()
    try:
        yield Path(f"{home}.stalled").exists
    finally:
        Path(f"{home}.stall").unlink()


class FaultyDisk:
    def __init__(self, home):
        self._home = Path(home)
        self._real = {name: getattr(disk, name) for name in _CALLS}
        self._lock = threading.RLock()
        self._calls, self._fails_again = 0, False
        self._bytes, self._names, self._pinned, self._dropped = {}, {}, {}, {}
        self._commits, self._unsynced_from = self._home / "feedback.db-wal", None
        for folder in self._folders():
            for path in [folder, *folder.rglob("*")]:
                self._remember_folder(path) if path.is_dir() else self._remember_file(path)

    def install(self):
        for name in _CALLS:
            setattr(disk, name, lambda *args, name=name: self._call(name, args))
        signal.signal(signal.SIGUSR1, lambda *_: self._cut_power(torn=False))

    def _call(self, name, args):
        stall = Path(f"{self._home}.stall")
        while name == "sync" and stall.exists():
            Path(f"{self._home}.stalled").touch()
            time.sleep(0.01)
        with self._lock:
            if fault := self._due(name, args):
                self._strike(fault, name, args)
            if name == "commit" and _is_feedback(args[0]):
                return self._commit_feedback(args[0])
            self._real[name](*args)
            if name == "sync":
                self._remember_file(f"/proc/self/fd/{args[0]}")
            elif name == "truncate":
                inode = os.fstat(args[0]).st_ino
                self._dropped[inode] = [min(n, args[1]) for n in self._dropped.get(inode, (0, 0))]
            elif name == "sync_folder" and any(map(Path(args[0]).is_relative_to, self._folders())):
                self._remember_folder(Path(args[0]))
            return None

    def _commit_feedback(self, database):
        before = self._commits_size()
        self._real["commit"](database)
        if self._commits_size() == before:
            return
        if database.execute("PRAGMA synchronous").fetchone()[0] >= 2:
            self._unsynced_from = None
        elif self._unsynced_from is None:
            self._unsynced_from = before

    def _commits_size(self):
        return self._commits.stat().st_size if self._commits.exists() else 0

    def _folders(self):
        return [self._home / name for name in _FOLDERS if (self._home / name).exists()]

    def _due(self, name, args):
        try:
            fault, after_calls = json.loads(Path(f"{self._home}.plan").read_text())
        except FileNotFoundError:
            return None
        self._calls += 1
        if self._fails_again and name == "sync" and _is_log(args[0]):
            self._fails_again = False
            return "error"
        if self._calls != after_calls + 1:
            return None
        Path(f"{self._home}.hit").write_text(name)
        self._fails_again = fault == "error-then-at-a-logs-sync"
        return fault

    def _strike(self, fault, name, args):
        if name == "write" and fault in ("short-write", "kill", "torn-power-cut"):
            fd, data, offset = args
            self._real["write"](fd, data[: len(data) // 2], offset)
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "sync":
            inode = self._pin(f"/proc/self/fd/{args[0]}")
            self._dropped[inode] = len(self._bytes.get(inode, b"")), os.fstat(args[0]).st_size
        if fault.endswith("power-cut"):
            self._cut_power(torn=fault == "torn-power-cut")
        if name == "commit":
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorname = "SQLITE_IOERR"
            raise error
        number = errno.ENOSPC if fault == "short-write" else errno.EIO
        raise OSError(number, os.strerror(number))

    def _remember_file(self, path):
        inode, data = self._pin(path), Path(path).read_bytes()
        start, end = self._dropped.get(inode, (0, 0))
        self._bytes[inode] = data[:start] + bytes(len(data[start:end])) + data[max(start, end) :]

    def _remember_folder(self, path):
        self._names[self._pin(path)] = {e.name: (self._pin(e), e.is_dir()) for e in path.iterdir()}

    def _pin(self, path):
        """The inode, held open so that its number is not given to another file."""
        inode = os.stat(path).st_ino
        if inode not in self._pinned:
            self._pinned[inode] = os.open(path, os.O_RDONLY)
        return inode

    def _cut_power(self, *, torn):
        with self._lock:
            for folder in self._folders():
                self._restore_folder(folder, folder.stat().st_ino, torn)
            if self._unsynced_from is not None:
                os.truncate(self._commits, min(self._unsynced_from, self._commits_size()))
            os.kill(os.getpid(), signal.SIGKILL)

    def _restore_folder(self, path, inode, torn):
        names = self._names.get(inode, {})
        path.mkdir(exist_ok=True)
        for entry in path.iterdir():
            if entry.stat().st_ino != names.get(entry.name, [None])[0]:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for name, (child, is_folder) in names.items():
            if is_folder:
                self._restore_folder(path / name, child, torn)
                continue
            synced = self._bytes.get(child, b"")
            present = (path / name).read_bytes() if (path / name).exists() else None
            if present == synced:
                continue
            if torn and present is not None and present.startswith(synced):
                # The size reached the disk, and of the new bytes all but their second quarter.
                quarter = (len(present) - len(synced) + 3) // 4
                hole = min(len(synced) + quarter, len(present) - 1)
                synced = present[:hole] + bytes(quarter) + present[hole + quarter :]
            (path / name).write_bytes(synced)


def _is_log(fd):
    return os.readlink(f"/proc/self/fd/{fd}").endswith(".zstd")


def _is_feedback(database):
    return database.execute("PRAGMA database_list").fetchone()[2].endswith("feedback.db")
