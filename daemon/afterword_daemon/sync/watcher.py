"""Finds the conversations that other programs have changed, and schedules `sync_session` for them.

Changes come from the kernel where it reports them, and otherwise from a sweep of every folder.
Lists and searches call `refresh`, which waits for a little work. A large backlog goes on in the
background, the most recent conversations first. Without a request, the watcher only polls while a
client subscribes or a kept copy has to follow its original.
"""

import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.index.database import blocking
from afterword_daemon.index.sweep import Stale
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import SessionChange, Shared
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sync.feedback_import import PreparedImport
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas.errors import AfterwordError

T = TypeVar("T")
logger = logging.getLogger(__name__)

_SMALL_HOME = 2000
_SMALL_BACKLOG = 500
# `refresh` waits no longer than this much of the daemon's CPU time, however busy it is.
_WAIT_CPU_SECONDS = 1.0
# Sessions are synced one at a time, since two threads lose more to the GIL than they gain. Up to
# this many slow syncs may continue in the background.
_SLOW_AT_ONCE = 8
# How long first imports are collected for one commit. Ratings wait while it is written.
_BATCH_SECONDS = 0.25
# Intervals while a client subscribes: between polls, and between sweeps with and without a watch.
_POLL_SECONDS = 0.1
_WATCHED_SWEEP_SECONDS, _UNWATCHED_SWEEP_SECONDS = 30.0, 0.5
# Intervals for kept copies alone: between polls, and the longest before a retry.
_COPY_SECONDS, _LONGEST_RETRY_SECONDS = 1.0, 60.0


class Watcher:
    """Schedules `sync_session` for the sessions that have changed. `run` does that work."""

    def __init__(self, shared: Shared, workers: Workers, sync: Synchronizer) -> None:
        self._shared = shared
        self._sweeper = shared.sweeper
        self._workers = workers
        self._sync = sync
        self._polling = trio.Lock()
        self._backlog: dict[str, None] = {}
        self._running: set[str] = set()
        self._imports: list[PreparedImport] = []
        self._uncommitted: dict[str, list[set[str]]] = {}
        """The sessions whose imports are not committed yet, each with those who wait for it."""
        self._awaited: list[set[str]] = []
        self._progress = workers.progress
        self._sweeps_wanted = self._sweeps_done = 0
        self._followers = 0
        self._news = Wakeup()
        self._has_imports = Wakeup()

    @property
    def remaining(self) -> int:
        return len(self._backlog) + len(self._running) + len(self._uncommitted)

    async def run(self) -> None:
        with (
            self._sweeper.changes_found.listening(self._news.wake),
            self._sweeper.sweep_needed.listening(self._on_sweep_needed),
            self._shared.changes.listening(self._on_change),
            self._sync.copies_changed.listening(self._news.wake),
        ):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._process_backlog, nursery)
                nursery.start_soon(self._sweep_when_wanted)
                nursery.start_soon(self._poll_in_background)
                nursery.start_soon(self._retry_copies)
                nursery.start_soon(self._commit_imports)

    async def refresh(self) -> bool:
        """Sync changed files and recent appends. Return True if more remains to sync."""
        appended = dict.fromkeys(self._workers.ahead_of_index(), 0)
        swept = await self._poll()
        self.schedule(appended)
        is_small = self.remaining <= _SMALL_BACKLOG + len(appended)
        unfinished = await self._wait_for(
            {*self._backlog, *self._running, *self._uncommitted} if is_small else appended
        )
        return unfinished or not swept or not is_small

    async def update_copies(self) -> None:
        """Bring every kept copy up to date with its original."""
        for session_id in list(self._sync.kept_copies.followed):
            with _logged("Copying a rated conversation"):
                await self._workers.run(session_id, self._sync.sync_session, background=True)

    async def sweep(self) -> None:
        """Wait for a sweep of every folder that starts after this call."""
        wanted = self._want_sweep(again=True)
        await self._progress.until(lambda: self._sweeps_done >= wanted)

    async def finish(self, report: Callable[[int, int], None]) -> None:
        """Wait for the present backlog, reporting `(done, total)` on the way."""
        with self._awaiting({*self._backlog, *self._running, *self._uncommitted}) as awaited:
            total = len(awaited)
            while awaited:
                report(total - len(awaited), total)
                with trio.move_on_after(0.1):
                    await self._progress.until(lambda: not awaited)
        report(total, total)

    def schedule(self, stale: Stale) -> None:
        """Queue these sessions for syncing, ahead of those already queued."""
        for session_id in sorted(stale, key=stale.__getitem__):
            self._backlog.pop(session_id, None)
            self._backlog[session_id] = None
        self._progress.wake()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Keep polling for changes while the block runs, for a subscription."""
        self._followers += 1
        self._news.wake()
        try:
            yield
        finally:
            self._followers -= 1

    async def _wait_for(self, session_ids: Iterable[str]) -> bool:
        """Wait until these sessions are synced. Return True if it gave up on slow ones."""
        deadline = time.process_time() + _WAIT_CPU_SECONDS
        with self._awaiting(session_ids) as awaited:
            await self._progress.until(
                lambda: (
                    all(map(self._workers.is_slow, awaited))
                    or self._slow_count() >= _SLOW_AT_ONCE
                    or time.process_time() > deadline
                )
            )
            return bool(awaited)

    @contextlib.contextmanager
    def _awaiting(self, session_ids: Iterable[str]) -> Iterator[set[str]]:
        """Yield a set from which each session is removed once it has been synced."""
        awaited = set(session_ids)
        self._awaited.append(awaited)
        try:
            yield awaited
        finally:
            self._awaited = [each for each in self._awaited if each is not awaited]

    async def _poll(self) -> bool:
        """Queue what has changed. Return False if that needs a sweep of a large home first."""
        sweeper = self._sweeper
        if sweeper.has_swept and sweeper.watch.complete:
            if sweeper.seconds_to_next_sweep <= 0:
                self._want_sweep()
            async with self._polling:
                # The changes are gone from the kernel once read, so they must reach the backlog.
                with trio.CancelScope(shield=True):
                    self._queue_stale(await blocking(partial(self._stale, everything=False)))
        elif sweeper.has_swept and sweeper.seconds_to_next_sweep <= 0:
            await self.sweep()
        # Twice, since a sweep that is under way may have begun too early to count.
        for _ in range(2):
            if not sweeper.has_swept and not await self._sweep_while_small():
                return False
        return True

    async def _sweep_while_small(self) -> bool:
        """Wait for a sweep. Return False once the catalog shows that it will be too long."""
        wanted = self._want_sweep()
        while self._sweeps_done < wanted:
            if await blocking(self._shared.catalog.count) > _SMALL_HOME:
                return False
            with trio.move_on_after(_POLL_SECONDS):
                await self._progress.until(lambda: self._sweeps_done >= wanted)
        return True

    def _stale(self, *, everything: bool) -> Stale:
        stale = self._sweeper.everything() if everything else self._sweeper.changed()
        return dict.fromkeys(self._sync.attachments.stale_sessions(everything), 0) | stale

    def _queue_stale(self, stale: Stale) -> None:
        """Queue the stale sessions, and notify their subscribers at once."""
        self.schedule(stale)
        for session_id in stale:
            self._shared.changes.send(SessionChange("noticed", session_id, None))

    def _want_sweep(self, *, again: bool = False) -> int:
        if again or self._sweeps_wanted == self._sweeps_done:
            self._sweeps_wanted += 1
            self._progress.wake()
        return self._sweeps_wanted

    async def _sweep_when_wanted(self) -> None:
        while True:
            await self._progress.until(lambda: self._sweeps_wanted > self._sweeps_done)
            wanted = self._sweeps_wanted
            with _logged("A sweep of the homes"):
                self._queue_stale(await blocking(partial(self._stale, everything=True)))
            self._sweeps_done = wanted
            self._progress.wake()

    def _slow_count(self) -> int:
        return sum(map(self._workers.is_slow, self._running))

    def _on_sweep_needed(self, _: None) -> None:
        self._want_sweep()

    def _on_change(self, change: SessionChange) -> None:
        if change.kind == "unsynced":
            self.schedule({change.session_id: 0})

    def _next_to_start(self) -> str | None:
        slow = self._slow_count()
        if slow >= _SLOW_AT_ONCE or len(self._running) > slow:
            return None
        return next((each for each in reversed(self._backlog) if each not in self._running), None)

    async def _process_backlog(self, nursery: trio.Nursery) -> None:
        while True:
            await self._progress.until(lambda: self._next_to_start() is not None)
            await nursery.start(self._sync_in_order)

    async def _sync_in_order(self, task_status: trio.TaskStatus[None]) -> None:
        """Sync one session after another, until none is left or another task has taken over."""
        task_status.started()
        while (session_id := self._next_to_start()) is not None:
            del self._backlog[session_id]
            self._running.add(session_id)
            waiting, batch = list(self._awaited), list[PreparedImport]()
            with _logged("Indexing a log"):
                job = partial(self._sync_one, batch if self._backlog else None)
                await self._workers.run(session_id, job, background=True)
            self._running.remove(session_id)
            if batch:
                self._imports += batch
                self._uncommitted[session_id] = waiting
                self._has_imports.wake()
            else:
                self._finished(session_id, waiting)

    def _sync_one(self, batch: list[PreparedImport] | None, session: Session) -> None:
        """Sync a session. While more are waiting, they share their commits."""
        index = self._shared.catalog.index
        try:
            with index.grouping():
                session.flush_quietly()
                self._sync.sync_session(session, all_copies=True, batch=batch)
        finally:
            if not self._backlog:
                index.commit()

    async def _commit_imports(self) -> None:
        """Commit what the workers have prepared, while they go on to the next sessions."""
        while True:
            await self._has_imports.until(lambda: bool(self._imports))
            with trio.move_on_after(_BATCH_SECONDS):
                await self._has_imports.until(lambda: not self._backlog)
            batch, self._imports, sessions = self._imports, [], dict(self._uncommitted)
            with _logged("Importing feedback"):
                await in_thread(partial(self._sync.attachments.importer.commit, batch))
            for session_id, waiting in sessions.items():
                if self._uncommitted.get(session_id) is waiting:
                    del self._uncommitted[session_id]
                    self._finished(session_id, waiting)

    def _finished(self, session_id: str, waiting: list[set[str]]) -> None:
        # A caller that began to wait meanwhile may want a change that came after this sync.
        is_due_again = session_id in self._backlog or session_id in self._running
        for awaited in waiting if is_due_again else self._awaited:
            awaited.discard(session_id)
        self._progress.wake()
        self._has_imports.wake()

    async def _retry_copies(self) -> None:
        """Finish the copies that an earlier daemon left behind, and then retry each that fails."""
        failures, pause = self._sync.kept_copies.failures, _COPY_SECONDS
        await trio.sleep(pause)
        await self.update_copies()
        while True:
            if not failures:
                await self._news.until(lambda: bool(failures))
                pause = _COPY_SECONDS
            await trio.sleep(pause)
            self.schedule(dict.fromkeys(list(failures), 0))
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    async def _poll_in_background(self) -> None:
        watch, copies = self._sweeper.watch, self._sync.kept_copies
        while True:
            await self._news.until(lambda: bool(self._followers or copies.followed))
            # A new subscriber ends the pause.
            with trio.move_on_after(_COPY_SECONDS):
                await self._news.until(lambda: self._followers > 0)
            with _logged("Watching the homes"):
                await self._poll()
            await trio.sleep(_POLL_SECONDS)
            is_watched = watch.complete and self._sweeper.has_swept
            is_urgent = self._followers > 0 and not is_watched
            least = _UNWATCHED_SWEEP_SECONDS if is_urgent else _WATCHED_SWEEP_SECONDS
            with trio.move_on_after(max(least, self._sweeper.seconds_to_next_sweep)):
                async with trio.open_nursery() as nursery:
                    for wait in (watch.wait, self._news.wait):
                        nursery.start_soon(_end_after, wait, nursery.cancel_scope)


async def _end_after(wait: Callable[[], Awaitable[None]], scope: trio.CancelScope) -> None:
    await wait()
    scope.cancel()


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
