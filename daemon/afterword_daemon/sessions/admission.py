"""Decides what an append adds to a log: its seqs, what is only a repeat, and what is invalid."""

from collections.abc import Sequence
from typing import Any

import msgspec

from afterword_daemon.common.clock import now_ms
from afterword_daemon.index.log import Log
from afterword_daemon.log import packing, rules
from afterword_schemas import codec
from afterword_schemas.errors import InvalidEvent, SeqConflict
from afterword_schemas.sessions import NewEvent


def needs_log(events: Sequence[NewEvent], next_seq: int) -> bool:
    """Return whether checking these events needs earlier ones, for a repeat or a replacement."""
    if events and events[0].seq is not None and events[0].seq < next_seq:
        return True
    for event in events:  # noqa: SIM110 - a generator would double the time
        if type(event.surface_op) is dict:
            return True
    return False


def admit(
    events: Sequence[NewEvent], next_seq: int, log: Log | None
) -> tuple[int, list[bytes | packing.Run]]:
    """Return the first event's seq, and the rows of those that are new.

    If `needs_log`, `log` must end at `next_seq`.
    """

    def check(event: NewEvent, seq: int) -> None:
        try:
            rules.check_event(event, seq)
        except ValueError as error:
            raise _invalid(seq - first, event, error) from None

    first = events[0].seq if events and events[0].seq is not None else next_seq
    if first > next_seq:
        raise _conflict(0, first, next_seq)
    repeated = 0 if log is None else _count_repeats(events, first, log)
    new = events[repeated:]
    for seq, event in enumerate(new, next_seq):
        if event.seq is not None and event.seq != seq:
            raise _conflict(seq - first, event.seq, next_seq)
    rows = packing.to_rows(new, next_seq, now_ms(), check)
    if log is not None and needs_log(new, next_seq):
        _check_surface(new, repeated, log)
    return first, rows


def _count_repeats(events: Sequence[NewEvent], first: int, log: Log) -> int:
    count, overlap = 0, min(len(events), log.next_seq - first)
    while count < overlap:
        for encoded in log.events(first + count, overlap - count):
            stored, sent = codec.decode(encoded), msgspec.to_builtins(events[count])
            if not rules.same_json(
                stored | {"time": 0}, {"seq": first + count} | sent | {"time": 0}
            ):
                raise SeqConflict(
                    f"Event {count} differs from the one stored at seq {first + count}. "
                    f"The next free seq is {log.next_seq}.",
                    nextSeq=log.next_seq,
                )
            count += 1
    return count


def _check_surface(events: Sequence[NewEvent], first_index: int, log: Log) -> None:
    def stored(seq: int) -> tuple[str, Any]:
        if seq >= log.next_seq:
            return events[seq - log.next_seq].type, events[seq - log.next_seq].data
        event = log.event(seq)
        return event["type"], event["data"]

    surface = log.surface()
    for number, event in enumerate(events):
        try:
            rules.apply_to_surface(surface, event, log.next_seq + number, stored)
        except ValueError as error:
            raise _invalid(first_index + number, event, error) from None


def _conflict(index: int, given: int, next_seq: int) -> SeqConflict:
    message = f"Event {index} has seq {given}, but the next seq is {next_seq}."
    return SeqConflict(message, nextSeq=next_seq)


def _invalid(index: int, event: NewEvent, error: ValueError) -> InvalidEvent:
    message = f"Event {index} ({event.type[:80]}) is invalid: {error}. Nothing was appended."
    return InvalidEvent(message, index=index)
