"""A client's end of the Unix socket. It trusts only a socket in a folder that is the user's own."""

import sys

assert sys.platform != "win32"

# The `socket` module imports `enum` and more, which would double the time that a hook takes.
import _socket as socket
import os
import select

from afterword.errors import DaemonUnavailable

_READ_BYTES = 2**18


class Link:
    """Bytes to and from a daemon. One thread may send while another receives.

    A `timeout` bounds each wait, in seconds, and then `TimeoutError` is raised.
    """

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self._socket = connected

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes | bytearray | memoryview, timeout: float | None = None) -> None:
        """Send all of `data`. After an `OSError`, any part of it may have been sent."""
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                self._wait(select.POLLOUT, timeout)

    def receive(self, timeout: float | None = None) -> bytes:
        """Return the next bytes, or b"" once the daemon has gone. A timeout loses nothing."""
        while self._socket.fileno() != -1:
            self._wait(select.POLLIN, timeout)
            try:
                return self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                break
        return b""

    def end_input(self) -> None:
        """Say that no more requests follow. The daemon answers those it has, and hangs up."""
        self._socket.shutdown(socket.SHUT_WR)

    def interrupt(self) -> None:
        """End every wait, as if the daemon had gone. Any thread may call this."""
        try:
            self._socket.shutdown(socket.SHUT_RDWR)
        except OSError:
            return

    def close(self) -> None:
        self._socket.close()

    def _wait(self, event: int, timeout: float | None) -> None:
        poll = select.poll()
        poll.register(self._socket, event)
        if not poll.poll(None if timeout is None else max(timeout, 0) * 1000):
            raise TimeoutError


def try_connect(path: str, timeout: float) -> Link | None:
    """Connect, or return None if no daemon of this user listens there."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        folder = os.stat(os.path.dirname(path))
        # Another user could have put that socket there. A starting daemon explains the refusal.
        if folder.st_uid != os.geteuid() or folder.st_mode & 0o022:
            raise ConnectionRefusedError
        connection.settimeout(timeout)
        connection.connect(path)
    except OSError as error:
        connection.close()
        absent = (FileNotFoundError, NotADirectoryError, ConnectionError, BlockingIOError)
        if isinstance(error, (*absent, TimeoutError)):
            return None
        raise DaemonUnavailable(f"Cannot connect to {path}: {error.strerror}.") from None
    return Link(connection)


def spawn_options() -> dict[str, object]:
    """Return `subprocess` options that keep the caller's Ctrl-C from reaching the daemon."""
    return {"start_new_session": True}
