"""Appends that a daemon has acknowledged but not yet written, kept to be sent to the next one."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from afterword.channel import Channel
from afterword.errors import (
    AfterwordError,
    DaemonUnavailable,
    SeqConflict,
    SessionNotFound,
    ShuttingDown,
    StorageFailed,
)
from afterword_schemas import codec, methods
from afterword_schemas.base import Json
from afterword_schemas.sessions import Appended, NewEvent

AnyEvent = NewEvent | Mapping[str, Any]


@dataclass(slots=True)
class _Batch:
    created_at: int
    first_seq: int
    count: int
    encoded: bytes


def stamped(events: Iterable[AnyEvent]) -> bytes:
    """The events as JSON, each with a time, by which it can be recognized in the log later."""
    now = time.time_ns() // 1_000_000
    plain = [msgspec.to_builtins(e) if isinstance(e, msgspec.Struct) else e for e in events]
    if not all(isinstance(event, Mapping) for event in plain):
        raise TypeError("`events` is a flat list of events: [*turn_start(1), question(text)].")
    return codec.encode([{**e, "time": now} if e.get("time") is None else dict(e) for e in plain])


class Backlog:
    def __init__(self) -> None:
        self._batches: dict[str, deque[_Batch]] = {}
        self._ends: dict[str, tuple[int, int]] = {}
        """Each session's `createdAt`, and the seq after this client's latest append to it."""

    @property
    def sessions(self) -> list[str]:
        """Those with events that may not be on disk, the longest unused first."""
        return list(self._batches)

    def append(
        self, channel: Channel, session_id: str, encoded: bytes, count: int, flush: bool
    ) -> Appended:
        result = self._send(channel, session_id, codec.splice(encoded), count, flush)
        batches = self._batches.pop(session_id, deque())
        if batches and batches[0].created_at != result.created_at:
            batches.clear()
        batches.append(_Batch(result.created_at, result.first_seq, count, encoded))
        while batches and batches[0].first_seq + batches[0].count <= result.durable_seq:
            batches.popleft()
        if batches:
            self._batches[session_id] = batches
        return result

    def find(self, channel: Channel, session_id: str, encoded: bytes) -> Appended | None:
        """Look in the log, after this client's previous append, for one whose reply was lost."""
        wanted = [_identity(event) for event in codec.decode(encoded)]
        window: deque[tuple[Any, ...]] = deque(maxlen=len(wanted))
        created_at = _created_at(channel, session_id)
        known, start = self._ends.get(session_id, (None, 0))
        if known != created_at:
            start = 0
        for event in _read(channel, session_id, start) if wanted else ():
            window.append(_identity(event))
            if window[-1] == wanted[-1] and list(window) == wanted:
                end = event["seq"] + 1
                self._ends[session_id] = created_at, end
                return Appended(end - len(wanted), end, end, created_at)
        return None

    def settle(self, session_id: str) -> None:
        """All of the session's events are on disk."""
        self._batches.pop(session_id, None)

    def forget(self, session_id: str) -> None:
        self.settle(session_id)
        self._ends.pop(session_id, None)

    def resend(self, channel: Channel) -> None:
        """Make everything durable in a new daemon.

        The events of a session that has been deleted go with it, even if its id is in use again.
        If a session refuses its events, the error is raised once, with them as `data["unsent"]`.
        """
        for session_id, batches in list(self._batches.items()):
            try:
                if batches and _created_at(channel, session_id) != batches[0].created_at:
                    self.forget(session_id)
                    continue
                while batches:
                    self._send_again(channel, session_id, batches)
            except SessionNotFound:
                self.forget(session_id)
            except (DaemonUnavailable, ShuttingDown, StorageFailed):
                raise
            except AfterwordError as error:
                error.data["unsent"] = [e for batch in batches for e in codec.decode(batch.encoded)]
                self.forget(session_id)
                raise
            self.settle(session_id)

    def _send_again(self, channel: Channel, session_id: str, batches: deque[_Batch]) -> None:
        """With its seqs, the first batch is either a harmless repeat or the next events."""
        events = codec.decode(batches[0].encoded)
        numbered = [{**e, "seq": seq} for seq, e in enumerate(events, batches[0].first_seq)]
        try:
            self._send(channel, session_id, numbered, len(numbered), True)
        except SeqConflict as conflict:
            # Another writer got there first. Events that name no seq are as good after its own.
            if any(_names_a_seq(e) for batch in batches for e in codec.decode(batch.encoded)):
                raise
            seq = conflict.data["nextSeq"]
            for batch in batches:
                batch.first_seq, seq = seq, seq + batch.count
        else:
            batches.popleft()

    def _send(
        self, channel: Channel, session_id: str, events: Any, count: int, flush: bool
    ) -> Appended:
        params = {"sessionId": session_id, "events": events, "flush": flush}
        result = msgspec.convert(channel.call(methods.SESSION_APPEND.name, params), Appended)
        # After a repeat, `next_seq` lies beyond whatever has been appended since.
        self._ends[session_id] = result.created_at, result.first_seq + count
        return result


def _created_at(channel: Channel, session_id: str) -> int:
    summary = channel.call(methods.SESSION_GET.name, {"sessionId": session_id})
    return int(summary["header"]["createdAt"])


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
