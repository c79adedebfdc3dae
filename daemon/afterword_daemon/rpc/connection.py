"""One client's connection: reads its messages, and accepts requests while there is room.

While a client has too much in flight, or does not read its replies, nothing more is read from it.
Replies that are ready by the end of one read go out in one write.
"""

import logging
from collections.abc import Callable

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.calls import Calls
from afterword_daemon.rpc.dispatch import Endpoint, error_response
from afterword_daemon.rpc.framing import Framed, Framer, Part
from afterword_daemon.rpc.memory import Kept, Share, Spool
from afterword_daemon.rpc.outbox import Outbox
from afterword_daemon.rpc.replies import BatchReply, Reply
from afterword_daemon.rpc.requests import Rejected, Request, parse_message
from afterword_schemas.errors import ShuttingDown

logger = logging.getLogger(__name__)

_READ_BYTES = 65536
# A few milliseconds of work, after which other clients get their turn.
_REQUESTS_PER_TURN = 128
# Input that is already there is read without a pass through the event loop, this often in a row.
_READS_PER_TURN = 8


class Connection:
    def __init__(self, stream: trio.abc.Stream, endpoint: Endpoint) -> None:
        self._stream = stream
        self._receive_nowait: Callable[[int], bytes] = getattr(stream, "receive_nowait", _nothing)
        self._endpoint = endpoint
        self._framer = Framer(endpoint.max_message_bytes)
        self._share = Share(endpoint.budget)
        self._spool = Spool(endpoint.budget)
        self._parts: list[Kept] = []
        self._taken = 0
        self._changed = Wakeup()
        self._outbox = Outbox(stream, self._framer.frame, self._spool, self._changed.wake)
        self._calls = Calls(endpoint, self._outbox, self._share, self._changed)
        self._reply = Reply(self._outbox)
        self._reading = trio.CancelScope()
        self._awaiting_input = self._finishing = False
        self._lifetime = trio.CancelScope()

    async def serve(self) -> None:
        """Serve until the input has ended and every request is answered, then close the stream."""
        calls, outbox = self._calls, self._outbox
        try:
            with self._lifetime:
                async with trio.open_nursery() as calls.nursery:
                    calls.nursery.start_soon(outbox.pump)
                    await self._read()
                    calls.subscriptions.close()
                    await self._changed.until(lambda: not calls.in_flight and not outbox.size)
                    calls.nursery.cancel_scope.cancel()
        finally:
            self._share.close()
            self._spool.close()
            await trio.aclose_forcefully(self._stream)

    async def quiesce(self) -> None:
        """Wait until no accepted request is left. Set `Endpoint.stopping` first."""
        self._calls.interrupt()
        await self._changed.until(lambda: not self._calls.in_flight)

    def finish(self, deadline: float) -> None:
        """Read no more, and give the client until `deadline` to take its replies."""
        self._finishing = True
        if self._awaiting_input:
            self._reading.cancel()
        self._lifetime.deadline = deadline

    async def _read(self) -> None:
        """Read messages. `finish` cancels only the wait for input, never a half-accepted batch."""
        data: bytes | bytearray
        reads_left = 0
        with self._reading:
            while not self._finishing:
                reads_left -= 1
                if reads_left < 0 or not (data := self._receive_nowait(_READ_BYTES)):
                    self._awaiting_input = True
                    try:
                        data = await self._stream.receive_some(_READ_BYTES)
                    except trio.BrokenResourceError:
                        data = b""
                    self._awaiting_input, self._taken, reads_left = False, 0, _READS_PER_TURN
                for message in self._framer.feed(data):
                    if isinstance(message, Part):
                        self._parts.append(self._spool.keep(message.data))
                    else:
                        await self._take(message)
                self._calls.run_ready()
                if not data:
                    return

    async def _take(self, message: Framed) -> None:
        size = len(message) + sum(map(len, self._parts)) if self._parts else len(message)
        if not (self._has_room() and self._share.has_room(size)):
            await self._until(self._has_room)
            await self._share.wait_for_room(size)
        if self._parts:
            message = self._with_parts(message)
        parsed = parse_message(message, self._endpoint.max_message_bytes)
        del message
        if isinstance(parsed, list):
            await self._admit_batch(parsed, size // len(parsed))
        else:
            await self._admit(parsed, size, self._reply)

    def _has_room(self) -> bool:
        return self._outbox.has_room() and self._calls.has_room()

    def _with_parts(self, end: Framed) -> Framed:
        parts, self._parts = self._parts, []
        if isinstance(end, bytes):
            return self._spool.take([*parts, self._spool.keep(end)])
        for part in parts:
            self._spool.drop(part)
        return end

    async def _admit_batch(self, requests: list[Request | Rejected], size_each: int) -> None:
        """Accept a batch.

        It is already in memory, so it counts at once and never waits for the client.
        """
        reply = BatchReply(self._outbox, requests, self._spool)
        self._share.take(size_each * len(requests))
        for request in requests:
            if not self._calls.has_room():
                await self._until(self._calls.has_room)
            self._share.release(size_each)
            await self._admit(request, size_each, reply)

    async def _admit(self, request: Request | Rejected, size: int, reply: Reply) -> None:
        if isinstance(request, Rejected):
            reply.add([request], [error_response(request.id, request.error)])
        elif self._endpoint.stopping:
            refusal = ShuttingDown("The daemon is stopping. Connect again.")
            reply.add([request], [error_response(request.id, refusal)])
        else:
            logger.debug("%.100s, %d bytes", request.method, size)
            if self._calls.admit(request, size, reply):
                await self._until(self._calls.is_listening)
        self._taken += 1
        if self._taken % _REQUESTS_PER_TURN == 0:
            self._calls.run_ready()
            await trio.lowlevel.checkpoint()

    async def _until(self, condition: Callable[[], bool]) -> None:
        self._calls.run_ready()
        await self._changed.until(condition)


def _nothing(max_bytes: int) -> bytes:
    """Stand in for `receive_nowait` on a stream that lacks it."""
    return b""
