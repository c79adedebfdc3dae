"""JSON-RPC over one socket, one call at a time."""

from collections import deque
from collections.abc import Callable
from typing import Any

from afterword.errors import AfterwordError, ConnectionLost, DaemonUnavailable
from afterword.link import Link
from afterword_schemas import __version__, codec, errors, methods
from afterword_schemas.base import Json

OnProgress = Callable[[int, int], None]
LOST = "The daemon went away. The call may or may not have had effect."


class Unsent(ConnectionLost):
    """The daemon went away before it had the request."""


class Channel:
    """Owns its socket. Not thread-safe, apart from `interrupt`."""

    def __init__(self, connected: Link, timeout: float | None) -> None:
        self._link = connected
        self._timeout = timeout
        self._partial = bytearray()
        self._messages: deque[Json] = deque()
        self._notifications: list[Json] = []
        self._last_id = 0

    def call(self, method: str, params: Any, on_progress: OnProgress | None = None) -> Any:
        """The result. The reply to a call that was interrupted is passed over."""
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        line = codec.encode(request) + b"\n"
        try:
            self._link.send(line, self._timeout)
        except BaseException as error:
            # Half of a request may be out, so nothing more can follow it.
            self.interrupt()
            if isinstance(error, OSError):
                raise Unsent("The daemon closed the connection.") from None
            raise
        while True:
            while not self._messages:
                self._read(self._timeout)
            message = self._messages.popleft()
            if message.get("method") == methods.DAEMON_PROGRESS.name:
                if on_progress is not None:
                    on_progress(message["params"]["done"], message["params"]["total"])
            elif "method" in message:
                self._notifications.append(message)
            elif message["id"] in (self._last_id, None):
                if "error" in message:
                    raise self._explained(errors.from_json(message["error"]), method)
                return message["result"]

    def arrived(self, timeout: float | None) -> list[Json]:
        """The notifications that are complete after a wait of at most `timeout` seconds."""
        waiting = self._notifications or self._messages
        if not waiting:
            try:
                self._read(timeout)
            except ConnectionLost:
                raise
            except DaemonUnavailable:
                pass
        messages, self._notifications = [*self._notifications, *self._messages], []
        self._messages.clear()
        return messages

    def interrupt(self) -> None:
        """Wake any thread that waits on this channel, with `ConnectionLost`."""
        self._link.interrupt()

    def close(self) -> None:
        self._link.close()

    def _read(self, seconds: float | None) -> None:
        try:
            data = self._link.receive(seconds)
        except TimeoutError:
            message = (
                f"The daemon did not answer within {seconds:g} s. The call may yet have effect."
            )
            raise DaemonUnavailable(message) from None
        if not data:
            raise ConnectionLost(LOST)
        self._partial += data
        if b"\n" in data:
            *lines, rest = bytes(self._partial).split(b"\n")
            self._partial = bytearray(rest)
            self._messages.extend(map(codec.decode, lines))

    def _explained(self, error: AfterwordError, method: str) -> AfterwordError:
        """A daemon keeps running through an upgrade, and then lacks what its clients ask for."""
        lacks = isinstance(error, errors.MethodNotFound) or "unknown param" in error.message
        if not lacks or method == methods.DAEMON_INFO.name:
            return error
        running = self.call(methods.DAEMON_INFO.name, None)["version"]
        if running == __version__:
            return error
        return type(error)(
            f"{error.message} The running daemon is version {running} and this client is "
            f"{__version__}. Run `afterword stop`; the next call starts the daemon again.",
            **error.data,
        )
