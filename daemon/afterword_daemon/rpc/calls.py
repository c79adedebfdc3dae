"""The requests that a connection has admitted. Each is run and answered, in `ordering`'s order.

That holds even if the client leaves or the daemon begins to stop, except that a read is not made
for a client who is gone, and a stop cancels what is `interruptible`.
"""

from collections import deque
from collections.abc import Collection, Sequence
from typing import TypeVar

import trio
from msgspec import Struct

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.dispatch import Endpoint, error_response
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
# After answering this much without a wait, a few milliseconds, other clients get their turn.
_TURN_BYTES = 64 * 1024


class _Call(Struct):
    request: Request
    handler: Handler | None
    subjects: Collection[str]
    size: int
    reply: Reply
    slot: int
    page_bytes: int
    may_share: bool
    """It may go to `at_once` along with others."""
    needs: Sequence["_Call"] = ()
    is_done: bool = False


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
        self._ready: deque[_Call] = deque()
        self._listener: _Call | None = None
        self._interruptible: set[trio.CancelScope] = set()
        self.subscriptions = Subscriptions(outbox, endpoint.explain)
        self.in_flight = 0

    def has_room(self) -> bool:
        return self.in_flight < _MAX_IN_FLIGHT and self._page_bytes < _MAX_PAGE_BYTES_IN_FLIGHT

    def interrupt(self) -> None:
        self.subscriptions.close()
        for scope in self._interruptible:
            scope.cancel()

    def admit(self, request: Request, size: int, reply: Reply, slot: int) -> bool:
        """It starts at the next `run_ready`. True if nothing may follow until `is_listening`."""
        handler = self._endpoint.handlers.get(request.method)
        subjects = self._endpoint.subjects(request.params)
        page_bytes = handler.page_bytes if handler else 0
        may_share = handler is not None and handler.at_once is not None
        call = _Call(request, handler, subjects, size, reply, slot, page_bytes, may_share)
        if page_bytes and not subjects:
            # A listing shows what its client wrote before it, though it is in no subject's line.
            call.needs = [earlier for earlier in self._lines if not earlier.page_bytes]
        self.in_flight += 1
        self._page_bytes += page_bytes
        self._share.add(size)
        if self._lines.join(call):
            self._ready.append(call)
        if handler and handler.listens and not subjects:
            self._listener = call
        return self._listener is call

    def is_listening(self) -> bool:
        return self._listener is None or self._listener.is_done

    def run_ready(self) -> None:
        """Start the calls that wait for no other, and send what is answered by then."""
        turn_left = _TURN_BYTES
        while self._ready and turn_left > 0:
            call = self._ready.popleft()
            if answered := self._answer_together(call) or self._answer_alone(call):
                turn_left -= self._retire(answered)
            else:
                self.nursery.start_soon(self._run, call)
        if self._ready:
            self.nursery.start_soon(self._run_ready_later)
        self._outbox.send()

    async def _run_ready_later(self) -> None:
        self.run_ready()

    def _answer_together(self, first: _Call) -> list[_Call]:
        """Requests that were sent ahead cost far less in one piece than one by one."""
        if self.in_flight == 1 or not first.may_share or first.reply.size > _MAX_BATCH_REPLY_BYTES:
            return []
        calls, size = [first], first.size
        for call in self._lines.behind(first):
            size += call.size
            if call.handler is not first.handler or size > _TURN_BYTES:
                break
            calls.append(call)
        if len(calls) == 1:
            return []
        assert first.handler is not None
        requests = [call.request for call in calls]
        responses = self._endpoint.dispatcher.answer_at_once(requests, first.handler)
        for call, response in zip(calls, responses, strict=False):
            call.reply.add(call.slot, call.request.id, response)
        # Or a run with a bad request at its end would be tried again for each one before that.
        for call in calls[len(responses) :]:
            call.may_share = False
        return calls[: len(responses)]

    def _answer_alone(self, call: _Call) -> list[_Call]:
        request, handler, responses = call.request, call.handler, []
        if call.reply.size > _MAX_BATCH_REPLY_BYTES:
            message = "The batch's reply is full, so this request was not run. Send it again."
            refusal = errors.TooLarge(message, limit=_MAX_BATCH_REPLY_BYTES)
            responses = [error_response(request.id, refusal)]
        elif call.page_bytes and self._outbox.broken:
            responses = [b""]
        elif handler and handler.at_once and call.size <= _MAX_AT_ONCE_BYTES:
            responses = self._endpoint.dispatcher.answer_at_once([request], handler)
        if not responses:
            return []
        call.reply.add(call.slot, request.id, responses[0])
        return [call]

    async def _run(self, call: _Call) -> None:
        if call.needs:
            await self._changed.until(lambda: all(each.is_done for each in call.needs))
        caller = _Caller(self.subscriptions, self._outbox, self._changed, call.reply)
        if call.handler is not None and call.handler.interruptible:
            response = await self._answer_unless_stopped(call.request, caller)
        else:
            response = await self._endpoint.dispatcher.answer(call.request, caller)
        while caller.feeds:
            await self.nursery.start(self.subscriptions.run, *caller.feeds.pop())
        call.reply.add(call.slot, call.request.id, response)
        self._retire([call])
        self.run_ready()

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

    def _retire(self, calls: list[_Call]) -> int:
        """For the first of a line and any behind it. Returns the bytes of their requests."""
        size = 0
        for call in calls:
            call.is_done = True
            size += call.size
            self._page_bytes -= call.page_bytes
        self.in_flight -= len(calls)
        self._share.add(-size)
        self._ready += self._lines.leave(calls[0], len(calls) - 1)
        self._changed.wake()
        return size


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
