"""The writing side of one session, which is always in one of three states.

    state     the session's lock   the write-ahead log holds
    IDLE      free                 nothing that the session needs
    WRITING   held                 the appends since the log's last sync
    BEHIND    free                 appends that the log lacks, and no writer to add them

    IDLE     → WRITING    an append
    WRITING  → IDLE       `rest`, some time after the last append
    WRITING  → BEHIND     a write or a sync fails, or another program changes the log
    BEHIND   → IDLE       `recover`, which every flush, index update and append tries first

A session that a killed daemon was writing starts out BEHIND. Only the session's worker calls
these methods, one at a time. They block, unless they say otherwise.
"""

import contextlib
import enum
import logging
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from afterword_daemon.index.database import IndexLost
from afterword_daemon.index.log import Log
from afterword_daemon.log import creation, recovery
from afterword_daemon.log.receipts import Origin, Receipts
from afterword_daemon.log.wal import Entry, Written
from afterword_daemon.log.writer import FileChanged, Writer
from afterword_daemon.sessions import admission
from afterword_daemon.sessions.shared import SessionChange, Shared
from afterword_daemon.sources.dsh.logs import OwnLogs
from afterword_daemon.sources.dsh.reading import end_of_frames
from afterword_schemas import errors
from afterword_schemas.sessions import Appended, NewEvent

logger = logging.getLogger(__name__)

# Past this much text that is not in a frame, an append waits for the disk, which slows its sender.
_MAX_PENDING_BYTES = 2**20

NewAppend = tuple[Sequence[NewEvent], Origin | None]


class State(enum.Enum):
    IDLE = enum.auto()
    WRITING = enum.auto()
    BEHIND = enum.auto()


class _Unwritten(NamedTuple):
    entries: list[Entry]
    receipts: Receipts | None


class Appender:
    def __init__(self, session_id: str, shared: Shared) -> None:
        self._id = session_id
        self._shared = shared
        self._synced_logs = cast(OwnLogs, shared.catalog.own.source).durable
        self.writer: Writer | None = None
        left_over = shared.wal.left_over.pop(session_id, None)
        self._unwritten = _Unwritten(left_over, None) if left_over else None
        self._lock = -1
        self._has_slot = self._takes_direct_appends = False
        self.loss: errors.AfterwordError | None = None
        """Acknowledged events had to go to a side file. The next append or flush says so."""
        self.unindexed_bytes = 0

    @property
    def state(self) -> State:
        if self.writer is not None:
            return State.WRITING
        return State.IDLE if self._unwritten is None else State.BEHIND

    @property
    def has_unflushed(self) -> bool:
        return (
            self._unwritten is not None if self.writer is None else self.writer.newest is not None
        )

    def is_ready_for(self, events: Sequence[NewEvent]) -> bool:
        """Return whether `add` can take these events now. This does not block."""
        writer = self.writer
        return (
            writer is not None
            and self._has_slot
            and self._takes_direct_appends
            and writer.pending_bytes < _MAX_PENDING_BYTES
            and not admission.needs_log(events, writer.next_seq)
            and (writer.newest is not None or not writer.file_has_changed())
        )

    def add(
        self, appends: Sequence[NewAppend], events: Sequence[NewEvent], log: Log | None = None
    ) -> list[Appended]:
        """Store successive appends in one write, and answer each. Only reading `log` blocks.

        `events` are those of all the appends. Pass `log` unless `is_ready_for` has agreed to them.
        If one of several appends is a repeat, nothing is stored and nothing returned.
        """
        writer = self.writer
        assert writer is not None
        receipts: dict[Origin, int] = {}
        answers, seq, durable_seq = [], writer.next_seq, writer.durable_seq
        for each, origin in appends:
            if origin is not None:
                first = receipts.get(origin, writer.receipts.first_seq_of(origin, seq))
                if first is not None and len(appends) > 1:
                    return []
                if first is not None:
                    # Its first events may have been stored earlier, in which case the reply had
                    # their seq.
                    first = first if not each or each[0].seq is None else min(first, each[0].seq)
                    return [Appended(first, seq, durable_seq, writer.created_at)]
                if each:
                    receipts[origin] = seq
            answers.append(Appended(seq, seq + len(each), durable_seq, writer.created_at))
            seq += len(each)
        first, rows = admission.admit(events, writer.next_seq, log)
        if rows:
            writer.add(rows, first + len(events) - writer.next_seq, list(receipts.items()))
        if log is not None:
            answers[0].first_seq, answers[0].next_seq = first, writer.next_seq
        return answers

    def append(
        self,
        events: Sequence[NewEvent],
        origin: Origin | None,
        log: Log | None,
        *,
        flush: bool,
        history: bool,
    ) -> Appended:
        """Append after `start_writing(log)`, or with no `log` once `is_ready_for` has agreed.

        After `history`, the next append is not direct either, so that its consent is recorded.
        """
        assert self.writer is not None
        before = self.writer.next_seq
        try:
            (answer,) = self.add([(events, origin)], events, log)
            if events:
                self._takes_direct_appends = not history
            # Without a slot the lock goes at once, and so all must be in the log by then.
            if flush or not self._has_slot:
                answer.durable_seq = self.write_frames(own=before)
            return answer
        finally:
            if not self._has_slot:
                self.rest()

    def write_frames(self, through: Written | None = None, own: int | None = None) -> int:
        """Sync the appends up to `through`, or all, write their frames, and return the durable seq.

        If the sync has been waited for, it blocks only to clean up a failure. An append from seq
        `own` is the caller's, and is withdrawn unless it gets into the log.
        """
        with self._guarding_writer(own) as writer:
            writer.flush(through)
        return writer.durable_seq

    def flush(self) -> None:
        """Make every acknowledged event durable in the log, or raise."""
        if self.writer is not None and self.writer.newest is not None:
            with contextlib.suppress(OSError):
                self.write_frames()
        self.recover()

    def report_loss(self) -> None:
        loss, self.loss = self.loss, None
        if loss is not None:
            raise loss

    def settle(self) -> None:
        """Let the write-ahead log drop this session's part. After a failure it is BEHIND."""
        if self.writer is not None:
            with contextlib.suppress(OSError), self._guarding_writer() as writer:
                writer.settle()

    def rest(self) -> None:
        """Settle, and release the lock so that other programs can write to the log."""
        self.settle()
        self._unlock()

    def recover(self) -> None:
        """Replay what the log lacks. Raises `OSError` or `SessionLocked` if it stays BEHIND."""
        if self._unwritten is None:
            return
        shared = self._shared
        lost_from = recovery.replay(shared.wal, shared.catalog.own.path, *self._unwritten)
        self._unwritten = None
        shared.wal.release(self._id)
        self._note_written(1)
        if lost_from is not None:
            logger.error(
                "Some acknowledged events no longer fitted their log, and went to a side file"
            )
            shared.left_unwritten = True
            self.loss = errors.StorageFailed(
                f"The events of session {self._id!r} from seq {lost_from} on no longer fit its "
                "log, after a power cut or another program's change. They were saved in a file "
                "that `afterword doctor` names. Read the log before appending again."
            )

    @contextlib.contextmanager
    def abandoning(self, folder: str | None) -> Iterator[None]:
        """Hold the lock of a session that the block deletes, and then drop what is unwritten.

        The caller must `erase` the session from the write-ahead log.
        """
        with contextlib.ExitStack() as held:
            if folder is not None and self.writer is None:
                held.callback(os.close, creation.take_lock(folder))
            yield
        self._unlock()
        self._unwritten = self.loss = None

    def close(self) -> None:
        """Release the lock without blocking. Unsettled appends stay in the write-ahead log."""
        self._shared.left_unwritten |= self.has_unflushed
        self._unlock()

    def write_pending(self) -> None:
        """Write every acknowledged event to the log, or raise. Call it before `start_writing`."""
        if self.writer is not None and self.writer.file_has_changed():
            self.rest()
        self.flush()
        self.report_loss()

    def start_writing(self, log: Log) -> None:
        """Enter the state WRITING at the end of `log`, which must be up to date."""
        if not log.writable:
            why = "in an attached home" if log.record.root.rank else "not a zstd log in format v0"
            raise errors.SessionReadOnly(
                f"Session {self._id!r} is {why}, so it can be read and rated but not appended to."
            )
        log.check_intact()
        if self.writer is None:
            lock = creation.take_lock(log.record.folder)
            try:
                # DSH may have written a newer generation before we had the lock.
                if log.record.root.source.stamp(log.record.address) != log.state.stamp:
                    raise IndexLost
                assert log.state.checkpoint is not None
                end = log.state.stamp, end_of_frames(log.state.checkpoint), log.next_seq
                self.writer = Writer(self._shared.wal, log.record.address, log.header, *end)
                self._lock = lock
            except BaseException:
                os.close(lock)
                raise
            self._synced_logs.add(self.writer.path)
        self._has_slot = self._has_slot or self._shared.lock_slots.acquire(blocking=False)

    @contextlib.contextmanager
    def _guarding_writer(self, own: int | None = None) -> Iterator[Writer]:
        """Yield the writer. If the block raises `OSError`, drop the writer and become BEHIND."""
        writer = self.writer
        assert writer is not None
        durable_seq, pending_bytes = writer.durable_seq, writer.pending_bytes
        try:
            yield writer
        except OSError as error:
            if not isinstance(error, FileChanged):
                logger.error("A log could not be written: %s", error.strerror or error)
            if own is not None:
                writer.withdraw(own)
            self._unwritten = _Unwritten(writer.unsettled(error), writer.receipts)
            self._unlock()
            raise
        finally:
            if writer.durable_seq > durable_seq:
                self._note_written(pending_bytes - writer.pending_bytes)

    def _note_written(self, size: int) -> None:
        self.unindexed_bytes += size
        self._shared.changes.send(SessionChange("written", self._id, None))

    def _unlock(self) -> None:
        if self.writer is not None:
            self._synced_logs.discard(self.writer.path)
            os.close(self._lock)
        if self._has_slot:
            self._shared.lock_slots.release()
        self.writer = None
        self._has_slot = self._takes_direct_appends = False
