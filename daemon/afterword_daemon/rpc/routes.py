"""How a method of the table is bound to the code that answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from afterword_daemon.sessions.session import Session
from afterword_schemas.methods import Method, Notification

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
