"""What is waiting to be sent to one client. Putting something in never blocks."""

from collections import deque
from collections.abc import Callable

from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.rpc.streams import Stream


class Outbox:
    """`pump` must be running. Once the client is gone, everything is dropped."""

    def __init__(self, stream: Stream, on_shrink: Callable[[], None]) -> None:
        self._stream = stream
        self._on_shrink = on_shrink
        self._queue: deque[memoryview] = deque()
        self._filled = Wakeup()
        self.broken = False
        self.size = 0

    def put(self, data: bytes) -> None:
        if self.broken:
            return
        rest = memoryview(data)
        if not self._queue:
            try:
                rest = rest[self._stream.send_nowait(rest) :]
            except OSError:
                self.broken = True
                return
        if rest:
            self._queue.append(rest)
            self.size += len(rest)
            self._filled.wake()

    async def pump(self) -> None:
        while not self.broken:
            await self._filled.until(lambda: bool(self._queue))
            self._join_small()
            try:
                sent = await self._stream.send(self._queue[0])
            except OSError:
                self.broken, self.size = True, 0
                self._queue.clear()
            else:
                self.size -= sent
                self._queue[0] = self._queue[0][sent:]
                if not self._queue[0]:
                    self._queue.popleft()
            self._on_shrink()

    def _join_small(self) -> None:
        parts, size = [], 0
        while self._queue and size + len(self._queue[0]) <= 65536:
            parts.append(self._queue.popleft())
            size += len(parts[-1])
        if parts:
            self._queue.appendleft(memoryview(b"".join(parts)))
