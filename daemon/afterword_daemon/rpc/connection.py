"""One client: reads its requests, admits them in order, and sends the replies.

The connection's own task queues each request with its session's worker, which is what keeps
the requests on one session in order. While a client has too much in flight, or does not read
its replies, the connection stops reading from it.
"""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.rpc.dispatch import Dispatcher, error_response
from afterword_daemon.rpc.framing import Framed, Framer
from afterword_daemon.rpc.outbox import Outbox
from afterword_daemon.rpc.requests import (
    NOTIFICATION,
    Rejected,
    Request,
    decode_params,
    parse_message,
)
from afterword_daemon.rpc.routes import Route
from afterword_daemon.rpc.streams import Stream
from afterword_daemon.rpc.subscriptions import Feed, Subscriptions
from afterword_daemon.sessions.workers import Worker, Workers
from afterword_schemas import codec, errors, methods
from afterword_schemas.sessions import SubscriptionEnded

R = TypeVar("R")
logger = logging.getLogger(__name__)

_MAX_IN_FLIGHT = 128
# Counts requests, and a page for each reply that may be one.
_MAX_IN_FLIGHT_BYTES = 32 * 2**20
_MAX_UNSENT_BYTES = 2 * 2**20
MAX_BATCH_REPLY_BYTES = 32 * 2**20
# Larger appends are checked in a thread, so that other clients get their turn.
_MAX_INLINE_BYTES = 128 * 1024
_REQUESTS_PER_TURN = 16


@dataclass
class Endpoint:
    """What all connections share. `app` is handed to every handler."""

    app: Any
    routes: dict[str, Route]
    workers: Workers
    max_message_bytes: int
    stopping: bool = False
    dispatcher: Dispatcher = field(init=False)

    def __post_init__(self) -> None:
        self.dispatcher = Dispatcher(self.routes)


@dataclass(slots=True)
class _Reply:
    """The responses to one message, which is a single request or a batch."""

    is_batch: bool
    responses: list[bytes | None]
    missing: int
    size: int = 0
    feeds: list[tuple[str, Feed]] = field(default_factory=list)


class Connection:
    def __init__(self, stream: Stream, endpoint: Endpoint) -> None:
        self._stream = stream
        self._endpoint = endpoint
        self._framer = Framer(endpoint.max_message_bytes)
        self._changed = Wakeup()
        self._outbox = Outbox(stream, self._changed.wake)
        self.subscriptions = Subscriptions(self._end_subscription)
        self._in_flight = self._in_flight_bytes = self._admitted = 0
        self._busy_sessions: set[str] = set()
        self._interruptible: set[trio.CancelScope] = set()
        self._reading = trio.CancelScope()
        self._awaiting_input = self._finishing = False
        self._lifetime = trio.CancelScope()

    async def serve(self) -> None:
        """Returns once the input has ended and all is answered, and closes the stream."""
        try:
            with self._lifetime:
                async with trio.open_nursery() as self._nursery:
                    self._nursery.start_soon(self._outbox.pump)
                    await self._read()
                    self.subscriptions.close()
                    await self._changed.until(lambda: not self._in_flight and not self._outbox.size)
                    self._nursery.cancel_scope.cancel()
        finally:
            self._stream.close()

    async def quiesce(self) -> None:
        """After `Endpoint.stopping` is set: wait until no admitted request is left."""
        self.subscriptions.close()
        for scope in self._interruptible:
            scope.cancel()
        await self._changed.until(lambda: not self._in_flight)

    def finish(self, deadline: float) -> None:
        """Read no more, and give the client until `deadline` to take its replies."""
        self._finishing = True
        if self._awaiting_input:
            self._reading.cancel()
        self._lifetime.deadline = deadline

    def notify(self, notification: methods.Notification[R], params: R) -> None:
        subscription_id = getattr(params, "subscription_id", None)
        if subscription_id is None or self.subscriptions.is_live(subscription_id):
            message = {"jsonrpc": "2.0", "method": notification.name, "params": params}
            self._outbox.put(self._framer.frame(codec.encode_for_wire(message)))

    async def wait_for_room(self) -> None:
        await self._changed.until(lambda: self._outbox.size < _MAX_UNSENT_BYTES // 8)

    async def _read(self) -> None:
        """`finish` cancels only the wait for input, never a batch that is half admitted."""
        with self._reading:
            while not self._finishing:
                self._awaiting_input = True
                data = await self._stream.receive()
                self._awaiting_input, self._admitted = False, 0
                for message in self._framer.feed(data):
                    await self._take(message)
                if not data:
                    return

    async def _take(self, message: Framed) -> None:
        parsed = parse_message(message, self._endpoint.max_message_bytes)
        requests = parsed if isinstance(parsed, list) else [parsed]
        size = len(message) // len(requests)
        reply = _Reply(isinstance(parsed, list), [None] * len(requests), len(requests))
        for slot, request in enumerate(requests):
            self._admitted += 1
            if self._admitted % _REQUESTS_PER_TURN == 0:
                await trio.lowlevel.checkpoint()
            if not self._has_room():
                await self._changed.until(self._has_room)
            respond = functools.partial(self._respond, reply, slot, request.id)
            if isinstance(request, Rejected):
                respond(error_response(request.id, request.error))
                continue
            try:
                await self._admit(request, size, reply, respond)
            except errors.AfterwordError as error:
                respond(error_response(request.id, error))

    def _has_room(self) -> bool:
        return (
            self._in_flight < _MAX_IN_FLIGHT
            and self._in_flight_bytes < _MAX_IN_FLIGHT_BYTES
            and self._outbox.size < _MAX_UNSENT_BYTES
        )

    async def _admit(
        self, request: Request, size: int, reply: _Reply, respond: Callable[[bytes], None]
    ) -> None:
        endpoint = self._endpoint
        route = endpoint.routes.get(request.method)
        if route is None:
            respond(await endpoint.dispatcher.answer(request, trio.lowlevel.checkpoint))
            return
        if route.pages and self._outbox.broken:
            # What a client wrote before it left still counts, but nobody would see a read.
            respond(b"")
            return
        logger.debug("%s, %d bytes", request.method, size)
        params: Any = decode_params(request.params, route.method.params)
        request = Request(request.id, request.method, params)
        named = {getattr(params, "session_id", None), getattr(params, "new_session_id", None)}
        if self._busy_sessions:
            await self._changed.until(lambda: self._busy_sessions.isdisjoint(named))
        if endpoint.stopping:
            raise errors.ShuttingDown("The daemon is stopping. Connect again.")
        if reply.size > MAX_BATCH_REPLY_BYTES:
            message = "The batch's reply is full, so this request was not run. Send it again."
            raise errors.TooLarge(message, limit=MAX_BATCH_REPLY_BYTES)

        if route.in_memory is not None and size <= _MAX_INLINE_BYTES:
            worker = endpoint.workers.get(params.session_id)
            if worker and worker.is_idle and route.in_memory(worker.session, params):
                respond(await self._run_job(route, request, worker, inline=True))
                worker.set_timers()
                return

        weight = size + PAGE_BYTES * route.pages
        self._in_flight += 1
        self._in_flight_bytes += weight

        def complete(response: bytes) -> None:
            respond(response)
            self._in_flight -= 1
            self._in_flight_bytes -= weight
            self._changed.wake()

        async def job(worker: Worker) -> None:
            complete(await self._run_job(route, request, worker, inline=False))

        async def task() -> None:
            response = await self._run_task(route, request, reply)
            self._busy_sessions -= named
            complete(response)

        if route.job is not None:
            await endpoint.workers.submit(params.session_id, job, size)
        else:
            self._busy_sessions |= set(filter(None, named))
            self._nursery.start_soon(task)

    async def _run_job(self, route: Route, request: Request, worker: Worker, inline: bool) -> bytes:
        job, app, params = route.job, self._endpoint.app, request.params
        assert job is not None

        async def action() -> Any:
            if inline:
                return job(app, worker.session, params)
            return await worker.blocking(lambda session: job(app, session, params))

        return await self._endpoint.dispatcher.answer(request, action)

    async def _run_task(self, route: Route, request: Request, reply: _Reply) -> bytes:
        async def action() -> Any:
            assert route.task is not None
            with trio.CancelScope() as scope:
                if route.interruptible:
                    self._interruptible.add(scope)
                    if self._endpoint.stopping:
                        scope.cancel()
                try:
                    return await route.task(
                        self._endpoint.app, _Caller(self, reply), request.params
                    )
                finally:
                    self._interruptible.discard(scope)
            raise errors.ShuttingDown("The daemon stopped before this was done. Send it again.")

        return await self._endpoint.dispatcher.answer(request, action)

    def _respond(self, reply: _Reply, slot: int, request_id: Any, response: bytes) -> None:
        if request_id is not NOTIFICATION:
            reply.responses[slot] = response
            reply.size += len(response)
        reply.missing -= 1
        if reply.missing:
            return
        if reply.size:
            body = b",".join(filter(None, reply.responses))
            self._outbox.put(self._framer.frame(b"[%b]" % body if reply.is_batch else body))
        for subscription_id, feed in reply.feeds:
            self._nursery.start_soon(self.subscriptions.run, subscription_id, feed)

    def _end_subscription(self, subscription_id: str, code: str) -> None:
        self.notify(methods.SUBSCRIPTION_ENDED, SubscriptionEnded(subscription_id, code))


class _Caller:
    """Implements `routes.Caller` for one request."""

    def __init__(self, connection: Connection, reply: _Reply) -> None:
        self._subscriptions = connection.subscriptions
        self._reply = reply
        self.notify = connection.notify
        self.wait_for_room = connection.wait_for_room
        self.unsubscribe = connection.subscriptions.cancel

    def subscribe(self, feed: Feed) -> str:
        subscription_id = self._subscriptions.reserve()
        self._reply.feeds.append((subscription_id, feed))
        return subscription_id
