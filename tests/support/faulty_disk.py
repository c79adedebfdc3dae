"""Stands in for `platform.disk` inside a daemon: fails a chosen call, or cuts the power.

It remembers each file's bytes at its last sync and each folder's names at its last sync. A power
cut puts the logs back to that, and kills the process. SQLite syncs by itself, so its commits are
kept only if it was told to sync them. The index is always kept, which leaves it ahead of the logs.
"""

import errno
import json
import os
import shutil
import signal
import sqlite3
import threading
from pathlib import Path

from afterword_daemon.platform import disk

FAULTS = ("error", "short-write", "power-cut", "torn-power-cut")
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


class FaultyDisk:
    def __init__(self, home):
        self._home = Path(home)
        self._real = {name: getattr(disk, name) for name in _CALLS}
        self._lock = threading.RLock()
        self._calls = 0
        self._bytes, self._names, self._pinned = {}, {}, {}
        self._commits_are_synced = True
        sessions = self._home / "sessions"
        for path in [sessions, *sessions.rglob("*")] if sessions.exists() else []:
            self._remember_folder(path) if path.is_dir() else self._remember_file(path)

    def install(self):
        for name in _CALLS:
            setattr(disk, name, lambda *args, name=name: self._call(name, args))
        signal.signal(signal.SIGUSR1, lambda *_: self._cut_power(torn=False))

    def _call(self, name, args):
        with self._lock:
            if fault := self._due(name):
                self._strike(fault, name, args)
            self._real[name](*args)
            if name == "sync":
                self._remember_file(f"/proc/self/fd/{args[0]}")
            elif name == "sync_folder" and Path(args[0]).is_relative_to(self._home / "sessions"):
                self._remember_folder(Path(args[0]))
            elif name == "commit" and _is_feedback(args[0]):
                self._commits_are_synced &= args[0].execute("PRAGMA synchronous").fetchone()[0] >= 2

    def _due(self, name):
        try:
            fault, after_calls = json.loads(Path(f"{self._home}.plan").read_text())
        except FileNotFoundError:
            return None
        self._calls += 1
        if self._calls != after_calls + 1:
            return None
        Path(f"{self._home}.hit").write_text(name)
        return fault

    def _strike(self, fault, name, args):
        if name == "write" and fault in ("short-write", "torn-power-cut"):
            fd, data, offset = args
            self._real["write"](fd, data[: len(data) // 2], offset)
        if fault.endswith("power-cut"):
            self._cut_power(torn=fault == "torn-power-cut")
        if name == "commit":
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorname = "SQLITE_IOERR"
            raise error
        number = errno.ENOSPC if fault == "short-write" else errno.EIO
        raise OSError(number, os.strerror(number))

    def _remember_file(self, path):
        self._bytes[self._pin(path)] = Path(path).read_bytes()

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
            sessions = self._home / "sessions"
            self._restore_folder(sessions, sessions.stat().st_ino, torn)
            if not self._commits_are_synced:
                os.truncate(self._home / "feedback.db-wal", 0)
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
                # The size reached the disk, but only half of the new bytes did.
                synced = present[: (len(synced) + len(present)) // 2].ljust(len(present), b"\0")
            (path / name).write_bytes(synced)


def _is_feedback(database):
    return database.execute("PRAGMA database_list").fetchone()[2].endswith("feedback.db")
