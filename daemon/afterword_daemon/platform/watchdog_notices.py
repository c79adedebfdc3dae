"""Change notices on Windows and macOS, from the watchdog library.

Only the topmost folders are watched, each with all that is below it. Every watch costs a
thread, and on Windows a watched folder would keep an agent from moving the folders above it.
"""

import contextlib
import os
import queue
import socket
from collections import deque
from collections.abc import Iterator
from pathlib import PurePath

import trio
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# On Windows the library gathers notices for this long before it hands them over.
_GATHER_SECONDS = 0.2
# With this many events queued, a full scan is cheaper than queueing more.
_MAX_WAITING = 16_384
_DEPARTURES = (events.EVENT_TYPE_DELETED, events.EVENT_TYPE_MOVED)
_CHANGES = (*_DEPARTURES, events.EVENT_TYPE_CREATED, events.EVENT_TYPE_MODIFIED)


class WatchdogNotices(events.FileSystemEventHandler):
    instant = False

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, str] | None] = deque()
        # The library's thread wakes trio through these, and needs no running loop to do so.
        self._wake, self._woken = socket.socketpair()
        self._wake.setblocking(False)
        self._woken.setblocking(False)
        self._watches: dict[tuple[str, bool], ObservedWatch] = {}
        self._gone: set[str] = set()
        self._observer = Observer(timeout=_GATHER_SECONDS)
        self._observer.start()

    def add(self, folder: str, *, for_one_file: bool) -> None:
        while self._gone:
            gone = self._gone.pop()
            self._unwatch([key for key in self._watches if key[0] == gone])
        recursive = not for_one_file
        covering = [(folder, recursive), (folder, True)]
        covering += [(str(parent), True) for parent in PurePath(folder).parents]
        if any(key in self._watches for key in covering):
            return
        try:
            watch = self._observer.schedule(self, folder, recursive=recursive)
        except queue.Empty:
            raise PermissionError(f"{folder} cannot be opened") from None
        if recursive:
            self._unwatch([key for key in self._watches if PurePath(key[0]).is_relative_to(folder)])
        self._watches[folder, recursive] = watch

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Queue an event. watchdog calls this in its own thread."""
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if event.is_directory and event.event_type in _DEPARTURES and self._is_watched(paths[0]):
            self._gone.add(paths[0])
        if isinstance(event, events.EventsLostEvent) or len(self._waiting) >= _MAX_WAITING:
            self._waiting.clear()
            self._waiting.append(None)
        elif event.event_type in _CHANGES and not isinstance(event, events.DirModifiedEvent):
            self._waiting.extend([os.path.split(path) for path in paths])
        else:
            return
        with contextlib.suppress(BlockingIOError):
            self._wake.send(b"!")

    def drain(self) -> Iterator[tuple[str, str] | None]:
        with contextlib.suppress(BlockingIOError):
            self._woken.recv(2**16)
        with contextlib.suppress(IndexError):
            while True:
                yield self._waiting.popleft()

    async def arrival(self) -> None:
        await trio.lowlevel.wait_readable(self._woken)

    def forget_all(self) -> None:
        self._unwatch(list(self._watches))

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
        self._wake.close()
        self._woken.close()

    def _is_watched(self, folder: str) -> bool:
        return (folder, True) in self._watches or (folder, False) in self._watches

    def _unwatch(self, keys: list[tuple[str, bool]]) -> None:
        for key in keys:
            self._observer.unschedule(self._watches.pop(key))
