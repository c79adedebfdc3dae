"""Subscriptions as iterators. Each has its own connection, and resumes after losing it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, Protocol, Self, TypeVar

import msgspec

from afterword.channel import Channel
from afterword.errors import ConnectionLost, SessionNotFound, ShuttingDown, SubscriptionEnded
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.feedback import FeedbackChanged
from afterword_schemas.sessions import Event, SessionChanged

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Feed(Protocol[T_co]):
    def open(self, channel: Channel) -> Iterable[T_co]:
        """Subscribe from the feed's position. Return any items missed while it was disconnected."""

    def items(self, notification: Json) -> Iterable[T_co]: ...


class Subscription(Generic[T]):
    """An iterator that is subscribed from its creation. `close` ends it, from any thread.

    Iterating raises `SubscriptionEnded` if the session is deleted or its log replaced.
    """

    def __init__(self, open_channel: Callable[[], Channel], feed: Feed[T]) -> None:
        self._open_channel = open_channel
        self._feed = feed
        self._lock = threading.Lock()
        self._channel: Channel | None = None
        self._ended: SubscriptionEnded | None = None
        self.closed = False
        self.ready: deque[T] = deque()
        while not (self._channel or self._ended or self.ready):
            self.fill(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        item = self.get()
        if item is None:
            raise StopIteration
        return item

    def get(self, timeout: float | None = None) -> T | None:
        """Return the next item, or None after `timeout` seconds or once closed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.ready and not self.closed:
            self.fill(None if deadline is None else max(0, deadline - time.monotonic()))
            if deadline is not None and time.monotonic() >= deadline:
                break
        return self.ready.popleft() if self.ready and not self.closed else None

    def fill(self, timeout: float | None) -> None:
        """Wait at most `timeout` seconds for more items, unless some are `ready`."""
        with self._lock:
            if self.ready:
                return
            if self._ended is not None:
                raise self._ended
            try:
                self._receive(timeout)
            except (ConnectionLost, ShuttingDown):
                self._disconnect()
            if self.closed or self._ended:
                self._disconnect()

    def close(self) -> None:
        self.closed = True
        if channel := self._channel:
            channel.interrupt()
        with self._lock:
            self._disconnect()

    def _receive(self, timeout: float | None) -> None:
        if self.closed:
            return
        if self._channel is None:
            self._channel = self._open_channel()
            try:
                self.ready.extend(self._feed.open(self._channel))
            except BaseException:
                self._disconnect()
                raise
            timeout = 0
        for message in self._channel.arrived(timeout):
            if message.get("method") == methods.SUBSCRIPTION_ENDED.name:
                self._ended = _ended(message["params"]["code"])
            else:
                self.ready.extend(self._feed.items(message["params"]))

    def _disconnect(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel = None


def _ended(reason: str) -> SubscriptionEnded:
    return SubscriptionEnded(f"The subscription ended: {reason}.", reason=reason)


class EventFeed:
    def __init__(self, session_id: str, from_seq: int, revisions: bool) -> None:
        self._params: Json = {"sessionId": session_id, "fromSeq": from_seq}
        if revisions:
            self._params["revisions"] = True
        self._first_reply: Json | None = None

    def open(self, channel: Channel) -> Iterable[Event]:
        try:
            reply = channel.call(methods.SESSION_SUBSCRIBE.name, self._params)
        except SessionNotFound:
            if self._first_reply is None:
                raise
            raise _ended("session-deleted") from None
        first = self._first_reply = self._first_reply or reply
        if reply["createdAt"] != first["createdAt"]:
            raise _ended("session-deleted")
        if reply["version"] != first["version"]:
            raise _ended("log-replaced")
        return ()

    def items(self, notification: Json) -> Iterable[Event]:
        self._params["fromSeq"] = notification["nextSeq"]
        revised = [notification["revised"]] if "revised" in notification else []
        return msgspec.convert(revised + notification["events"], list[Event])


class JournalFeed:
    def __init__(self, session_id: str | None, after_cursor: str | None) -> None:
        self._params = {"sessionId": session_id, "afterCursor": after_cursor}

    def open(self, channel: Channel) -> Iterable[FeedbackChanged]:
        reply = channel.call(methods.FEEDBACK_SUBSCRIBE.name, self._params)
        self._params["afterCursor"] = reply["cursor"]
        return ()

    def items(self, notification: Json) -> Iterable[FeedbackChanged]:
        self._params["afterCursor"] = notification["cursor"]
        return [msgspec.convert(notification, FeedbackChanged)]


class ChangeFeed:
    """The feed of `session.watch`. It has no cursor, so a reconnect compares lists of sessions."""

    def __init__(self, cwd: str | None) -> None:
        self._cwd = cwd
        self._known: dict[str, Json | None] | None = None

    def open(self, channel: Channel) -> Iterable[SessionChanged]:
        watch = channel.call(methods.SESSION_WATCH.name, {"cwd": self._cwd})
        listed: dict[str, Json | None] = {}
        cursor = None
        while True:
            params = {"cwd": self._cwd, "limit": 10_000, "cursor": cursor}
            page = channel.call(methods.SESSION_LIST.name, params)
            listed |= {summary["header"]["id"]: summary for summary in page["sessions"]}
            if not (cursor := page.get("nextCursor")):
                break
        known, self._known = listed if self._known is None else self._known, listed
        return [
            msgspec.convert(watch | {"sessionId": key, "summary": listed.get(key)}, SessionChanged)
            for key in known | listed
            if known.get(key) != listed.get(key)
        ]

    def items(self, notification: Json) -> Iterable[SessionChanged]:
        assert self._known is not None
        self._known[notification["sessionId"]] = notification["summary"]
        return [msgspec.convert(notification, SessionChanged)]
