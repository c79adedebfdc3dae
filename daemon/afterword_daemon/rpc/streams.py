"""The two transports, as the few operations that a connection needs."""

import contextlib
import os
import select
import socket
import stat
from typing import Protocol

import trio

_READ_BYTES = 65536


class Stream(Protocol):
    """Sending raises `OSError` once the other side is gone."""

    async def receive(self) -> bytes:
        """Empty at the end of input. Cancelling it loses nothing."""

    def send_nowait(self, data: memoryview) -> int:
        """Send what fits without waiting, and return how much that was."""

    async def send(self, data: memoryview) -> int: ...

    def close(self) -> None: ...


class SocketStream:
    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self._socket = connected

    async def receive(self) -> bytes:
        while True:
            await trio.lowlevel.wait_readable(self._socket)
            try:
                return self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                return b""

    def send_nowait(self, data: memoryview) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0

    async def send(self, data: memoryview) -> int:
        await trio.lowlevel.wait_writable(self._socket)
        return self.send_nowait(data)

    def close(self) -> None:
        self._socket.close()


class StdioStream:
    """Stdin and stdout: pipes, sockets, files or a terminal.

    They stay blocking, because that flag is shared with every process that holds them. A read
    that follows readiness cannot block, nor can a write of at most `PIPE_BUF` bytes.
    """

    def __init__(self) -> None:
        # A stray `print` now goes to stderr, not into the protocol.
        self._output = os.dup(1)
        os.dup2(2, 1)
        mode = os.fstat(0).st_mode
        self._can_poll = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(0)

    async def receive(self) -> bytes:
        while True:
            await (trio.lowlevel.wait_readable(0) if self._can_poll else trio.lowlevel.checkpoint())
            try:
                return os.read(0, _READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                return b""

    def send_nowait(self, data: memoryview) -> int:
        if len(data) > select.PIPE_BUF or not select.select([], [self._output], [], 0)[1]:
            return 0
        return self._write(data)

    async def send(self, data: memoryview) -> int:
        def write_when_ready() -> int:
            select.select([], [self._output], [])
            return self._write(data)

        return await trio.to_thread.run_sync(write_when_ready, abandon_on_cancel=True)

    def close(self) -> None:
        """Nothing: a parent takes the end of our output to mean that the home is free."""

    def _write(self, data: memoryview) -> int:
        with contextlib.suppress(BlockingIOError):
            return os.write(self._output, data)
        return 0
