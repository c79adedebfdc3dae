"""Notifications from any thread to listeners on the event loop."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import trio

T = TypeVar("T")


class Broadcast(Generic[T]):
    """Listeners are plain functions that must not block or raise."""

    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._listeners: list[Callable[[T], None]] = []

    def send(self, news: T) -> None:
        if self._listeners:
            self._token.run_sync_soon(self._deliver, news)

    @contextmanager
    def listening(self, listener: Callable[[T], None]) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def _deliver(self, news: T) -> None:
        for listener in self._listeners:
            listener(news)


class Wakeup:
    """Wakes waiting tasks. A `wake` with nobody waiting is kept for the next `wait`."""

    def __init__(self) -> None:
        self._rung = self._may_have_waiters = False
        self._waiting = trio.lowlevel.ParkingLot()

    def wake(self, _news: object = None) -> None:
        self._rung = True
        if self._may_have_waiters:
            self._may_have_waiters = False
            self._waiting.unpark_all()

    async def wait(self) -> None:
        if not self._rung:
            await self._park()
        self._rung = False

    async def until(self, condition: Callable[[], bool]) -> None:
        """Wait for a condition that can only come true with a `wake`. Not always a checkpoint."""
        while not condition():
            await self._park()

    def _park(self) -> Awaitable[None]:
        self._may_have_waiters = True
        return self._waiting.park()
