"""Runs and answers the requests that a connection has accepted, in `ordering`'s order.

That holds even if the client leaves or the daemon begins to stop, except that reads for a client
who is gone are skipped, and a stop cancels what is `interruptible`.
"""

import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import TypeVar

import trio
from msgspec import Struct

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.dispatch import Endpoint, error_response
from afterword_daemon.rpc.handlers import Feed, Handler
from afterword_daemon.rpc.memory import Share
from afterword_daemon.rpc.ordering import SubjectQueues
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
_MAX_RUN_BYTES = 64 * 1024
# After answering for this long without a wait, other clients get their turn.
_TURN_SECONDS = 0.005


class _Call(Struct):
    """One request, or a run of successive ones that `Handler.at_once` may answer together."""

    requests: list[Request]
    handler: Handler | None
    subjects: Collection[str]
    size: int
    reply: Reply
    may_group: bool
    needs: Sequence["_Call"] = ()
    is_done: bool = False


class Calls:
    """One connection's requests in flight. `changed` is woken whenever a call is done."""

    nursery: trio.Nursery
    """For the calls' tasks. The connection opens it before it admits anything."""

    def __init__(self, endpoint: Endpoint, outbox: Outbox, share: Share, changed: Wakeup) -> None:
        self._endpoint = endpoint
        self._outbox = outbox
        self._share = share
        self._changed = changed
        self._queues = SubjectQueues[_Call]()
        self._page_bytes = 0
        self._ready: deque[_Call] = deque()
        self._open_run: _Call | None = None
        """The latest call, while more requests may join it."""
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

    def admit(self, request: Request, size: int, reply: Reply) -> bool:
        """Queue a request for `run_ready`. Return True if the next must await `is_listening`."""
        handler = self._endpoint.handlers.get(request.method)
        subjects = self._endpoint.subjects(request.params)
        self.in_flight += 1
        self._share.take(size)
        run = self._open_run
        if (
            run is not None
            and run.handler is handler
            and run.subjects == subjects
            and run.reply is reply
            and run.size + size <= _MAX_RUN_BYTES
        ):
            run.requests.append(request)
            run.size += size
            return False
        is_quick = handler is not None and handler.at_once is not None
        call = _Call([request], handler, subjects, size, reply, is_quick)
        self._open_run = call if is_quick else None
        if self._queues.join(call):
            self._ready.append(call)
        if handler is None or is_quick:
            return False
        self._page_bytes += handler.page_bytes
        if handler.page_bytes and not subjects:
            # A listing must show its client's earlier writes, though it is in no subject's queue.
            call.needs = [earlier for earlier in self._queues if not _page_bytes_of(earlier)]
        if handler.listens and not subjects:
            self._listener = call
        return self._listener is call

    def is_listening(self) -> bool:
        return self._listener is None or self._listener.is_done

    def run_ready(self) -> None:
        """Start the calls that wait for no other, and send what is answered by then."""
        self._open_run, turn_ends = None, time.perf_counter() + _TURN_SECONDS
        while self._ready:
            call = self._ready.popleft()
            if not self._try_at_once(call):
                self.nursery.start_soon(self._run, call)
            elif call.requests:
                self._ready.appendleft(call)
            else:
                self._retire(call)
            if self._ready and time.perf_counter() > turn_ends:
                self.nursery.start_soon(self._run_ready_later)
                break
        self._outbox.send()

    async def _run_ready_later(self) -> None:
        self.run_ready()

    def _try_at_once(self, call: _Call) -> bool:
        """Try to answer the call's first requests. Return False if the first needs a task."""
        handler, requests = call.handler, call.requests if call.may_group else call.requests[:1]
        if call.reply.size > _MAX_BATCH_REPLY_BYTES:
            message = "The batch's reply is full, so this request was not run. Send it again."
            refusal = errors.TooLarge(message, limit=_MAX_BATCH_REPLY_BYTES)
            responses = [error_response(request.id, refusal) for request in requests]
        elif handler is not None and handler.at_once and call.size <= _MAX_AT_ONCE_BYTES:
            responses = self._endpoint.dispatcher.answer_at_once(requests, handler)
        else:
            responses = [b""] if self._outbox.broken and _page_bytes_of(call) else []
        if responses:
            self._respond(call, responses)
            return True
        # From now on one by one, or a run with a bad request would be tried whole again and again.
        call.may_group = False
        return len(requests) > 1

    async def _run(self, call: _Call) -> None:
        """Answer the call's first request. Any others get another try without a task."""
        if call.needs:
            await self._changed.until(lambda: all(each.is_done for each in call.needs))
            call.needs = ()
        request, caller = call.requests[0], _Caller(self.subscriptions, self._outbox, self._changed)
        if call.handler is not None and call.handler.interruptible:
            response = await self._answer_unless_stopped(request, caller)
        else:
            response = await self._endpoint.dispatcher.answer(request, caller)
        while caller.feeds:
            await self.nursery.start(self.subscriptions.run, *caller.feeds.pop())
        self._respond(call, [response])
        caller.reply = call.reply
        if call.requests:
            self._ready.append(call)
        else:
            self._retire(call)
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

    def _respond(self, call: _Call, responses: list[bytes]) -> None:
        """Send the responses to the call's first requests, and drop those requests."""
        count = len(responses)
        call.reply.add(call.requests, responses)
        if count == self.in_flight:
            # The client need not wait for the bookkeeping that follows.
            self._outbox.send()
        del call.requests[:count]
        self.in_flight -= count

    def _retire(self, call: _Call) -> None:
        call.is_done = True
        self._page_bytes -= _page_bytes_of(call)
        self._share.release(call.size)
        self._ready += self._queues.leave(call)
        self._changed.wake()


def _page_bytes_of(call: _Call) -> int:
    return call.handler.page_bytes if call.handler else 0


class _Caller:
    """Implements `handlers.Caller` for one request."""

    def __init__(self, subscriptions: Subscriptions, outbox: Outbox, changed: Wakeup) -> None:
        self._subscriptions = subscriptions
        self._outbox = outbox
        self._changed = changed
        self.reply: Reply | None = None
        """Set once it has the request's response."""
        self.feeds: list[tuple[str, Feed]] = []

    def notify(self, notification: Notification[R], params: R) -> None:
        self._subscriptions.notify(notification, params)

    async def wait_for_room(self) -> None:
        await self._changed.until(self._has_room)

    def subscribe(self, feed: Feed) -> str:
        subscription_id = self._subscriptions.reserve()
        self.feeds.append((subscription_id, feed))
        return subscription_id

    def unsubscribe(self, subscription_id: str) -> None:
        self._subscriptions.cancel(subscription_id)

    def _has_room(self) -> bool:
        return self.reply is not None and not self.reply.missing and self._outbox.is_nearly_empty()
