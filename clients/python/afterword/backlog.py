"""Appends that a daemon has acknowledged but not yet written, kept to be sent to the next one."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from afterword.channel import Channel
from afterword.errors import (
    AfterwordError,
    DaemonUnavailable,
    SeqConflict,
    ShuttingDown,
    StorageFailed,
)
from afterword_schemas import codec, methods
from afterword_schemas.base import Json
from afterword_schemas.sessions import Appended, NewEvent

AnyEvent = NewEvent | Mapping[str, Any]


class _Batch(NamedTuple):
    first_seq: int
    next_seq: int
    encoded: bytes


def stamped(events: Iterable[AnyEvent]) -> bytes:
    """The events as JSON, each with a time, by which it can be recognized in the log later."""
    now = time.time_ns() // 1_000_000
    plain = (e if isinstance(e, Mapping) else msgspec.to_builtins(e) for e in events)
    return codec.encode([{**e, "time": now} if e.get("time") is None else dict(e) for e in plain])


class Backlog:
    def __init__(self) -> None:
        self._batches: dict[str, deque[_Batch]] = {}
        self._ends: dict[str, int] = {}
        """The seq after this client's latest append to each session."""

    @property
    def sessions(self) -> list[str]:
        """Those with events that may not be on disk, the longest unused first."""
        return list(self._batches)

    def append(self, channel: Channel, session_id: str, encoded: bytes, flush: bool) -> Appended:
        result = self._send(channel, session_id, codec.splice(encoded), flush)
        batches = self._batches.pop(session_id, deque())
        batches.append(_Batch(result.first_seq, result.next_seq, encoded))
        while batches and batches[0].next_seq <= result.durable_seq:
            batches.popleft()
        if batches:
            self._batches[session_id] = batches
        return result

    def find(self, channel: Channel, session_id: str, encoded: bytes) -> Appended | None:
        """Look in the log, after this client's previous append, for one whose reply was lost."""
        wanted = [_identity(event) for event in codec.decode(encoded)]
        window: deque[tuple[Any, ...]] = deque(maxlen=len(wanted))
        for event in _read(channel, session_id, self._ends.get(session_id, 0)) if wanted else ():
            window.append(_identity(event))
            if window[-1] == wanted[-1] and list(window) == wanted:
                end = self._ends[session_id] = event["seq"] + 1
                return Appended(end - len(wanted), end, end)
        return None

    def settle(self, session_id: str) -> None:
        """All of the session's events are on disk."""
        self._batches.pop(session_id, None)

    def forget(self, session_id: str) -> None:
        self.settle(session_id)
        self._ends.pop(session_id, None)

    def resend(self, channel: Channel) -> None:
        """Make everything durable in a new daemon.

        If a session refuses its events, the error is raised once, with them as `data["unsent"]`.
        """
        for session_id, batches in list(self._batches.items()):
            try:
                while batches:
                    self._send_again(channel, session_id, batches[0])
                    batches.popleft()
            except (DaemonUnavailable, ShuttingDown, StorageFailed):
                raise
            except AfterwordError as error:
                error.data["unsent"] = [e for batch in batches for e in codec.decode(batch.encoded)]
                self.forget(session_id)
                raise
            self.settle(session_id)

    def _send_again(self, channel: Channel, session_id: str, batch: _Batch) -> None:
        """With their seqs the events are either a harmless repeat or the next ones."""
        events = codec.decode(batch.encoded)
        numbered = [{**event, "seq": seq} for seq, event in enumerate(events, batch.first_seq)]
        try:
            self._send(channel, session_id, numbered, True)
        except SeqConflict:
            # Another writer got there first. Events that name no seq are as good after its own.
            if any(map(_names_a_seq, events)):
                raise
            self._send(channel, session_id, events, True)

    def _send(self, channel: Channel, session_id: str, events: Any, flush: bool) -> Appended:
        params = {"sessionId": session_id, "events": events, "flush": flush}
        result = msgspec.convert(channel.call(methods.SESSION_APPEND.name, params), Appended)
        self._ends[session_id] = result.next_seq
        return result


def _names_a_seq(event: Json) -> bool:
    replaces = isinstance(event.get("surfaceOp"), dict)
    return event.get("seq") is not None or bool(event.get("sourceEventSeqs")) or replaces


def _identity(event: Json) -> tuple[Any, ...]:
    return event.get("time"), event.get("type"), event.get("data")


def _read(channel: Channel, session_id: str, seq: int) -> Iterator[Json]:
    page: Json = {"hasMore": True, "nextSeq": seq}
    while page["hasMore"]:
        params = {"sessionId": session_id, "fromSeq": page["nextSeq"]}
        page = channel.call(methods.SESSION_READ_FROM.name, params)
        yield from page["events"]
