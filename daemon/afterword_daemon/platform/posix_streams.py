"""The Unix socket and stdio. Reach it through `transport`.

Every append crosses these, so they use the plain socket: trio's own stream would go round the
event loop once for each read and once more for each send.
"""

import sys

assert sys.platform != "win32"

import contextlib
import os
import select
import socket
import stat

import trio

from afterword_common.home import socket_path
from afterword_daemon.platform import system
from afterword_daemon.platform.home import check_private, remove_socket
from afterword_daemon.platform.streams import READ_BYTES, Listener, Stream

_BACKLOG = 1024
# What a pipe usually holds. More would need a thread in the end anyway.
_PIPE_BYTES = 65536


class SocketStream(Stream):
    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self._socket = connected

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        while True:
            await trio.lowlevel.wait_readable(self._open_fd())
            try:
                return self._socket.recv(max_bytes or READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                return b""

    def receive_nowait(self, max_bytes: int) -> bytes:
        try:
            return self._socket.recv(max_bytes)
        except OSError:
            return b""

    def send_nowait(self, data: bytes | bytearray | memoryview) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        self._open_fd()
        try:
            sent = self.send_nowait(data)
            while sent < len(data):
                await trio.lowlevel.wait_writable(self._open_fd())
                sent += self.send_nowait(memoryview(data)[sent:])
        except OSError as error:
            raise trio.BrokenResourceError from error
        await trio.lowlevel.cancel_shielded_checkpoint()

    async def aclose(self) -> None:
        _close(self._socket)
        await trio.lowlevel.checkpoint()

    def _open_fd(self) -> int:
        if (fd := self._socket.fileno()) == -1:
            raise trio.ClosedResourceError
        return fd


class SocketListener(Listener):
    def __init__(self, home: str) -> None:
        self._home, self._path = home, socket_path(home)
        self._socket, self._identity = self._bind()

    async def accept(self) -> Stream:
        while True:
            # `restore` closes the socket that this waits on.
            with contextlib.suppress(
                BlockingIOError, ConnectionAbortedError, trio.ClosedResourceError
            ):
                await trio.lowlevel.wait_readable(self._socket)
                return SocketStream(self._socket.accept()[0])

    def restore(self) -> bool:
        if self._is_ours():
            return False
        lost = self._socket
        self._socket, self._identity = self._bind()
        _close(lost)
        return True

    def withdraw(self) -> None:
        # A home that has become read-only keeps the file. The next daemon clears it.
        if self._is_ours():
            with contextlib.suppress(OSError):
                os.unlink(self._path)

    def close(self) -> None:
        self.withdraw()
        _close(self._socket)

    def _is_ours(self) -> bool:
        """Return whether the path is still our socket. An open socket's inode cannot be reused."""
        return self._socket.fileno() != -1 and system.identity(self._path) == self._identity

    def _bind(self) -> tuple[socket.socket, system.Identity | None]:
        folder = os.path.dirname(self._path)
        if folder != self._home:
            system.make_private_folder(folder)
        check_private(folder)
        remove_socket(self._home)
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            bound.bind(self._path)
            os.chmod(self._path, 0o600)
            bound.listen(_BACKLOG)
            bound.setblocking(False)
            on_failure.pop_all()
        return bound, system.identity(self._path)


class StdioStream(Stream):
    """Stdin and stdout: pipes, sockets, files or a terminal.

    Their blocking flag is left alone, because every process that holds them shares it. A read
    that follows readiness cannot block, nor can a write of at most `PIPE_BUF` bytes.
    """

    def __init__(self) -> None:
        # A stray `print` now goes to stderr, not into the protocol.
        self._output = os.dup(1)
        os.dup2(2, 1)
        self._output_blocks = True
        if sys.platform == "linux" and stat.S_ISFIFO(os.fstat(self._output).st_mode):
            # Opened anew, a pipe has flags of its own. That fails if it is another user's.
            with contextlib.suppress(OSError):
                own = os.open(f"/proc/self/fd/{self._output}", os.O_WRONLY | os.O_NONBLOCK)
                os.close(self._output)
                self._output, self._output_blocks = own, False
        mode = os.fstat(0).st_mode
        self._is_stream = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self._can_poll = self._is_stream or os.isatty(0)

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        while True:
            await (trio.lowlevel.wait_readable(0) if self._can_poll else trio.lowlevel.checkpoint())
            try:
                return os.read(0, max_bytes or READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                return b""

    def receive_nowait(self, max_bytes: int) -> bytes:
        # A terminal gives its end of input only once, and this must not take it.
        try:
            is_ready = self._is_stream and select.select((0,), (), (), 0)[0]
            return os.read(0, max_bytes) if is_ready else b""
        except OSError:
            return b""

    def send_nowait(self, data: bytes | bytearray | memoryview) -> int:
        if not self._output_blocks:
            return self._write(data)
        sent = 0
        if len(data) <= _PIPE_BYTES:
            while sent < len(data) and select.select((), (self._output,), (), 0)[1]:
                if not (count := self._write(data[sent : sent + select.PIPE_BUF])):
                    break
                sent += count
        return sent

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        def write_when_ready(rest: memoryview) -> None:
            while rest:
                select.select([], [self._output], [])
                rest = rest[self._write(rest) :]

        # The thread may outlive this call, and a buffer that can change may do so after it.
        view = memoryview(data)
        view = view if view.readonly else memoryview(bytes(view))
        try:
            await trio.to_thread.run_sync(write_when_ready, view, abandon_on_cancel=True)
        except OSError as error:
            raise trio.BrokenResourceError from error

    async def aclose(self) -> None:
        """Close nothing: a parent takes the end of our output to mean that the home is unlocked."""
        await trio.lowlevel.checkpoint()

    def _write(self, data: bytes | bytearray | memoryview) -> int:
        try:
            return os.write(self._output, data)
        except BlockingIOError:
            return 0


def _close(closing: socket.socket) -> None:
    if closing.fileno() != -1:
        trio.lowlevel.notify_closing(closing)
        closing.close()
