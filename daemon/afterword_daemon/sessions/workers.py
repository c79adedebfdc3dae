"""One worker for each session in use, all in one nursery. No session ever has two owners."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import outcome
import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sessions.worker import Worker
from afterword_schemas.errors import ShuttingDown

T = TypeVar("T")


class Workers:
    """The pool of workers. `run_all` runs them until `close` has let each finish and settle."""

    def __init__(self, shared: Shared, flush_seconds: float) -> None:
        self.shared = shared
        self.flush_seconds = flush_seconds
        self.closing = False
        self.progress = Wakeup()
        """Woken when a worker has turned slow."""
        self.running: dict[str, Worker] = {}
        """By session id. Only this class changes it."""
        self._retired = Wakeup()
        self._segment_number = 0

    def __len__(self) -> int:
        return len(self.running)

    async def run_all(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as self._nursery:
            for session_id in list(self.shared.wal.left_over):
                self._worker_for(session_id)
            task_status.started()
            await self._retired.until(lambda: self.closing)

    def wake_for_new_segment(self) -> None:
        """Wake the workers once per new segment, since idle ones may still need the old segment."""
        if self._segment_number != self.shared.wal.segment_number:
            self._segment_number = self.shared.wal.segment_number
            for worker in self.running.values():
                worker.wake()

    def is_slow(self, session_id: str) -> bool:
        worker = self.running.get(session_id)
        return worker is not None and worker.is_slow

    def ahead_of_index(self) -> list[str]:
        """Return the sessions with acknowledged events that the catalog does not show yet."""
        return [each for each, worker in self.running.items() if worker.is_ahead_of_index]

    async def in_turn(
        self, session_id: str, job: Callable[[Worker], Awaitable[T]], *, background: bool = False
    ) -> T:
        """Queue a job and wait for it. Once queued, it runs even if the caller goes away.

        Never call it from a job.
        """
        done = trio.Event()
        results: list[outcome.Outcome[T]] = []

        async def captured(worker: Worker) -> None:
            results.append(await outcome.acapture(job, worker))
            done.set()

        while not self.closing:
            worker = self._worker_for(session_id)
            if worker.has_room():
                worker.lingers |= not background
                worker.enqueue(captured)
                await done.wait()
                return results.pop().unwrap()
            await worker.wait_for_room()
        raise ShuttingDown("The daemon is stopping. Connect again.")

    async def run(
        self,
        session_id: str,
        work: Callable[[Session], T],
        *,
        writes: bool = False,
        background: bool = False,
    ) -> T:
        """Queue blocking work in a session's worker, and wait for its result. See `in_turn`."""
        return await self.in_turn(
            session_id, lambda worker: worker.blocking(work, writes=writes), background=background
        )

    async def close(self) -> None:
        self.closing = True
        self._retired.wake()
        for worker in self.running.values():
            worker.wake()
        await self._retired.until(lambda: not self.running)

    def _worker_for(self, session_id: str) -> Worker:
        worker = self.running.get(session_id)
        if worker is None:
            worker = Worker(Session(session_id, self.shared), self)
            self.running[session_id] = worker
            self._nursery.start_soon(self._run_worker, worker)
        return worker

    async def _run_worker(self, worker: Worker) -> None:
        try:
            await worker.run()
        finally:
            del self.running[worker.session.id]
            worker.session.appender.close()
            self._retired.wake()
