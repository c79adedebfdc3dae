"""Binds each method of the table to its handler, and to a session's worker.

On one connection, a request waits for the earlier ones that name the same session.
"""

import logging
import sqlite3
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.rpc.handlers import Caller as Caller
from afterword_daemon.rpc.handlers import Handler
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import storage_failure
from afterword_daemon.sessions.worker import Worker
from afterword_daemon.sessions.workers import Workers
from afterword_schemas import errors, methods
from afterword_schemas.base import Params
from afterword_schemas.methods import Method
from afterword_schemas.sessions import SessionParams

logger = logging.getLogger(__name__)


class HasWorkers(Protocol):
    workers: Workers


A = TypeVar("A", bound=HasWorkers)
P = TypeVar("P", bound=Params)
S = TypeVar("S", bound=SessionParams)
R = TypeVar("R")

# These subscribe from the present moment, so a client's later request must not overtake them.
_LISTENING = (methods.SESSION_WATCH, methods.FEEDBACK_SUBSCRIBE, methods.LESSON_SUBSCRIBE)


@dataclass(frozen=True)
class Route(Generic[A]):
    method: Method[Any, Any]
    run: Callable[[A, Caller, Any], Awaitable[Any]]
    at_once: Callable[[A, list[Any]], list[Any]] | None = None
    pages: bool = False
    interruptible: bool = False

    def handler_for(self, app: A) -> Handler:
        return Handler(
            self.method.params,
            partial(self.run, app),
            at_once=self.at_once and partial(self.at_once, app),
            page_bytes=PAGE_BYTES * self.pages,
            interruptible=self.interruptible,
            listens=self.method in _LISTENING,
        )


@dataclass
class Routes(Generic[A]):
    """A group of handlers. Each gets the application, an `A`, as its first argument.

    `pages` marks a read whose reply can be a full page, so that few of them run at once.
    """

    all: list[Route[A]] = field(default_factory=list)

    def job(
        self, method: Method[S, R], *, pages: bool = False, writes: bool = False
    ) -> Callable[[Callable[[A, Session, S], R]], None]:
        """Register a blocking handler, run in the worker's thread. `writes` picks its lane."""

        def bind(job: Callable[[A, Session, S], R]) -> None:
            async def run(app: A, caller: Caller, params: S) -> R:
                return await app.workers.run(
                    params.session_id, lambda session: job(app, session, params), writes=writes
                )

            self.all.append(Route(method, run, pages=pages))

        return bind

    def queued(
        self, method: Method[S, R], *, at_once: Callable[[A, list[S]], list[R]] | None = None
    ) -> Callable[[Callable[[A, Worker, S], Awaitable[R]]], None]:
        """Register an async handler that the worker runs in order, unless `at_once` can answer."""

        def bind(job: Callable[[A, Worker, S], Awaitable[R]]) -> None:
            async def run(app: A, caller: Caller, params: S) -> R:
                return await app.workers.in_turn(
                    params.session_id, lambda worker: job(app, worker, params)
                )

            self.all.append(Route(method, run, at_once))

        return bind

    def task(
        self, method: Method[P, R], *, pages: bool = False, interruptible: bool = False
    ) -> Callable[[Callable[[A, Caller, P], Awaitable[R]]], None]:
        """Register an async handler with its own task.

        A stop waits for it unless `interruptible`.
        """
        return lambda task: self.all.append(Route(method, task, None, pages, interruptible))


def sessions_named(params: Any) -> Collection[str]:
    """Return the session ids in a request's raw params."""
    if type(params) is not dict:
        return ()
    first, second = params.get("sessionId"), params.get("newSessionId")
    named = (first,) if type(first) is str else ()
    return (*named, second) if type(second) is str and second != first else named


def as_protocol_error(doing: str, error: Exception) -> errors.AfterwordError:
    """Convert any exception to a protocol error. An unexpected one is logged as a bug."""
    if isinstance(error, ExceptionGroup):
        return as_protocol_error(doing, error.exceptions[0])
    if isinstance(error, errors.AfterwordError):
        return error
    if isinstance(error, OSError | sqlite3.Error):
        return storage_failure(error)
    log_bug(logger, doing, error)
    return errors.InternalError(f"{doing} failed because of a bug. The daemon's log says where.")
