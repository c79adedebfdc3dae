"""Change notifications on Linux. The kernel queues each before the system call returns."""

import contextlib
from collections.abc import Iterator

import trio
from inotify_simple import INotify, flags

_NAME_CHANGES = flags.CREATE | flags.DELETE | flags.MOVED_TO | flags.MOVED_FROM


class InotifyNotices:
    instant = True

    def __init__(self, *, writes: bool = True) -> None:
        self._mask = _NAME_CHANGES | (flags.MODIFY if writes else 0)
        self._inotify = INotify()
        # A folder has one watch, however many links or former names lead to it.
        self._paths: dict[int, set[str]] = {}

    def add(self, folder: str, *, for_one_file: bool) -> None:
        self._paths.setdefault(self._inotify.add_watch(folder, self._mask), set()).add(folder)

    def drain(self) -> Iterator[tuple[str, str] | None]:
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                yield None
            elif event.mask & flags.IGNORED:
                self._paths.pop(event.wd, None)
            else:
                yield from ((folder, event.name) for folder in self._paths.get(event.wd, ()))

    async def arrival(self) -> None:
        await trio.lowlevel.wait_readable(self._inotify.fileno())

    def forget_all(self) -> None:
        while self._paths:
            with contextlib.suppress(OSError):
                self._inotify.rm_watch(self._paths.popitem()[0])

    def close(self) -> None:
        self._inotify.close()
