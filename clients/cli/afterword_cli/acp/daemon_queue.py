"""The one thread that talks to the daemon, so that the conversation never waits for it.

Jobs run in the order given: a rating sees the answer before it, and a digest sees that rating.
"""

import contextlib
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from afterword import AfterwordError, Client
from afterword_common.escaping import harmless

T = TypeVar("T")
Job = Callable[[Client], T]

_FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS = 1.0, 60.0


class DaemonQueue:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._jobs: queue.SimpleQueue[tuple[Job[Any], Future[Any]]] = queue.SimpleQueue()
        self._to_retry: list[Job[None]] = []
        self._has_records = False
        self._busy_since: float | None = None
        self._warnings: set[str] = set()
        # An executor would be joined at exit, however long the daemon took.
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Job[T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def retry(self, job: Job[None]) -> None:
        """Run a job, and retry it with backoff until it succeeds."""

        def add_retry(_: Client) -> None:
            if job not in self._to_retry:
                self._to_retry.append(job)
            self._run_retries()

        self._has_records = True
        self.submit(add_retry)

    def ask(self, job: Job[T], seconds: float) -> T:
        """Run a job and return its result.

        Raises `TimeoutError` after `seconds`, or at once if an earlier job has already taken that
        long.

        A job that has not started by then is cancelled.
        """
        since = self._busy_since
        if since is not None and time.monotonic() - since > seconds:
            raise TimeoutError

        def in_turn(client: Client) -> T:
            self._run_retries()
            return job(client)

        future = self.submit(in_turn)
        try:
            return future.result(seconds)
        finally:
            future.cancel()

    def finish(self, seconds: float) -> None:
        """Retry the pending jobs once more, waiting up to `seconds`."""
        if not self._has_records:
            return
        with contextlib.suppress(TimeoutError):
            self.ask(lambda _: None, seconds)
            if not self._to_retry:
                return
        self.warn("The end of the conversation could not be recorded.")

    def warn(self, message: str) -> None:
        """Print a message to stderr, which editors keep in a log. Each is printed once."""
        if message not in self._warnings:
            self._warnings.add(message)
            print(f"afterword acp: {harmless(message)}", file=sys.stderr, flush=True)

    def _work(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                job, future = self._jobs.get(timeout=pause if self._to_retry else None)
            except queue.Empty:
                self._run_retries()
                pause = (
                    min(pause * 2, _LAST_PAUSE_SECONDS) if self._to_retry else _FIRST_PAUSE_SECONDS
                )
                continue
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(job))
                except Exception as error:
                    future.set_exception(error)

    def _run_retries(self) -> None:
        for job in list(self._to_retry):
            with contextlib.suppress(Exception):
                self._run(job)
                self._to_retry.remove(job)

    def _run(self, job: Job[T]) -> T:
        self._busy_since = time.monotonic()
        try:
            return job(self._client)
        except Exception as error:
            self.warn(str(error) if isinstance(error, AfterwordError) else repr(error))
            raise
        finally:
            self._busy_since = None
