"""JSON-RPC over one link. It never reconnects: a closed link raises `ConnectionLost`."""

from collections import deque
from collections.abc import Callable
from typing import Any

from afterword.errors import ConnectionLost, DaemonUnavailable
from afterword.link import Link
from afterword_schemas import codec, errors, methods
from afterword_schemas.base import Json

OnProgress = Callable[[int, int], None]
LOST = "The daemon went away. The call may or may not have taken effect."


class Unsent(ConnectionLost):
    """The daemon went away before it had the request."""


class Channel:
    """A JSON-RPC connection that owns its link. Not thread-safe, apart from `interrupt`."""

    def __init__(self, link: Link, timeout: float | None) -> None:
        self._link = link
        self._timeout = timeout
        self._partial: list[bytes] = []
        self._lines: deque[bytes] = deque()
        self._notifications: list[Json] = []
        self._last_id = 0

    def call(self, method: str, params: Any, on_progress: OnProgress | None = None) -> Any:
        """Send a request and return its result. Late replies to abandoned requests are ignored."""
        request_id = self.send(method, params)
        while True:
            message = self.receive()
            if message.get("method") == methods.DAEMON_PROGRESS.name:
                if on_progress is not None:
                    on_progress(message["params"]["done"], message["params"]["total"])
            elif "method" in message:
                self._notifications.append(message)
            elif message["id"] in (request_id, None):
                if "error" in message:
                    raise errors.from_json(message["error"])
                return message["result"]

    def send(self, method: str, params: Any) -> int:
        """Send a request and return its id."""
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
        return self._last_id

    def receive(self) -> Json:
        while not self._lines:
            if not self._read(self._timeout):
                raise DaemonUnavailable(
                    f"The daemon did not answer within {self._timeout:g} s. "
                    "The call may still take effect."
                )
        message: Json = codec.decode(self._lines.popleft())
        return message

    def arrived(self, timeout: float | None) -> list[Json]:
        """Return the complete messages that have arrived, waiting at most `timeout` seconds."""
        if not self._notifications and not self._lines:
            self._read(timeout)
        messages, self._notifications = [*self._notifications, *map(codec.decode, self._lines)], []
        self._lines.clear()
        return messages

    def interrupt(self) -> None:
        """Wake any thread that waits on this channel, with `ConnectionLost`."""
        self._link.interrupt()

    def close(self) -> None:
        self._link.close()

    def _read(self, timeout: float | None) -> bool:
        """Read more input. Return False on a timeout."""
        try:
            data = self._link.receive(timeout)
        except TimeoutError:
            return False
        if not data:
            raise ConnectionLost(LOST)
        self._partial.append(data)
        if b"\n" in data:
            *lines, rest = b"".join(self._partial).split(b"\n")
            self._partial = [rest]
            self._lines.extend(lines)
        return True
