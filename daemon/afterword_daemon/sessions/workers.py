"""One worker for each session in use. It runs that session's jobs in order, and its timers.

A worker never waits for a socket or for another worker, so a stuck client or a damaged session
holds up nobody else. It retires when it has been idle for a while with nothing left to write.
"""

import logging
import math
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

import outcome
import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.sessions.session import Session, Shared
from afterword_schemas.errors import ShuttingDown
from afterword_schemas.sessions import Appended, AppendParams

T = TypeVar("T")
Job = Callable[["Worker"], Awaitable[None]]
logger = logging.getLogger(__name__)

# Also how long a lock is kept from DSH after the last append.
_IDLE_SECONDS = 2.0
# Indexing waits this long after a write, so that a burst of durable appends is indexed once.
_INDEX_SECONDS = 0.05
# While a host streams, indexing every flush would cost as much as writing it.
_INDEX_GAP_SECONDS = 0.5
_RETRY_SECONDS = 0.5
# Once a flush is this late, appends wait for it. That bounds what an overloaded daemon can lose.
_GATHER_SECONDS = 0.3
_MAX_JOBS = 256
_MAX_JOB_BYTES = 32 * 2**20
# Each holds up to three files open.
THREADS = 6


class Worker:
    def __init__(self, session: Session, pool: "Workers") -> None:
        self.session = session
        self._pool = pool
        self._jobs: deque[tuple[Job, int]] = deque()
        self._job_bytes = 0
        self._room = Wakeup()
        self._sleep: trio.CancelScope | None = None
        self._gather_until = -math.inf
        self._flush_at = self._index_at = math.inf
        self._indexed_at = -math.inf
        self._retire_at = trio.current_time() + _IDLE_SECONDS

    @property
    def is_idle(self) -> bool:
        """Whether the caller may use `session` itself until its next checkpoint.

        That spares a streamed token two task switches. Call `set_timers` afterwards.
        """
        is_free = self._sleep is not None or trio.current_time() < self._gather_until
        return is_free and not self._jobs

    async def blocking(self, work: Callable[[Session], T], *, writes: bool = False) -> T:
        """For jobs: run blocking code on the session, in a thread. `writes` picks its lane."""
        return await trio.to_thread.run_sync(self.session.perform, work, limiter=self._pool.threads)

    async def chore(self, work: Callable[[Session], None]) -> None:
        """`blocking` for a timer's work. While all threads are busy, appends gather in memory.

        If they had to wait instead, a crowded daemon would sink to one event for each sync.
        """
        self._gather_until = min(trio.current_time(), self._flush_at) + _GATHER_SECONDS
        async with self._pool.threads:
            self._gather_until = -math.inf
            await trio.to_thread.run_sync(self.session.perform, work)

    async def append(self, params: AppendParams) -> Appended:
        """For jobs: `session.append`."""
        flush = bool(params.flush)
        return await self.blocking(lambda session: session.append(params.events, flush=flush))

    def set_timers(self) -> None:
        now = trio.current_time()
        self._retire_at = now + _IDLE_SECONDS
        if not self.session.unwritten:
            self._flush_at = math.inf
        elif self._flush_at == math.inf:
            self._flush_at = now + self._pool.flush_seconds
            if self._sleep is not None:
                self._sleep.deadline = min(self._sleep.deadline, self._flush_at)
        if not self.session.unindexed:
            self._index_at = math.inf
        elif self._index_at == math.inf:
            self._index_at = max(now + _INDEX_SECONDS, self._indexed_at + _INDEX_GAP_SECONDS)

    def has_room(self) -> bool:
        return len(self._jobs) < _MAX_JOBS and self._job_bytes < _MAX_JOB_BYTES

    async def wait_for_room(self) -> None:
        await self._room.until(self.has_room)

    def enqueue(self, job: Job, size: int) -> None:
        self._jobs.append((job, size))
        self._job_bytes += size
        self.wake()

    def wake(self) -> None:
        if self._sleep is not None:
            self._sleep.cancel()

    async def run(self) -> None:
        while True:
            now = trio.current_time()
            keep = self.session.unwritten or self.session.has_loss_to_report
            if now >= self._flush_at:
                await self._guarded(_flush)
                retry = max(_RETRY_SECONDS, self._pool.flush_seconds)
                self._flush_at = trio.current_time() + retry if self.session.unwritten else math.inf
            elif now >= self._index_at:
                self._indexed_at = now
                await self._guarded(_index)
            elif self._jobs:
                job, size = self._jobs.popleft()
                self._job_bytes -= size
                self._room.wake()
                await self._guarded(job)
            elif self._pool.closing:
                if self.session.unwritten or self.session.unindexed:
                    await self._guarded(_write_out)
                if not self._jobs:
                    return
            elif now >= self._retire_at and not keep:
                return
            else:
                deadline = min(
                    self._flush_at, self._index_at, math.inf if keep else self._retire_at
                )
                with trio.move_on_at(deadline) as self._sleep:
                    await trio.sleep_forever()
                self._sleep = None

    async def _guarded(self, job: Job) -> None:
        try:
            await job(self)
        except Exception as error:
            log_bug(logger, "A session's job", error)
            self.session.unindexed = False
        self.set_timers()


class Workers:
    """`run_all` owns the workers. `close` lets each finish its queue and flush, which ends it."""

    def __init__(self, shared: Shared, flush_seconds: float) -> None:
        self._shared = shared
        self._workers: dict[str, Worker] = {}
        self._retired = Wakeup()
        self.flush_seconds = flush_seconds
        self.threads = trio.CapacityLimiter(THREADS)
        self.closing = False

    def __len__(self) -> int:
        return len(self._workers)

    async def run_all(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as self._nursery:
            task_status.started()
            await self._retired.until(lambda: self.closing)

    def get(self, session_id: str) -> Worker | None:
        return self._workers.get(session_id)

    def append_now(self, params: AppendParams) -> Appended | None:
        """`session.append` on the event loop, if it need not wait for anything. Else None."""
        worker = self._workers.get(params.session_id)
        if params.flush or worker is None or not worker.is_idle:
            return None
        if not worker.session.can_append_in_memory(params.events):
            return None
        appended = worker.session.append(params.events, flush=False)
        worker.set_timers()
        return appended

    async def submit(self, session_id: str, job: Job, size: int = 0) -> None:
        """Queue a job, waiting while the queue is full. It runs even if the caller goes away."""
        while True:
            if self.closing:
                raise ShuttingDown("The daemon is stopping. Connect again.")
            worker = self._workers.get(session_id)
            if worker is None:
                worker = self._workers[session_id] = Worker(Session(session_id, self._shared), self)
                self._nursery.start_soon(self._employ, worker)
            if worker.has_room():
                worker.enqueue(job, size)
                return
            await worker.wait_for_room()

    async def run(
        self, session_id: str, work: Callable[[Session], T], *, writes: bool = False
    ) -> T:
        """Run blocking code as a job of the session, and wait for it. Never call it from a job."""
        done = trio.Event()
        results: list[outcome.Outcome[T]] = []

        async def job(worker: Worker) -> None:
            results.append(await outcome.acapture(worker.blocking, work, writes=writes))
            done.set()

        await self.submit(session_id, job)
        await done.wait()
        return results.pop().unwrap()

    async def settle(self) -> None:
        """Write and index what has been appended so far, so that the catalog shows it."""
        async with trio.open_nursery() as nursery:
            for session_id, worker in self._workers.items():
                if worker.session.unwritten or worker.session.unindexed:
                    nursery.start_soon(self.run, session_id, _flush_and_index)

    async def close(self) -> None:
        self.closing = True
        self._retired.wake()
        for worker in self._workers.values():
            worker.wake()
        await self._retired.until(lambda: not self._workers)

    async def _employ(self, worker: Worker) -> None:
        try:
            await worker.run()
        finally:
            del self._workers[worker.session.id]
            worker.session.close()
            self._retired.wake()


def _flush_and_index(session: Session) -> None:
    session.flush_quietly()
    session.index_quietly()


async def _write_out(worker: Worker) -> None:
    await worker.blocking(_flush_and_index)


async def _flush(worker: Worker) -> None:
    await worker.chore(Session.flush_quietly)


async def _index(worker: Worker) -> None:
    await worker.chore(Session.index_quietly)
