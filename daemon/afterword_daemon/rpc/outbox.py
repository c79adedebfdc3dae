"""The messages waiting to be sent to one client. Adding a message never blocks."""

from collections import deque
from collections.abc import Callable

import trio

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.memory import OWN_BYTES, Kept, Spool

_MAX_UNSENT_BYTES = 2 * 2**20
_GONE = (trio.BrokenResourceError, OSError)


class Outbox:
    """A client's send queue. `pump` must be running. Once the client is gone, all is dropped.

    A stream may have `send_nowait(data)`, which returns how many bytes it took and fails as
    `send_all` does. That saves each reply a task switch to the pump.
    """

    def __init__(
        self,
        stream: trio.abc.SendStream,
        frame: Callable[[bytes], bytes],
        spool: Spool,
        on_shrink: Callable[[], None],
    ) -> None:
        self._stream = stream
        self._send_nowait: Callable[..., int] | None = getattr(stream, "send_nowait", None)
        self._frame = frame
        self._spool = spool
        self._on_shrink = on_shrink
        self._gathered: list[bytes] = []
        self._gathered_bytes = 0
        # Its first member is the one that the pump is sending.
        self._queue: deque[Kept] = deque()
        self._queued = Wakeup()
        self.broken = False
        self.size = 0

    def has_room(self) -> bool:
        return self.size < _MAX_UNSENT_BYTES

    def is_nearly_empty(self) -> bool:
        return self.size < _MAX_UNSENT_BYTES // 8

    def put(self, message: bytes) -> None:
        """Queue a message. Small ones are batched, so call `send` before waiting for anything."""
        if self.broken:
            return
        data = self._frame(message)
        self._gathered.append(data)
        self._gathered_bytes += len(data)
        self.size += len(data)
        if self._gathered_bytes >= OWN_BYTES:
            self._release()

    def send(self) -> None:
        # A busy pump comes back for what has gathered.
        if self._gathered and not self._queue:
            self._release()

    async def pump(self) -> None:
        while not self.broken:
            await self._queued.until(lambda: bool(self._queue))
            try:
                await self._send_first()
            except _GONE:
                self._break()
            self.send()
            self._on_shrink()

    async def _send_first(self) -> None:
        for chunk in self._spool.chunks(self._queue[0]):
            await self._stream.send_all(chunk)
        self.size -= len(self._queue[0])
        self._spool.drop(self._queue.popleft())

    def _release(self) -> None:
        data: bytes | memoryview = b"".join(self._gathered)
        self._gathered.clear()
        self._gathered_bytes = 0
        if self._send_nowait is not None and not self._queue:
            try:
                sent = self._send_nowait(data)
            except _GONE:
                self._break()
                return
            self.size -= sent
            self._on_shrink()
            if sent == len(data):
                return
            data = memoryview(data)[sent:]
        self._queue.append(self._spool.keep(data))
        self._queued.wake()

    def _break(self) -> None:
        self.broken, self.size = True, 0
        self._gathered.clear()
        while self._queue:
            self._spool.drop(self._queue.pop())
        self._on_shrink()
