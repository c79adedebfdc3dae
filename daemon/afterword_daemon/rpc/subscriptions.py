"""The subscriptions of one connection, each a task that feeds it notifications."""

from collections.abc import Awaitable, Callable

import trio

from afterword_daemon.rpc.dispatch import as_protocol_error
from afterword_schemas.errors import TooLarge

Feed = Callable[[str], Awaitable[None]]

MAX_SUBSCRIPTIONS = 1000


class Subscriptions:
    """`on_fault` gets the id of a subscription that failed, and the error's word."""

    def __init__(self, on_fault: Callable[[str, str], None]) -> None:
        self._on_fault = on_fault
        self._scopes: dict[str, trio.CancelScope] = {}
        self._made = 0
        self._closed = False

    def reserve(self) -> str:
        if len(self._scopes) >= MAX_SUBSCRIPTIONS:
            message = f"A connection may hold {MAX_SUBSCRIPTIONS} subscriptions. Cancel some."
            raise TooLarge(message, limit=MAX_SUBSCRIPTIONS)
        self._made += 1
        subscription_id = f"sub-{self._made}"
        self._scopes[subscription_id] = trio.CancelScope()
        return subscription_id

    async def run(self, subscription_id: str, feed: Feed) -> None:
        scope = self._scopes.get(subscription_id)
        if scope is None or self._closed:
            return
        try:
            with scope:
                await feed(subscription_id)
        except Exception as error:
            self._on_fault(subscription_id, as_protocol_error("A subscription", error).code)
        finally:
            self._scopes.pop(subscription_id, None)

    def is_live(self, subscription_id: str) -> bool:
        return subscription_id in self._scopes

    def cancel(self, subscription_id: str) -> None:
        if scope := self._scopes.pop(subscription_id, None):
            scope.cancel()

    def close(self) -> None:
        self._closed = True
        for subscription_id in list(self._scopes):
            self.cancel(subscription_id)
