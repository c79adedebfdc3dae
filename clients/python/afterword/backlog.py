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
    earliest: int
    """Where to start looking for it in the log. Sending it again can move it."""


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
        self._refusals: dict[str, AfterwordError] = {}

    @property
    def sessions(self) -> list[str]:
        """Those with events that may not be on disk, the longest unused first."""
        return list(self._batches)

    def append(
        self, channel: Channel, session_id: str, encoded: bytes, count: int, flush: bool
    ) -> Appended:
        result = _send(channel, session_id, codec.splice(encoded), flush)
        batches = self._batches.pop(session_id, deque())
        if batches and batches[0].created_at != result.created_at:
            batches.clear()
        if count:
            first = result.first_seq
            batches.append(_Batch(result.created_at, first, count, encoded, first))
            self._ends[session_id] = result.created_at, first + count
        while batches and batches[0].first_seq + batches[0].count <= result.durable_seq:
            batches.popleft()
        if batches:
            self._batches[session_id] = batches
        return result

    def find(self, channel: Channel, session_id: str, encoded: bytes) -> Appended | None:
        """Look in the log, after this client's previous append, for one whose reply was lost."""
        if not (events := codec.decode(encoded)):
            return None
        created_at = _created_at(channel, session_id)
        known, start = self._ends.get(session_id, (created_at, 0))
        if end := _search(_read(channel, session_id, start if known == created_at else 0), events):
            self._ends[session_id] = created_at, end
            return Appended(end - len(events), end, end, created_at)
        if known != created_at:
            # The events may have been erased with the old session, and must not come back.
            raise SessionNotFound(
                f"Session {session_id!r} was deleted. Nothing went into the new one with its id.",
                sessionId=session_id,
            )
        return None

    def settle(self, session_id: str) -> None:
        """All of the session's events are on disk, or have been deleted with it."""
        self._batches.pop(session_id, None)

    def forget(self, session_id: str) -> None:
        for each in (self._batches, self._ends, self._refusals):
            each.pop(session_id, None)

    def report(self, session_id: str) -> None:
        """Raises, once, if the next daemon refused the session's events: its `data["unsent"]`."""
        if refusal := self._refusals.pop(session_id, None):
            raise refusal

    def report_all(self) -> None:
        """Raises the first refusal, with the rest as its `data["others"]`."""
        if self._refusals:
            first, *others = self._refusals.values()
            self._refusals.clear()
            first.data["others"] = others
            raise first

    def resend(self, channel: Channel) -> None:
        """Make everything durable in a new daemon.

        The events of a session that has been deleted go with it, even if its id is in use again.
        """
        for session_id, batches in list(self._batches.items()):
            try:
                if batches and _created_at(channel, session_id) == batches[0].created_at:
                    self._send_again(channel, session_id, batches)
            except SessionNotFound:
                pass
            except (DaemonUnavailable, ShuttingDown, StorageFailed):
                raise
            except AfterwordError as error:
                unsent = [event for batch in batches for event in codec.decode(batch.encoded)]
                error.data |= {"sessionId": session_id, "unsent": unsent}
                self.forget(session_id)
                self._refusals[session_id] = error
            self.settle(session_id)

    def _send_again(self, channel: Channel, session_id: str, batches: deque[_Batch]) -> None:
        """Events that name no seq are as good after another writer's as before them.

        Their seqs cannot serve to find what is stored: a repeat takes the write lock, and the
        daemon would take another writer's equal event for ours.
        """

        def stored_up_to(end: int) -> None:
            self._ends[session_id] = batches.popleft().created_at, end
            if batches:
                batches[0].earliest = end

        log_end = channel.call(methods.SESSION_FLUSH.name, {"sessionId": session_id})["nextSeq"]
        batches[0].earliest = min(batches[0].earliest, log_end)
        log = _read(channel, session_id, batches[0].earliest)
        while batches and (end := _search(log, codec.decode(batches[0].encoded))):
            stored_up_to(end)
        movable = not any(_names_a_seq(e) for batch in batches for e in codec.decode(batch.encoded))
        while batches:
            events = codec.decode(batches[0].encoded)
            if not movable:
                events = [{**e, "seq": n} for n, e in enumerate(events, batches[0].first_seq)]
            stored_up_to(_send(channel, session_id, events, True).first_seq + len(events))


def _search(log: Iterator[Json], events: list[Json]) -> int | None:
    """Read the log up to the end of these events, and return the seq after them."""
    wanted = [_identity(event) for event in events]
    window: deque[tuple[Any, ...]] = deque(maxlen=len(wanted))
    for event in log:
        window.append(_identity(event))
        if window[-1] == wanted[-1] and list(window) == wanted:
            return int(event["seq"]) + 1
    return None


def _send(channel: Channel, session_id: str, events: Any, flush: bool) -> Appended:
    params = {"sessionId": session_id, "events": events, "flush": flush}
    return msgspec.convert(channel.call(methods.SESSION_APPEND.name, params), Appended)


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
