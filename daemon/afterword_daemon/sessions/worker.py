"""A worker owns one session, and runs its jobs in order.

A worker never waits for a socket or for another worker, so a stuck client or a damaged session
holds up nobody else. Between jobs it runs these background tasks, each when it is due:

    flush    `flush_interval_ms` after an append; and again and again while BEHIND
    index    once writing pauses, or has got far ahead of the index
    settle   when the session keeps an old part of the write-ahead log from being dropped
    rest     some time after the last append, however many reads follow it
    retire   some time after the last job, with nothing left to do
"""

import contextlib
import logging
import math
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol, TypeVar

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.log.receipts import origin_of
from afterword_daemon.log.wal import Written
from afterword_daemon.log.writer import FileChanged
from afterword_daemon.sessions.appender import State
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_schemas.errors import AfterwordError, ShuttingDown
from afterword_schemas.sessions import Appended, AppendParams, NewEvent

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


class Pool(Protocol):
    """What a worker needs of `Workers`."""

    shared: Shared
    flush_seconds: float
    closing: bool
    progress: Wakeup

    def __len__(self) -> int: ...

    def wake_for_new_segment(self) -> None: ...


class Worker:
    def __init__(self, session: Session, pool: Pool) -> None:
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
        self.lingers = False
        """Whether to wait for more jobs before retiring. Background jobs alone do not set it."""
        self._next_seq = -1
        self._flush_at = self._used_at if self._appender.has_unflushed else math.inf

    @property
    def is_ahead_of_index(self) -> bool:
        """Return whether there may be acknowledged events that the catalog does not show yet."""
        if self._was_ahead_of_index is not None:
            return self._was_ahead_of_index
        return self._appender.has_unflushed or self._appender.unindexed_bytes > 0

    def append_now(self, requests: list[AppendParams]) -> list[Appended]:
        """Append on the caller's task if the worker is idle: all of the requests, or none.

        This saves two task switches per streamed token.
        """
        appender, appends, flush = self._appender, [], False
        events: list[NewEvent] = []
        for params in requests:
            if params.created_at is not None:
                return []
            appends.append((params.events, origin_of(params)))
            events += params.events
            flush = flush or bool(params.flush)
        if self._jobs or not self._is_waiting or not appender.is_ready_for(events):
            return []
        if flush and not (len(appends) == 1 and self._may_sync_on_loop()):
            return []
        try:
            if flush:
                return [appender.append(*appends[0], None, flush=True, history=False)]
            return appender.add(appends, events)
        except FileChanged:
            return []  # It was withdrawn, and may still fit after the other program's events.
        finally:
            self._note_use()

    async def append_directly(self, params: AppendParams) -> Appended | None:
        """Append without a thread if the log is open for writing, else return None. For jobs.

        Sessions that flush at the same time share one sync.
        """
        appender, events = self._appender, params.events
        if len(events) > _MAX_INLINE_EVENTS or not appender.is_ready_for(events):
            return None
        writer = appender.writer
        assert writer is not None
        own, (answer,) = writer.next_seq, appender.add([(events, origin_of(params))], events)
        if params.flush and (newest := writer.newest):
            await self._pool.shared.wal.wait_for_sync(newest)
            try:
                await self._write_frames(newest, own)
            except FileChanged:
                return None  # As in `append_now`.
            answer.durable_seq = writer.durable_seq
        return answer

    async def flush(self) -> int:
        """Flush from within a job, without a thread if possible, and return the next seq."""
        await self._flush_writer(takes_appends=False)
        writer = self._appender.writer
        if writer is not None and not writer.file_has_changed():
            return writer.durable_seq

        def flush(session: Session) -> int:
            session.flush()
            return session.require(session.update_index()).next_seq

        return await self.blocking(flush, writes=True)

    async def blocking(self, work: Callable[[Session], T], *, writes: bool = False) -> T:
        """Run blocking code on the session in a thread, from within a job.

        `writes` picks its lane.
        """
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
            due_at, task = self._next_task()
            if due_at <= trio.current_time() and task is not None:
                await self._guarded(task)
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

    def _next_task(self) -> tuple[float, Job | None]:
        """Return when the next background task is due, and the task. None means retiring."""
        appender, writer = self._appender, self._appender.writer
        if writer and writer.oldest and self._pool.shared.wal.is_overdue(writer.oldest):
            return -math.inf, Worker._settle
        if appender.unindexed_bytes > _MAX_UNINDEXED_BYTES:
            return -math.inf, _index
        if appender.has_unflushed:
            return self._flush_at, Worker._flush_on_timer
        if appender.unindexed_bytes:
            return self._appended_at + _INDEX_PAUSE_SECONDS, _index
        if writer is not None:
            return self._appended_at + _IDLE_SECONDS, _rest
        return math.inf if appender.loss else self._used_at + _IDLE_SECONDS * self.lingers, None

    def _may_sync_on_loop(self) -> bool:
        """Return whether a sync on the event loop would be quick and delay no other session."""
        is_alone = len(self._pool) == 1 and self._sleep is not None
        return is_alone and self._pool.shared.wal.can_sync_quickly()

    def _note_use(self) -> None:
        now = self._used_at = trio.current_time()
        writer = self._appender.writer
        if writer is not None and writer.next_seq != self._next_seq:
            self._next_seq, self._appended_at = writer.next_seq, now
        if not self._appender.has_unflushed:
            self._flush_at = math.inf
        elif self._flush_at == math.inf:
            self._flush_at = now + (self._pool.flush_seconds if writer else _RETRY_SECONDS)
        else:
            return
        if self._sleep is not None and (due_at := self._next_task()[0]) < self._sleep.deadline:
            self._sleep.deadline = due_at

    async def _flush_on_timer(self) -> None:
        self._flush_at = math.inf
        await self._flush_writer(takes_appends=True)
        if self._appender.state is State.BEHIND:
            await self.blocking(Session.flush_quietly, writes=True)

    async def _flush_writer(self, *, takes_appends: bool) -> None:
        """Flush the writer, if any. A failure leaves the session BEHIND."""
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
