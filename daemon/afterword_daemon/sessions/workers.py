"""One worker for each session in use. It owns that session, and runs its jobs in order.

A worker never waits for a socket or for another worker, so a stuck client or a damaged session
holds up nobody else. Between jobs it does the session's chores, each when its time has come:

    flush    `flush_interval_ms` after an append; and again and again while STRANDED
    index    once writing pauses, or has got far ahead of the index
    settle   when the session keeps an old part of the write-ahead log from being dropped
    rest     some time after the last append, however many reads follow it
    retire   some time after the last job, with nothing left to do
"""

import contextlib
import logging
import math
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import outcome
import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.sessions.appender import State
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared, storage_failure
from afterword_daemon.store.receipts import origin_of
from afterword_daemon.store.wal import Written
from afterword_daemon.store.writer import FileChanged
from afterword_schemas.errors import AfterwordError, ShuttingDown
from afterword_schemas.sessions import Appended, AppendParams

T = TypeVar("T")
Job = Callable[["Worker"], Awaitable[None]]
logger = logging.getLogger(__name__)

_IDLE_SECONDS = 2.0
_INDEX_PAUSE_SECONDS = 0.25
# Bounds the indexing that a rating or a read of a busy session has to wait for.
_MAX_UNINDEXED_BYTES = 2**20
_RETRY_SECONDS = 0.5
# A job that has computed for this long is not waited for by lists and searches.
_SLOW_SECONDS = 0.25
# Larger appends are checked in a thread, so that other clients get their turn.
_MAX_INLINE_EVENTS = 1000
_MAX_INLINE_FRAME_BYTES = 2**20
# Their requests count against the connections' bound on memory.
_MAX_JOBS = 256


class Worker:
    def __init__(self, session: Session, pool: "Workers") -> None:
        self.session = session
        self.is_slow = False
        self._appender = session.appender
        self._pool = pool
        self._jobs: deque[Job] = deque()
        self._room = Wakeup()
        self._sleep: trio.CancelScope | None = None
        self._is_waiting = False
        """Asleep, or waiting for a sync that later appends do not disturb."""
        self._was_ahead_of_index: bool | None = None
        """While a thread has the session: how things stood when that began."""
        self._used_at = self._appended_at = trio.current_time()
        self._next_seq = -1
        self._flush_at = self._used_at if self._appender.has_unflushed else math.inf

    @property
    def is_ahead_of_index(self) -> bool:
        """Whether there may be answered events that the catalog does not show yet."""
        if self._was_ahead_of_index is not None:
            return self._was_ahead_of_index
        return self._appender.has_unflushed or self._appender.unindexed_bytes > 0

    def append_now(self, appends: list[AppendParams]) -> list[Appended]:
        """Lend the session to the caller's task, which spares a token two task switches."""
        if self._jobs or not self._is_waiting:
            return []
        answers = self._appender.add_together([(each.events, origin_of(each)) for each in appends])
        self._note_use()
        return answers

    async def append(self, params: AppendParams) -> Appended:
        """For jobs. Most appends need no thread of their own, even to be flushed."""
        appender, events, origin = self._appender, params.events, origin_of(params)
        if len(events) <= _MAX_INLINE_EVENTS and appender.is_ready_for(events):
            assert appender.writer is not None
            try:
                own, first = appender.writer.next_seq, appender.add(events, origin)
                if params.flush and (newest := appender.writer.newest):
                    await self._pool.shared.wal.wait_for_sync(newest)
                    await self._write_frames(newest, own)
                return appender.answer(first)
            except FileChanged:
                pass  # It was withdrawn, and may still fit after the other program's events.
            except OSError as error:
                raise storage_failure(error) from None
        flush = bool(params.flush)
        return await self.blocking(
            lambda session: session.append(events, flush=flush, origin=origin), writes=True
        )

    async def flush(self) -> int:
        """For jobs: `Session.flush`, which needs no thread of its own either. The next seq."""
        await self._flush_writer(takes_appends=False)
        writer = self._appender.writer
        if writer is not None and not writer.file_has_changed():
            return writer.durable_seq

        def flush(session: Session) -> int:
            session.flush()
            return session.open().next_seq

        return await self.blocking(flush, writes=True)

    async def blocking(self, work: Callable[[Session], T], *, writes: bool = False) -> T:
        """For jobs: run blocking code on the session, in a thread. `writes` picks its lane."""
        return await self._in_thread(partial(self.session.perform, work), writes=writes)

    def has_room(self) -> bool:
        return len(self._jobs) < _MAX_JOBS

    async def wait_for_room(self) -> None:
        await self._room.until(self.has_room)

    def enqueue(self, job: Job) -> None:
        self._jobs.append(job)
        self.wake()

    def wake(self) -> None:
        if self._sleep is not None:
            self._sleep.cancel()

    async def run(self) -> None:
        while True:
            due_at, chore = self._next_chore()
            if due_at <= trio.current_time() and chore is not None:
                await self._guarded(chore)
            elif self._jobs:
                await self._take_job()
            elif self._pool.closing:
                if self._appender.state is not State.IDLE or self._appender.unindexed_bytes:
                    await self._guarded(_write_out)
                if not self._jobs:
                    return
            elif due_at <= trio.current_time():
                return
            else:
                self._is_waiting = True
                with trio.move_on_at(due_at) as self._sleep:
                    await trio.sleep_forever()
                self._sleep, self._is_waiting = None, False

    async def _take_job(self) -> None:
        job = self._jobs.popleft()
        self._room.wake()
        await self._guarded(job)
        self._note_use()

    def _next_chore(self) -> tuple[float, Job | None]:
        """When it is due, and what it is. None is for retiring."""
        appender, writer = self._appender, self._appender.writer
        if writer and writer.oldest and self._pool.shared.wal.is_overdue(writer.oldest):
            return -math.inf, Worker._settle
        if appender.unindexed_bytes > _MAX_UNINDEXED_BYTES:
            return -math.inf, _index
        if appender.has_unflushed:
            return self._flush_at, Worker._flush_unasked
        if appender.unindexed_bytes:
            return self._appended_at + _INDEX_PAUSE_SECONDS, _index
        if writer is not None:
            return self._appended_at + _IDLE_SECONDS, _rest
        return math.inf if appender.loss else self._used_at + _IDLE_SECONDS, None

    def _note_use(self) -> None:
        now = self._used_at = trio.current_time()
        writer = self._appender.writer
        if writer is not None and writer.next_seq != self._next_seq:
            self._next_seq, self._appended_at = writer.next_seq, now
        if not self._appender.has_unflushed:
            self._flush_at = math.inf
        elif self._flush_at == math.inf:
            self._flush_at = now + (self._pool.flush_seconds if writer else _RETRY_SECONDS)
            if self._sleep is not None:
                self._sleep.deadline = min(self._sleep.deadline, self._flush_at)

    async def _flush_unasked(self) -> None:
        self._flush_at = math.inf
        await self._flush_writer(takes_appends=True)
        if self._appender.state is State.STRANDED:
            await self.blocking(Session.flush_quietly, writes=True)

    async def _flush_writer(self, *, takes_appends: bool) -> None:
        """A failure leaves the session STRANDED."""
        writer = self._appender.writer
        if writer is not None and (newest := writer.newest):
            self._is_waiting = takes_appends
            await self._pool.shared.wal.wait_for_sync(newest)
            self._is_waiting = False
            with contextlib.suppress(OSError):
                await self._write_frames(newest)

    async def _write_frames(self, through: Written, own: int | None = None) -> None:
        appender = self._appender
        assert appender.writer is not None
        if appender.writer.pending_bytes <= _MAX_INLINE_FRAME_BYTES:
            appender.write_frames(through, own)
        else:
            await self._in_thread(partial(appender.write_frames, through, own), writes=True)

    async def _in_thread(self, work: Callable[[], T], *, writes: bool) -> T:
        def on_turn(cpu_seconds: float) -> None:
            if self._pool.closing and not writes:
                raise ShuttingDown("The daemon stopped before this was done. Send it again.")
            if cpu_seconds > _SLOW_SECONDS and not self.is_slow:
                self.is_slow = True
                self._pool.progress.wake()

        self._was_ahead_of_index = self.is_ahead_of_index
        try:
            return await in_thread(work, writes=writes, on_turn=on_turn)
        finally:
            self.is_slow, self._was_ahead_of_index = False, None

    async def _settle(self) -> None:
        self._pool.wake_for_new_segment()
        await self.blocking(lambda session: session.appender.settle(), writes=True)

    async def _guarded(self, job: Job) -> None:
        try:
            await job(self)
        except Exception as error:
            if not isinstance(error, AfterwordError):
                log_bug(logger, "A session's job", error)
            # Whatever is still due must not be tried again without a pause.
            await trio.sleep(_RETRY_SECONDS)
        if not self._appender.has_unflushed:
            self._flush_at = math.inf
        elif self._flush_at == math.inf and self._appender.writer is None:
            self._flush_at = trio.current_time() + _RETRY_SECONDS


class Workers:
    """`run_all` owns the workers. `close` lets each finish its queue and settle, which ends it."""

    def __init__(self, shared: Shared, flush_seconds: float) -> None:
        self.shared = shared
        self.flush_seconds = flush_seconds
        self.closing = False
        self.progress = Wakeup()
        """Woken when a worker has turned slow."""
        self._workers: dict[str, Worker] = {}
        self._retired = Wakeup()
        self._lent: set[str] = set()
        """The sessions that `run_on_idle` has now."""
        self._lending, self._returned = threading.Lock(), Wakeup()
        self._segment_number = 0

    def __len__(self) -> int:
        return len(self._workers)

    async def run_all(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as self._nursery:
            for session_id in list(self.shared.wal.left_over):
                self._worker_for(session_id)
            task_status.started()
            await self._retired.until(lambda: self.closing)

    def append_now(self, appends: list[AppendParams]) -> list[Appended]:
        """Appends to one session, without a flush: all of them on the event loop, or none."""
        worker = self._workers.get(appends[0].session_id)
        try:
            return worker.append_now(appends) if worker else []
        except OSError as error:
            raise storage_failure(error) from None

    def wake_for_new_segment(self) -> None:
        """Those that sleep may be keeping the old one too."""
        if self._segment_number != self.shared.wal.segment_number:
            self._segment_number = self.shared.wal.segment_number
            for worker in self._workers.values():
                worker.wake()

    def is_slow(self, session_id: str) -> bool:
        worker = self._workers.get(session_id)
        return worker is not None and worker.is_slow

    def ahead_of_index(self) -> list[str]:
        """The sessions with answered events that the catalog does not show yet."""
        return [each for each, worker in self._workers.items() if worker.is_ahead_of_index]

    async def in_turn(self, session_id: str, job: Callable[[Worker], Awaitable[T]]) -> T:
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
                worker.enqueue(captured)
                await done.wait()
                return results.pop().unwrap()
            await worker.wait_for_room()
        raise ShuttingDown("The daemon is stopping. Connect again.")

    async def run(
        self, session_id: str, work: Callable[[Session], T], *, writes: bool = False
    ) -> T:
        """`in_turn`, for blocking code."""
        return await self.in_turn(session_id, lambda worker: worker.blocking(work, writes=writes))

    async def run_on_idle(self, session_ids: list[str], work: Callable[[Session], None]) -> int:
        """Run `work` on these in turn, in one thread, which spares each the cost of a worker.

        It stops at a session that has a worker, and says how many it did. A
        worker that is wanted meanwhile starts once its session is free. `work` must not append.
        """
        soon = trio.lowlevel.current_trio_token().run_sync_soon

        def run_some() -> int:
            for done, session_id in enumerate(session_ids):
                with self._lending:
                    if session_id in self._workers:
                        return done
                    self._lent.add(session_id)
                try:
                    session = Session(session_id, self.shared)
                    with contextlib.closing(session.appender):
                        work(session)
                finally:
                    self._lent.discard(session_id)
                    if session_id in self._workers:
                        soon(self._returned.wake)
            return len(session_ids)

        def grouped() -> int:
            with self.shared.catalog.index.grouping():
                return run_some()

        return await in_thread(grouped, on_turn=lambda _: self.progress.wake())

    async def close(self) -> None:
        self.closing = True
        self._retired.wake()
        for worker in self._workers.values():
            worker.wake()
        await self._retired.until(lambda: not self._workers)

    def _worker_for(self, session_id: str) -> Worker:
        worker = self._workers.get(session_id)
        if worker is None:
            worker = Worker(Session(session_id, self.shared), self)
            with self._lending:
                self._workers[session_id] = worker
            self._nursery.start_soon(self._employ, worker)
        return worker

    async def _employ(self, worker: Worker) -> None:
        try:
            await self._returned.until(lambda: worker.session.id not in self._lent)
            await worker.run()
        finally:
            del self._workers[worker.session.id]
            worker.session.appender.close()
            self._retired.wake()


async def _write_out(worker: Worker) -> None:
    def write_out(session: Session) -> None:
        session.flush_quietly()
        session.index_quietly()
        session.appender.rest()

    await worker.blocking(write_out, writes=True)


async def _rest(worker: Worker) -> None:
    await worker.blocking(lambda session: session.appender.rest(), writes=True)


async def _index(worker: Worker) -> None:
    await worker.blocking(Session.index_quietly)
