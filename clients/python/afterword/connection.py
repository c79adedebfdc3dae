"""A connection that outlives daemons: it reconnects, and sends again only what is safe to."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar

import msgspec

from afterword import link
from afterword.backlog import AnyEvent, Backlog, stamped
from afterword.channel import LOST, Channel, OnProgress, Unsent
from afterword.errors import AfterwordError, ConnectionLost, SessionNotFound, ShuttingDown
from afterword_schemas import methods
from afterword_schemas.base import Params
from afterword_schemas.home import resolve_home
from afterword_schemas.sessions import Appended

P = TypeVar("P", bound=Params)
R = TypeVar("R")

# A request that is followed by the daemon's death this often is not sent again.
_MAX_LOSSES = 3
_MAX_UNFLUSHED_SESSIONS = 256


class Connection:
    """Connects on first use. Threads may share it; their calls take turns.

    `home` defaults to `$AFTERWORD_HOME`, then `~/.afterword`. Without `start`, a missing daemon
    is `DaemonUnavailable`. `timeout` bounds each wait for the daemon, in seconds.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        start: bool = True,
        timeout: float | None = None,
    ) -> None:
        self.home = resolve_home(home)
        self._start = start
        self._timeout = timeout
        self._lock = threading.RLock()
        self._channel: Channel | None = None
        self._is_ready = False
        self._backlog = Backlog()

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Any method, with params and result as they are on the wire."""
        known = methods.METHODS.get(method)
        repeatable = known is not None and known.repeatable
        return self._attempt(lambda channel, _: channel.call(method, params), repeatable)

    def request(
        self, method: methods.Method[P, R], params: P, on_progress: OnProgress | None = None
    ) -> R:
        """Any method of `afterword_schemas.methods`, typed."""
        result = self._attempt(
            lambda channel, _: channel.call(method.name, params, on_progress), method.repeatable
        )
        return msgspec.convert(result, method.result)

    def append(
        self, session_id: str, events: Iterable[AnyEvent], *, flush: bool = False
    ) -> Appended:
        """Append all of the events or none, exactly once even if the daemon dies meanwhile.

        Those that are not yet on disk are kept, and sent to the next daemon if need be.
        """
        batch = list(events)
        encoded = stamped(batch)

        def send(channel: Channel, was_lost: bool) -> Appended:
            self._backlog.report(session_id)
            stored = self._backlog.find(channel, session_id, encoded) if was_lost else None
            return stored or self._backlog.append(channel, session_id, encoded, len(batch), flush)

        with self._lock:
            if len(unflushed := self._backlog.sessions) > _MAX_UNFLUSHED_SESSIONS:
                self._settle(unflushed[0])
            return self._attempt(send, True)

    def flush(self, session_id: str) -> int:
        """Wait until all earlier appends are on disk, and return the log's length."""
        with self._lock:
            result = self.call(methods.SESSION_FLUSH.name, {"sessionId": session_id})
            self._backlog.settle(session_id)
            self._backlog.report(session_id)
        return int(result["nextSeq"])

    def delete_session(self, session_id: str) -> None:
        """Erase a session and all feedback on it."""
        with self._lock:
            self.call(methods.SESSION_DELETE.name, {"sessionId": session_id})
            self._backlog.forget(session_id)

    def close(self) -> None:
        """Flush what this client appended, and disconnect. A later call connects again."""
        with self._lock:
            try:
                for session_id in self._backlog.sessions:
                    self._settle(session_id)
                self._backlog.report_all()
            finally:
                self._disconnect()

    def open_channel(self) -> Channel:
        """A separate connection to the same daemon, which the caller closes."""
        patience = min(self._timeout or link.START_SECONDS, link.START_SECONDS)
        return Channel(link.connect(self.home, start=self._start, patience=patience), self._timeout)

    def _settle(self, session_id: str) -> None:
        """Flush, but leave any refusal for a caller that can report it."""
        with contextlib.suppress(SessionNotFound):
            self.call(methods.SESSION_FLUSH.name, {"sessionId": session_id})
        self._backlog.settle(session_id)

    def _attempt(self, send: Callable[[Channel, bool], R], repeatable: bool) -> R:
        """`send` is told whether an earlier try may have reached a daemon."""
        losses, deadline = 0, time.monotonic() + link.START_SECONDS
        with self._lock:
            while True:
                sent = False
                try:
                    channel = self._connected()
                    sent = True
                    return send(channel, losses > 0)
                except (ConnectionLost, ShuttingDown) as error:
                    self._disconnect()
                    if sent and not isinstance(error, Unsent | ShuttingDown):
                        losses += 1
                        if not repeatable or losses == _MAX_LOSSES:
                            raise
                    elif time.monotonic() >= deadline:
                        _give_up(error, losses > 0)
                except AfterwordError as error:
                    if sent:
                        raise
                    _give_up(error, losses > 0)

    def _begun(self, session_id: str) -> str:
        """The session is new, so what is known of an earlier one with its id no longer holds."""
        with self._lock:
            self._backlog.forget(session_id)
        return session_id

    def _connected(self) -> Channel:
        if self._channel is None:
            self._channel = self.open_channel()
        if not self._is_ready:
            # A killed daemon's socket takes connections for a moment longer. A call that is
            # unsafe to repeat must not be the one to find that out.
            self._channel.call(methods.DAEMON_INFO.name, None)
            self._backlog.resend(self._channel)
            self._is_ready = True
        return self._channel

    def _disconnect(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel, self._is_ready = None, False


def _give_up(error: AfterwordError, was_lost: bool) -> NoReturn:
    """`error` kept this try from a daemon, which an earlier one may have reached."""
    if was_lost:
        raise ConnectionLost(f"{LOST} {error.message}") from error
    raise error
