"""How a method of the table is bound to the code that answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from afterword_daemon.rpc.routes import Caller as Caller
from afterword_daemon.rpc.routes import Route
from afterword_daemon.sessions.session import Session
from afterword_schemas.base import Params
from afterword_schemas.methods import Method
from afterword_schemas.sessions import SessionParams

A = TypeVar("A")
P = TypeVar("P", bound=Params)
S = TypeVar("S", bound=SessionParams)
R = TypeVar("R")


@dataclass
class Routes(Generic[A]):
    """A group of handlers. Each gets the application, an `A`, as its first argument.

    `pages` marks a method whose reply can be a full page, so that few of them run at once.
    """

    all: list[Route] = field(default_factory=list)

    def job(
        self,
        method: Method[S, R],
        *,
        pages: bool = False,
        writes: bool = False,
        in_memory: Callable[[Session, S], bool] | None = None,
    ) -> Callable[[Callable[[A, Session, S], R]], None]:
        """Blocking code that the session's worker runs in a thread.

        When `in_memory` says that it will not block, it runs on the event loop instead.
        """
        return lambda job: self.all.append(Route(method, job, None, in_memory, pages))

    def task(
        self, method: Method[P, R], *, pages: bool = False, interruptible: bool = False
    ) -> Callable[[Callable[[A, Caller, P], Awaitable[R]]], None]:
        """Async code in a task of its own. A stop waits for it, unless it is `interruptible`.

        Later requests of the connection that name the same session wait until it is done.
        """
        return lambda task: self.all.append(Route(method, None, task, None, pages, interruptible))
