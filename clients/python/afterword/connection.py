"""A connection that reconnects when the daemon restarts, and resends only what is safe to.

Appends may be pipelined ("sent ahead"). Any other call first waits for their replies.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar

import msgspec

from afterword import link
from afterword.channel import LOST, Channel, OnProgress, Unsent
from afterword.errors import (
    AfterwordError,
    ConnectionLost,
    MethodNotFound,
    SessionNotFound,
    ShuttingDown,
)
from afterword.writer import MAX_UNANSWERED, Writer
from afterword_common.home import resolve_home
from afterword_schemas import __version__, codec, methods
from afterword_schemas.base import Json, Params
from afterword_schemas.sessions import Appended, NewEvent, RepeatableParams

P = TypeVar("P", bound=Params)
R = TypeVar("R")
AnyEvent = NewEvent | Mapping[str, Any]

# A request that is followed by the daemon's death this often is not sent again.
_MAX_LOSSES = 3
_ENCODABLE = (dict, msgspec.Struct)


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
        self._daemon_version = __version__
        self._own_writer = Writer()

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Call any method, with params and result as they are on the wire."""
        return self._call(method, dict(params) if isinstance(params, Mapping) else params, None)

    def request(
        self, method: methods.Method[P, R], params: P, on_progress: OnProgress | None = None
    ) -> R:
        """Call a method of `afterword_schemas.methods`, with typed params and result."""
        return msgspec.convert(self._call(method.name, params, on_progress), method.result)

    def append(
        self, session_id: str, events: Iterable[AnyEvent], *, flush: bool = False
    ) -> Appended:
        """Append all of the events or none, exactly once even if the daemon dies meanwhile."""
        params = _append_params(session_id, events, flush)
        self._report(session_id)
        return msgspec.convert(self.call(methods.SESSION_APPEND.name, params), Appended)

    def append_ahead(self, session_id: str, events: Iterable[AnyEvent]) -> None:
        """Append without waiting for the reply, for streaming.

        A refusal is raised by a later `append_ahead`, `append` or `flush` of the session, which
        then has no effect, or else by `close`. It holds the refused events as `data["unsent"]`.
        """

        def send(channel: Channel, was_lost: bool) -> None:
            writer.report(session_id)
            writer.send_ahead(channel, append)

        with self._lock:
            writer = self._writer()
            append = writer.numbered(_append_params(session_id, events, False))
            self._attempt(send, repeatable=True, leave=MAX_UNANSWERED - 1)

    def flush(self, session_id: str) -> int:
        """Wait until all earlier appends are on disk, and return the log's length."""
        self._report(session_id)
        return int(self.call(methods.SESSION_FLUSH.name, {"sessionId": session_id})["nextSeq"])

    def delete_session(self, session_id: str) -> None:
        """Erase a session and all feedback on it."""
        self.call(methods.SESSION_DELETE.name, {"sessionId": session_id})

    def close(self) -> None:
        """Flush what this client appended, and disconnect. A later call connects again."""
        with self._lock:
            writer = self._writer()
            try:
                for session_id in self._await_replies().unflushed():
                    with contextlib.suppress(SessionNotFound):
                        self.call(methods.SESSION_FLUSH.name, {"sessionId": session_id})
                    writer.forget_appends(session_id)
            except AfterwordError as error:
                writer.give_up(error)
                writer.report_all()
                raise
            finally:
                self._disconnect()
            writer.report_all()

    def open_channel(self) -> Channel:
        """Open a separate connection to the same daemon, which the caller closes."""
        timeout = min(self._timeout or link.START_SECONDS, link.START_SECONDS)
        return Channel(link.connect(self.home, start=self._start, timeout=timeout), self._timeout)

    def _call(self, name: str, params: Any, on_progress: OnProgress | None) -> Any:
        def send(channel: Channel, was_lost: bool) -> Any:
            result = channel.call(
                name, writer.repeated(name, params) if was_lost else params, on_progress
            )
            writer.note(name, params, result)
            return result

        method = methods.METHODS.get(name)
        if isinstance(params, Params):
            params = codec.decode(codec.encode(params))
        is_write = bool(method and issubclass(method.params, RepeatableParams))
        with self._lock:
            writer = self._writer()
            if is_write and isinstance(params, dict):
                params = writer.numbered(params)
            return self._attempt(send, repeatable=is_write or bool(method and method.repeatable))

    def _await_replies(self) -> Writer:
        with self._lock:
            writer = self._writer()
            if writer.has_unanswered():
                self._attempt(lambda channel, was_lost: None, repeatable=True)
            return writer

    def _report(self, session_id: str) -> None:
        self._await_replies().report(session_id)

    def _attempt(
        self, send: Callable[[Channel, bool], R], *, repeatable: bool, leave: int = 0
    ) -> R:
        """Call `send` once at most `leave` appends are unanswered.

        Its second argument says whether an earlier attempt may have reached a daemon.
        """
        losses, deadline = 0, time.monotonic() + link.START_SECONDS
        with self._lock:
            writer = self._writer()
            while True:
                sent = False
                try:
                    channel = self._channel or self._connect(writer)
                    writer.read_replies(channel, leave)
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
                        raise self._explained(error) from None
                    _give_up(error, losses > 0)

    def _connect(self, writer: Writer) -> Channel:
        channel = self.open_channel()
        with contextlib.ExitStack() as unless_ready:
            unless_ready.callback(channel.close)
            # A killed daemon's socket takes connections for a moment longer. A call that is
            # unsafe to repeat must not be the one to find that out.
            self._daemon_version = channel.call(methods.DAEMON_INFO.name, None)["version"]
            writer.send_again(channel)
            unless_ready.pop_all()
        self._channel = channel
        return channel

    def _disconnect(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel = None

    def _writer(self) -> Writer:
        """Return this process's writer.

        After a fork, the old one's appends would look like repeats.
        """
        if self._own_writer.pid != os.getpid():
            self._own_writer = Writer()
            self._disconnect()
        return self._own_writer

    def _explained(self, error: AfterwordError) -> AfterwordError:
        """Add advice to an error that comes from a daemon of another version."""
        lacks = isinstance(error, MethodNotFound) or "unknown param" in error.message
        if not lacks or self._daemon_version == __version__:
            return error
        return type(error)(
            f"{error.message} The running daemon is version {self._daemon_version} and this client "
            f"is {__version__}. Run `afterword stop`; the next call starts the daemon again.",
            **error.data,
        )


def _append_params(session_id: str, events: Iterable[AnyEvent], flush: bool) -> Json:
    """Build the params. The events are encoded now, so the caller may change them afterwards."""
    batch = [each if isinstance(each, _ENCODABLE) else _as_dict(each) for each in events]
    return {"sessionId": session_id, "events": codec.splice(codec.encode(batch)), "flush": flush}


def _as_dict(event: object) -> Json:
    if not isinstance(event, Mapping):
        raise TypeError("`events` is a flat list of events: [*turn_start(1), question(text)].")
    return dict(event)


def _give_up(error: AfterwordError, was_lost: bool) -> NoReturn:
    """Raise `error`, or `ConnectionLost` if an earlier attempt may have reached a daemon."""
    if was_lost:
        raise ConnectionLost(f"{LOST} {error.message}") from error
    raise error
