"""Runs blocking work in threads, so that long work never delays short work.

Writes and reads each have their own lane: a limit on concurrent threads. Work that may be long
calls `pace` between its steps. After its first time slice it leaves that lane, and takes turns with
the other long work of its kind. So a rating that must first index its log never waits for a long
read, and the event loop competes for the GIL with at most two threads.
"""

import contextvars
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import trio

T = TypeVar("T")

# Each thread holds up to three files open.
WRITE_THREADS, READ_THREADS = 3, 3
# In CPU time, so that a slow disk does not make a write count as long work.
_SLICE_SECONDS = 0.01
# Yielding takes about a millisecond, so long work yields less often if nothing is waiting.
_LONE_SLICE_SECONDS = 0.1


@dataclass
class _Lanes:
    short: trio.CapacityLimiter
    long: trio.CapacityLimiter
    waiting_for_long: int = 0
    """Threads read this, which they may not do with the limiter."""


_write_lanes: trio.lowlevel.RunVar[_Lanes] = trio.lowlevel.RunVar("write lanes")
_read_lanes: trio.lowlevel.RunVar[_Lanes] = trio.lowlevel.RunVar("read lanes")
_current: contextvars.ContextVar["_Place | None"] = contextvars.ContextVar("place", default=None)


class _Place:
    """A thread's slot in its current lane. trio uses it as the thread's capacity limiter."""

    def __init__(self, lanes: _Lanes, on_turn: Callable[[float], None] | None) -> None:
        self._lanes, self._lane = lanes, lanes.short
        self._on_turn = on_turn
        self._slice_began = self._cpu_at_start = 0.0

    async def acquire_on_behalf_of(self, _thread: object) -> None:
        try:
            self._lane.acquire_on_behalf_of_nowait(self)
        except trio.WouldBlock:
            await self._lane.acquire_on_behalf_of(self)

    def release_on_behalf_of(self, _thread: object) -> None:
        self._lane.release_on_behalf_of(self)

    def occupy(self, work: Callable[[], T]) -> T:
        _current.set(self)
        self._slice_began = self._cpu_at_start = time.thread_time()
        return work()

    def pace(self) -> None:
        now, lanes = time.thread_time(), self._lanes
        is_alone = self._lane is lanes.long and not lanes.waiting_for_long
        if now - self._slice_began >= (_LONE_SLICE_SECONDS if is_alone else _SLICE_SECONDS):
            trio.from_thread.run(self._await_turn, now - self._cpu_at_start)
            self._slice_began = now

    async def _await_turn(self, cpu_seconds: float) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        if self._on_turn is not None:
            self._on_turn(cpu_seconds)
        self._lane.release_on_behalf_of(self)
        self._lane = self._lanes.long
        self._lanes.waiting_for_long += 1
        with trio.CancelScope(shield=True):
            await self._lane.acquire_on_behalf_of(self)
        self._lanes.waiting_for_long -= 1


async def in_thread(
    work: Callable[[], T], *, writes: bool = False, on_turn: Callable[[float], None] | None = None
) -> T:
    """Run `work` in a thread. `on_turn` gets its CPU seconds after each slice, and may raise."""
    kind, threads = (_write_lanes, WRITE_THREADS) if writes else (_read_lanes, READ_THREADS)
    try:
        lanes = kind.get()
    except LookupError:
        kind.set(lanes := _Lanes(trio.CapacityLimiter(threads), trio.CapacityLimiter(1)))
    place = _Place(lanes, on_turn)
    return await trio.to_thread.run_sync(place.occupy, work, limiter=place)  # type: ignore[arg-type]


async def in_shielded_thread(clean_up: Callable[[], None]) -> None:
    """Run `clean_up` in a thread, even if the caller has been cancelled."""
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(clean_up)


def pace() -> None:
    """Let other work run. It may raise to stop the caller, who must hold no lock that others need.

    Outside `in_thread` it does nothing.
    """
    if (place := _current.get()) is not None:
        place.pace()
