"""Sends what consent allows, one batch at a time, with the logs as the outbox.

It holds no events between attempts. Each one reads its batch afresh, so an outage costs no
memory, and a session that was deleted meanwhile is not sent.
"""

import logging
import random
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial

import trio

from afterword_common.masking import Masker
from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.config import SharingConfig
from afterword_daemon.feedback.consent import Consent, Share
from afterword_daemon.index.database import blocking
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import SessionChange, Shared
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sharing import records
from afterword_daemon.sharing.collector import Collector, encode_request
from afterword_daemon.sharing.verdicts import Verdict
from afterword_schemas import errors

logger = logging.getLogger(__name__)

_GATHER_SECONDS = 0.2
_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 60.0
_LONGEST_RETRY_AFTER_SECONDS = 3600.0


class Uploader:
    """Uploads batches. `run` may be cancelled at any point: a cursor moves only after a reply."""

    def __init__(
        self,
        config: SharingConfig,
        consent: Consent,
        shared: Shared,
        workers: Workers,
        user_id: str,
    ) -> None:
        self._collector = Collector(config)
        self._masker = Masker(config.redact)
        self._consent = consent
        self._shared = shared
        self._workers = workers
        self._resource = records.resource_of(user_id)
        self._waiting: dict[str, None] = {}
        self._wanted = Wakeup()
        self._failures = 0
        self._room = records.BATCH_BYTES
        """Halved whenever the collector finds a batch too large, until the next start."""
        self.last_error: tuple[str, int] | None = None

    def backlog(self) -> dict[str, int]:
        """Return the number of indexed, unsent events in each session that may have any. Blocks."""
        counts: dict[str, int] = {}
        for session_id, cursor, until in self._consent.maybe_unsent():
            if until is None and (record := self._shared.catalog.listed(session_id)):
                state = record.state
                if state.caught_up and state.stamp == record.root.source.stamp(record.address):
                    until = state.next_seq
            if until is None or cursor < until:
                counts[session_id] = counts.get(session_id, 0) + (until or cursor) - cursor
        return counts

    async def run(self) -> None:
        with (
            self._shared.changes.listening(self._on_change),
            self._consent.released.listening(self._want),
        ):
            async with aclosing(self._collector):
                await self._persist(self._recover)
                while True:
                    await self._persist(partial(self._send_batch, await self._next_session()))

    async def _persist(self, step: Callable[[], Awaitable[None]]) -> None:
        """Run a step, and retry with backoff after storage errors."""
        while True:
            try:
                return await step()
            except (errors.LogCorrupt, errors.FormatUnsupported):
                return self._note("A log that waits to be shared cannot be read.")
            except (OSError, sqlite3.Error, errors.AfterwordError):
                self._note("A batch could not be read, or its delivery could not be recorded.")
            except Exception as error:
                log_bug(logger, "Sharing", error)
                return self._note("A session was left unsent because of a bug. See the log.")
            await self._back_off(0)

    async def _recover(self) -> None:
        backlog = await blocking(self.backlog)
        self._waiting |= dict.fromkeys(backlog)

    async def _send_batch(self, session_id: str) -> None:
        found = await self._workers.run(session_id, self._next_batch)
        if found is None:
            return
        share, batch = found
        verdict = Verdict()
        if batch.events:
            request = await trio.to_thread.run_sync(self._encode, batch, abandon_on_cancel=True)
            verdict = await self._collector.send(request, len(batch.events))
        if verdict.problem is not None:
            self._note(verdict.problem)
        if verdict.retry:
            await self._back_off(verdict.wait_seconds)
        elif verdict.split:
            self._room = min(self._room, sum(map(len, batch.events))) // 2
        else:
            sent = share, batch.cursor, batch.step, verdict.refused
            await trio.to_thread.run_sync(self._consent.advance, *sent)
            self._failures = 0
        self._want(session_id)

    def _encode(self, batch: records.Batch) -> bytes:
        return encode_request(self._resource, records.records_of(batch, self._masker))

    async def _next_session(self) -> str:
        if not self._waiting:
            await self._wanted.until(lambda: bool(self._waiting))
            await trio.sleep(_GATHER_SECONDS)
        session_id = next(iter(self._waiting))
        del self._waiting[session_id]
        return session_id

    def _next_batch(self, session: Session) -> tuple[Share, records.Batch] | None:
        log = session.update_index()
        if log is None or not (unsent := self._consent.unsent(log)):
            return None
        share = unsent[0]
        return share, records.read_batch(log, share, self._room)

    def _on_change(self, change: SessionChange) -> None:
        if change.kind == "written" and self._consent.mode == "full":
            self._want(change.session_id)

    def _want(self, session_id: str) -> None:
        self._waiting[session_id] = None
        self._wanted.wake()

    def _note(self, problem: str) -> None:
        if self.last_error is None or self.last_error[0] != problem:
            logger.warning("Sharing: %s", problem)
        self.last_error = (problem, now_ms())

    async def _back_off(self, at_least: float) -> None:
        ceiling = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 20), _LONGEST_RETRY_SECONDS)
        self._failures += 1
        asked = min(at_least, _LONGEST_RETRY_AFTER_SECONDS)
        await trio.sleep(max(asked, random.uniform(ceiling / 2, ceiling)))
