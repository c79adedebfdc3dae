"""Calls to the operating system that differ by platform. Linux and macOS; not Windows."""

import contextlib
import fcntl
import os
import resource
import sys


def try_lock(path: str) -> int | None:
    """Take the `flock` on a file, creating it. Closing the returned descriptor releases it."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(fd)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return fd


def is_locked(path: str) -> bool:
    """Whether someone holds the `flock` on a file. Nothing is created."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def sync_to_disk(fd: int) -> None:
    if sys.platform == "darwin":
        # There `fsync` stops at the drive's cache. Some file systems offer nothing stronger.
        with contextlib.suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def raise_open_file_limit() -> int:
    """Raise the soft limit on open files as far as is useful, and return it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(hard, 8192)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted


class FolderWatch:
    """Tells which folders' files changed, without a thread. Not thread-safe.

    It is a shortcut only: where the kernel offers none, or runs out of watches, `complete` is
    false and the caller has to look at every folder instead.
    """

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        self._inotify = None
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._mask = (
                flags.MODIFY | flags.CREATE | flags.DELETE | flags.MOVED_TO | flags.MOVED_FROM
            )
            self._removed = flags.IGNORED
            with contextlib.suppress(OSError):
                self._inotify = INotify()
        self.complete = self._inotify is not None

    def add(self, folder: str) -> None:
        if self._inotify is not None and self.complete:
            try:
                self._folders[self._inotify.add_watch(folder, self._mask)] = folder
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                pass
            except OSError:
                # The user's other programs share the pool of watches, so give ours back.
                self.close()

    def changes(self) -> set[tuple[str, str]] | None:
        """Each `(folder, name)` that changed since the last call, or None if some were missed."""
        changed: set[tuple[str, str]] = set()
        events = [] if self._inotify is None else self._inotify.read(timeout=0)
        for event in events:
            if event.wd == -1:
                return None
            if event.mask & self._removed:
                self._folders.pop(event.wd, None)
            elif event.wd in self._folders:
                changed.add((self._folders[event.wd], event.name))
        return changed

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
        self._inotify = None
        self._folders.clear()
        self.complete = False
