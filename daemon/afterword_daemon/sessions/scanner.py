"""Keeps the catalog true of homes that other programs write to, at no cost while nobody asks.

Lists and searches call `refresh`. It learns what changed from the kernel where it can, and by a
sweep of every folder otherwise. A little work is waited for; a lot goes on in the background.
"""

import contextlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import retrying
from afterword_daemon.index.sweep import Stale, Sweeper
from afterword_daemon.sessions.workers import Workers
from afterword_schemas.errors import AfterwordError

T = TypeVar("T")
logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0
_SMALL_HOME = 2000
_SMALL_BACKLOG = 500
_SMALL_BACKLOG_BYTES = 16 * 2**20
# Network and virtual file systems send no change events, so sweeps go on even when watching,
# for about this share of the time.
_SWEEP_SHARE = 1 / 300


class Scanner:
    """`run` does the background work.

    `extra_work` may name more sessions after each look, and is told if that was a full sweep.
    """

    def __init__(
        self, catalog: Catalog, workers: Workers, extra_work: Callable[[bool], Iterable[str]]
    ) -> None:
        self._catalog = catalog
        self._workers = workers
        self._sweeper = Sweeper(catalog)
        self._looking = trio.Lock()
        self._backlog: Stale = {}
        self._working = False
        self._work_added = Wakeup()
        self._progress = Wakeup()
        self._sweeps_wanted = self._sweeps_done = 0
        self._sweep_wanted = Wakeup()
        self._swept_epoch: int | None = None
        self._swept_at = -math.inf
        self._sweep_seconds = 0.0
        self._followers = 0
        self._followed = Wakeup()
        self._extra_work = extra_work

    @property
    def remaining(self) -> int:
        return len(self._backlog) + self._working

    async def run(self) -> None:
        with contextlib.closing(self._sweeper):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._work_off_backlog)
                nursery.start_soon(self._sweep_when_wanted)
                nursery.start_soon(self._poll_for_followers)

    async def refresh(self) -> bool:
        """Catch up with the homes. True if that is still going on."""
        await self._workers.settle()
        if self._swept_epoch != self._catalog.index.epoch:
            if await blocking(self._catalog.count) > _SMALL_HOME:
                self._want_sweep(again=False)
                return True
            await self.sweep(again=False)
        else:
            await self._look()
        if self.remaining <= _SMALL_BACKLOG and sum(self._backlog.values()) < _SMALL_BACKLOG_BYTES:
            await self._progress.until(lambda: not self.remaining)
        return bool(self.remaining)

    async def sweep(self, *, again: bool = True) -> None:
        """Look at every folder. Without `again`, a sweep that is under way will do."""
        wanted = self._want_sweep(again=again)
        await self._progress.until(lambda: self._sweeps_done >= wanted)

    async def finish(self, report: Callable[[int, int], None]) -> None:
        """Wait until the backlog is gone, reporting `(done, total)` on the way."""
        total = self.remaining
        while self.remaining:
            total = max(total, self.remaining)
            report(total - self.remaining, total)
            with trio.move_on_after(0.1):
                await self._progress.until(lambda: not self.remaining)
        report(total, total)

    def schedule(self, stale: Stale) -> None:
        """Have workers look at these sessions, ahead of those that are waiting already."""
        for session_id, size in stale.items():
            self._backlog.pop(session_id, None)
            self._backlog[session_id] = size
        self._work_added.wake()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Keep catching up without being asked, for a subscription."""
        self._followers += 1
        self._followed.wake()
        try:
            yield
        finally:
            self._followers -= 1

    async def _look(self) -> None:
        age = trio.current_time() - self._swept_at
        if not self._sweeper.is_watching:
            if age > min(POLL_SECONDS / 2, 10 * self._sweep_seconds):
                await self.sweep()
            return
        if age > max(POLL_SECONDS / 2, self._sweep_seconds / _SWEEP_SHARE):
            self._want_sweep(again=False)
        async with self._looking:
            # The changes are gone from the kernel once read, so they must reach the backlog.
            with trio.CancelScope(shield=True):
                stale = await blocking(self._changed)
                self.schedule(stale or {})
        if stale is None:
            await self.sweep()

    def _changed(self) -> Stale | None:
        stale = self._sweeper.changed()
        return None if stale is None else dict.fromkeys(self._extra_work(False), 0) | stale

    def _everything(self) -> Stale:
        stale = self._sweeper.everything()
        return dict.fromkeys(self._extra_work(True), 0) | stale

    def _want_sweep(self, *, again: bool) -> int:
        if again or self._sweeps_wanted == self._sweeps_done:
            self._sweeps_wanted += 1
            self._sweep_wanted.wake()
        return self._sweeps_wanted

    async def _sweep_when_wanted(self) -> None:
        while True:
            await self._sweep_wanted.until(lambda: self._sweeps_wanted > self._sweeps_done)
            wanted, epoch = self._sweeps_wanted, self._catalog.index.epoch
            started = trio.current_time()
            with _logged("A sweep of the homes"):
                self.schedule(await blocking(self._everything))
            self._sweep_seconds = trio.current_time() - started
            self._swept_at, self._swept_epoch, self._sweeps_done = started, epoch, wanted
            self._progress.wake()

    async def _work_off_backlog(self) -> None:
        while True:
            await self._work_added.until(lambda: bool(self._backlog))
            session_id, _ = self._backlog.popitem()
            self._working = True
            with _logged("Indexing a log"):
                await self._workers.run(session_id, lambda session: session.find(everywhere=True))
            self._working = False
            if not self._backlog:
                self._progress.wake()

    async def _poll_for_followers(self) -> None:
        while True:
            await self._followed.until(lambda: self._followers > 0)
            with _logged("Watching the homes"):
                if self._swept_epoch == self._catalog.index.epoch:
                    await self._look()
                else:
                    await self.sweep(again=False)
            await trio.sleep(POLL_SECONDS)


async def blocking(work: Callable[[], T]) -> T:
    """Run a query that belongs to no one session, in a thread."""
    return await trio.to_thread.run_sync(retrying, work)


@contextlib.contextmanager
def _logged(doing: str) -> Iterator[None]:
    try:
        yield
    except AfterwordError:
        pass  # The catalog has it as a problem, or it was logged where it arose.
    except OSError as error:
        logger.error("%s failed: %s", doing, error.strerror)
    except Exception as error:
        log_bug(logger, doing, error)
