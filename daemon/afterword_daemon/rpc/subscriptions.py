"""The subscriptions of one connection, each a task that feeds it notifications."""

from typing import TypeVar

import trio

from afterword_daemon.rpc.handlers import Explain, Feed
from afterword_daemon.rpc.outbox import Outbox
from afterword_schemas import codec, methods
from afterword_schemas.errors import TooLarge
from afterword_schemas.sessions import SubscriptionEnded

R = TypeVar("R")

MAX_SUBSCRIPTIONS = 1000


class Subscriptions:
    def __init__(self, outbox: Outbox, explain: Explain) -> None:
        self._outbox = outbox
        self._explain = explain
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

    async def run(
        self, subscription_id: str, feed: Feed, task_status: trio.TaskStatus[None]
    ) -> None:
        """Run a feed. The task that starts this resumes only after the feed's first wait."""
        task_status.started()
        scope = self._scopes.get(subscription_id)
        if scope is None or self._closed:
            return
        try:
            with scope:
                await feed(subscription_id)
        except Exception as error:
            reason = self._explain("A subscription", error).code
            self.notify(methods.SUBSCRIPTION_ENDED, SubscriptionEnded(subscription_id, reason))
        finally:
            self._scopes.pop(subscription_id, None)

    def notify(self, notification: methods.Notification[R], params: R) -> None:
        """Send a notification, unless its subscription has been cancelled."""
        subscription_id = getattr(params, "subscription_id", None)
        if subscription_id is None or subscription_id in self._scopes:
            message = {"jsonrpc": "2.0", "method": notification.name, "params": params}
            self._outbox.put(codec.encode_for_wire(message))
            self._outbox.send()

    def cancel(self, subscription_id: str) -> None:
        if scope := self._scopes.pop(subscription_id, None):
            scope.cancel()

    def close(self) -> None:
        self._closed = True
        for subscription_id in list(self._scopes):
            self.cancel(subscription_id)
