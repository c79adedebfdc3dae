"""File system notifications for folders and files.

They are only an optimisation. If the system has none, or runs out of watches, `complete` is false
and the caller must scan everything instead.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Protocol

import trio

Change = tuple[str, str]
"""A folder, spelled as it was added, and a name in it."""


class Notices(Protocol):
    """A platform's file notifications. Every call but `arrival` blocks, and calls never overlap."""

    instant: bool

    def add(self, folder: str, *, for_one_file: bool) -> None:
        """Watch a folder. Raises `OSError`. Adding a folder again is cheap."""

    def drain(self) -> Iterable[Change | None]:
        """Return the changes since the last call, with None where some were lost."""

    async def arrival(self) -> None:
        """Wait until `drain` may have something."""

    def forget_all(self) -> None: ...

    def close(self) -> None: ...


def _native_notices() -> Notices:
    # The library hands notices over from its threads, so it cannot be instant as inotify is.
    if sys.platform == "linux":
        from afterword_daemon.platform.inotify_notices import InotifyNotices

        return InotifyNotices()
    else:  # noqa: RET505
        from afterword_daemon.platform.watchdog_notices import WatchdogNotices

        return WatchdogNotices()


def name_only_notices() -> Notices:
    """Return notifications of created and removed names only. Raises `OSError` without inotify."""
    if sys.platform == "linux":
        from afterword_daemon.platform.inotify_notices import InotifyNotices

        return InotifyNotices(writes=False)
    else:  # noqa: RET505
        raise OSError("this system would report every write")


class FolderWatch:
    """Reports which names changed in the folders that were added. Any thread may call it.

    With `instant`, every change made before a call of `changes` is in its result. Otherwise a
    change may take a moment to show.
    """

    def __init__(self, open_notices: Callable[[], Notices] = _native_notices) -> None:
        self._lock = threading.Lock()
        self._folders: set[str] = set()
        self._files: set[Change] = set()
        self._changed: set[Change] = set()
        self._missed = False
        self._notices: Notices | None = None
        with contextlib.suppress(OSError):
            self._notices = open_notices()
        self.complete = self._notices is not None
        self.instant = self._notices is not None and self._notices.instant

    def add(self, path: str) -> None:
        """Watch one file, or the names directly in one folder. A missing path is ignored.

        A file is watched by its name, so the watch outlasts its being replaced. A folder that
        is made anew has to be added again. Add a folder before those below it.
        """
        if os.path.isdir(path):
            with self._lock:
                self._folders.add(path)
                self._add(path, for_one_file=False)
        elif os.path.exists(path):
            self.add_name(path)

    def add_name(self, path: str) -> None:
        """Watch whatever has this name in its folder, now or later, but nothing inside it."""
        with self._lock:
            self._files.add(os.path.split(path))
            self._add(os.path.dirname(path), for_one_file=True)

    def changes(self) -> set[Change] | None:
        """Return the changes since the last call, or None if some were missed. Never blocks."""
        with self._lock:
            self._collect()
            changed = None if self._missed else self._changed
            self._changed, self._missed = set(), False
        return changed

    async def wait(self) -> None:
        """Return once `changes` has something. One task at a time, and none during `close`."""
        await trio.lowlevel.checkpoint()
        while True:
            with self._lock:
                self._collect()
                if self._changed or self._missed:
                    return
            await (trio.sleep_forever() if self._notices is None else self._notices.arrival())

    def close(self) -> None:
        with self._lock:
            if self._notices is not None:
                self._notices.close()
            self._notices, self.complete = None, False

    def _add(self, folder: str, *, for_one_file: bool) -> None:
        if self._notices is None or not self.complete:
            return
        try:
            self._notices.add(folder, for_one_file=for_one_file)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
        except OSError:
            # The user's other programs share the pool of watches, so give ours back.
            self._notices.forget_all()
            self.complete, self._missed = False, True

    def _collect(self) -> None:
        for change in self._notices.drain() if self._notices else ():
            if change is None:
                self._missed = True
            elif change[0] in self._folders or change in self._files:
                self._changed.add(change)
