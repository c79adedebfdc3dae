"""The requests that a connection has admitted. Each is run and answered, in `ordering`'s order.

That holds even if the client leaves or the daemon begins to stop, except that a read is not made
for a client who is gone, and a stop cancels what is `interruptible`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.dispatch import error_response
from afterword_daemon.rpc.endpoint import Endpoint
from afterword_daemon.rpc.handlers import Feed, Handler
from afterword_daemon.rpc.memory import Share
from afterword_daemon.rpc.ordering import Lines
from afterword_daemon.rpc.outbox import Outbox
from afterword_daemon.rpc.replies import Reply
from afterword_daemon.rpc.requests import Request
from afterword_daemon.rpc.subscriptions import Subscriptions
from afterword_schemas import errors
from afterword_schemas.methods import Notification

R = TypeVar("R")

# Twice what our clients send ahead for one subject, so that one stuck subject leaves room.
_MAX_IN_FLIGHT = 512
_MAX_PAGE_BYTES_IN_FLIGHT = 32 * 2**20
_MAX_BATCH_REPLY_BYTES = 32 * 2**20
# Larger requests are never answered on the event loop.
_MAX_AT_ONCE_BYTES = 128 * 1024
# After this much work without a wait, one or two milliseconds, other clients get their turn.
_TURN_BYTES = 64 * 1024
_WORK_PER_REQUEST_BYTES = 1024


@dataclass(slots=True, eq=False)
class _Call:
    request: Request
    handler: Handler | None
    subjects: Collection[str]
    size: int
    reply: Reply
    slot: int
    is_done: bool = False

    @property
    def page_bytes(self) -> int:
        return self.handler.page_bytes if self.handler else 0


class Calls:
    """`changed` is woken whenever a call is done."""

    nursery: trio.Nursery
    """For the calls' tasks. The connection opens it before it admits anything."""

    def __init__(self, endpoint: Endpoint, outbox: Outbox, share: Share, changed: Wakeup) -> None:
        self._endpoint = endpoint
        self._outbox = outbox
        self._share = share
        self._changed = changed
        self._lines = Lines[_Call]()
        self._page_bytes = 0
        self._turn_left = _TURN_BYTES
        self._interruptible: set[trio.CancelScope] = set()
        self.subscriptions = Subscriptions(outbox, endpoint.explain)
        self.in_flight = 0

    def has_room(self) -> bool:
        return self.in_flight < _MAX_IN_FLIGHT and self._page_bytes < _MAX_PAGE_BYTES_IN_FLIGHT

    def begin_turn(self) -> None:
        self._turn_left = _TURN_BYTES

    def interrupt(self) -> None:
        self.subscriptions.close()
        for scope in self._interruptible:
            scope.cancel()

    async def admit(self, request: Request, size: int, reply: Reply, slot: int) -> None:
        """Returns when the next request may be admitted."""
        handler = self._endpoint.handlers.get(request.method)
        call = _Call(request, handler, self._endpoint.subjects(request.params), size, reply, slot)
        is_first = self._lines.are_empty(call.subjects)
        if not (is_first and self._answer_at_once(call)):
            self._count(call, 1)
            self._lines.join(call)
            if is_first:
                self.nursery.start_soon(self._run_from, call, self._needed_by(call))
            if handler and handler.listens and not call.subjects:
                self._outbox.send()
                await self._changed.until(lambda: call.is_done)

    def _needed_by(self, call: _Call) -> list[_Call]:
        """A listing shows what its client wrote before it, though it is in no subject's line."""
        if call.subjects or not call.page_bytes:
            return []
        return [earlier for earlier in self._lines if not earlier.page_bytes]

    async def _run_from(self, call: _Call, needed: list[_Call]) -> None:
        """Run a call, and then those that it held up.

        So requests that were sent ahead share a task, and return to `at_once` as soon as they can.
        """
        if needed:
            await self._changed.until(lambda: all(each.is_done for each in needed))
            needed.clear()
        await self._answer(call)
        while ready := self._retire(call):
            call = ready.pop()
            for other in ready:
                self.nursery.start_soon(self._run_from, other, [])
            if not self._answer_at_once(call):
                self._outbox.send()
                await self._answer(call)
            elif self.ends_turn(call.size):
                await trio.lowlevel.checkpoint()
        self._outbox.send()

    def _answer_at_once(self, call: _Call) -> bool:
        request, response = call.request, None
        if call.reply.size > _MAX_BATCH_REPLY_BYTES:
            message = "The batch's reply is full, so this request was not run. Send it again."
            refusal = errors.TooLarge(message, limit=_MAX_BATCH_REPLY_BYTES)
            response = error_response(request.id, refusal)
        elif self._outbox.broken and call.page_bytes:
            response = b""
        elif call.handler is not None and call.size <= _MAX_AT_ONCE_BYTES:
            response = self._endpoint.dispatcher.answer_at_once(request, call.handler)
        if response is not None:
            call.reply.add(call.slot, request.id, response)
        return response is not None

    async def _answer(self, call: _Call) -> None:
        caller = _Caller(self.subscriptions, self._outbox, self._changed, call.reply)
        if call.handler is not None and call.handler.interruptible:
            response = await self._answer_unless_stopped(call.request, caller)
        else:
            response = await self._endpoint.dispatcher.answer(call.request, caller)
        while caller.feeds:
            await self.nursery.start(self.subscriptions.run, *caller.feeds.pop())
        call.reply.add(call.slot, call.request.id, response)

    async def _answer_unless_stopped(self, request: Request, caller: "_Caller") -> bytes:
        if not self._endpoint.stopping:
            with trio.CancelScope() as scope:
                self._interruptible.add(scope)
                try:
                    return await self._endpoint.dispatcher.answer(request, caller)
                finally:
                    self._interruptible.remove(scope)
        refusal = errors.ShuttingDown("The daemon stopped before this was done. Send it again.")
        return error_response(request.id, refusal)

    def _retire(self, call: _Call) -> list[_Call]:
        call.is_done = True
        self._count(call, -1)
        self._changed.wake()
        return self._lines.leave(call)

    def _count(self, call: _Call, sign: int) -> None:
        self.in_flight += sign
        self._page_bytes += sign * call.page_bytes
        self._share.add(sign * call.size)

    def ends_turn(self, size: int) -> bool:
        self._turn_left -= size + _WORK_PER_REQUEST_BYTES
        if self._turn_left > 0:
            return False
        self.begin_turn()
        return True


class _Caller:
    """Implements `handlers.Caller` for one request."""

    def __init__(
        self, subscriptions: Subscriptions, outbox: Outbox, changed: Wakeup, reply: Reply
    ) -> None:
        self._subscriptions = subscriptions
        self._outbox = outbox
        self._changed = changed
        self._reply = reply
        self.feeds: list[tuple[str, Feed]] = []

    def notify(self, notification: Notification[R], params: R) -> None:
        self._subscriptions.notify(notification, params)

    async def wait_for_room(self) -> None:
        await self._changed.until(lambda: self._reply.is_sent and self._outbox.is_nearly_empty())

    def subscribe(self, feed: Feed) -> str:
        subscription_id = self._subscriptions.reserve()
        self.feeds.append((subscription_id, feed))
        return subscription_id

    def unsubscribe(self, subscription_id: str) -> None:
        self._subscriptions.cancel(subscription_id)
