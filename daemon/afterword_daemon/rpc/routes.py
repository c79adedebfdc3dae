"""How a method of the table is bound to the code that answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from afterword_daemon.sessions.session import Session
from afterword_schemas.base import Params
from afterword_schemas.methods import Method, Notification
from afterword_schemas.sessions import SessionParams

A = TypeVar("A")
P = TypeVar("P", bound=Params)
S = TypeVar("S", bound=SessionParams)
R = TypeVar("R")


class Caller(Protocol):
    """What a task may do with the connection that its request came on."""

    def notify(self, notification: Notification[R], params: R) -> None: ...

    async def wait_for_room(self) -> None:
        """Wait until the client has read most of what it was sent."""

    def subscribe(self, feed: Callable[[str], Awaitable[None]]) -> str:
        """Return a subscription id, and run `feed` with it once the reply has been sent."""

    def unsubscribe(self, subscription_id: str) -> None: ...


@dataclass(frozen=True)
class Route:
    """Either a job or a task."""

    method: Method[Any, Any]
    job: Callable[[Any, Session, Any], Any] | None = None
    task: Callable[[Any, Caller, Any], Awaitable[Any]] | None = None
    in_memory: Callable[[Session, Any], bool] | None = None
    pages: bool = False
    interruptible: bool = False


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
