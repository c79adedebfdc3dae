"""The interface between this package and the methods' handlers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from afterword_schemas.base import Params
from afterword_schemas.errors import AfterwordError
from afterword_schemas.methods import Notification

R = TypeVar("R")

Feed = Callable[[str], Awaitable[None]]
"""Sends the notifications of the subscription whose id it is given, until it is cancelled."""


class Caller(Protocol):
    """What a handler may do with the connection that its request came on."""

    def notify(self, notification: Notification[R], params: R) -> None: ...

    async def wait_for_room(self) -> None:
        """Wait until the request's reply is out, and the client has read most of what it was sent.

        A feed calls this before it fetches news, and holds no old news meanwhile.
        """

    def subscribe(self, feed: Feed) -> str:
        """Return a subscription id. `feed` runs up to its first wait before the request is done."""

    def unsubscribe(self, subscription_id: str) -> None: ...


@dataclass(frozen=True)
class Handler:
    params: type[Params]
    run: Callable[[Caller, Any], Awaitable[Any]]
    at_once: Callable[[list[Any]], list[Any]] | None = None
    """Tried before `run`, on the event loop, for successive requests about one subject.

    It returns a result for each. If it returns none, or raises, it has done nothing.
    """
    page_bytes: int = 0
    """If it reads a page, the size of a full one."""
    interruptible: bool = False
    """A stop cancels it rather than waits for it."""
    listens: bool = False
    """It subscribes to what happens from now on, so the client's next request waits for it."""


Explain = Callable[[str, Exception], AfterwordError]
"""What to tell a client of an exception, given the name of what raised it."""
