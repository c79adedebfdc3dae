"""Parses the lines of a log as events, for formats v0 to v4. No I/O.

Every event type passes through: DSH adds types without changing the version. What is checked
is that each line is an event or a packed row, and that seqs run on without a gap.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

from afterword_daemon.log import packing
from afterword_daemon.log.frames import Block, Damage
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER


class StoredEvent(msgspec.Struct, rename="camel", gc=False):
    type: str
    seq: int
    time: Annotated[int, msgspec.Meta(ge=-MAX_SAFE_INTEGER, le=MAX_SAFE_INTEGER)]
    data: Any = None
    surface_op: Any = None
    source_event_seqs: list[int | tuple[int, int]] | None = None


class _UsualEvent(StoredEvent, forbid_unknown_fields=True):
    """An event with only known fields. The decoder would skip any other without checking it."""

    ignorable: Any = None


class _Gaps(msgspec.Struct, gc=False):
    dt: list[int]


class _PackedOutline(msgspec.Struct, gc=False):
    """Enough of a packed row to count its events, without making a string for each."""

    seq0: int
    data: _Gaps


class _EventOutline(msgspec.Struct, rename="camel", gc=False):
    """Enough of an event to pass it on with its data unread. A packed row has no `seq`."""

    type: str
    seq: int
    source_event_seqs: msgspec.Raw = msgspec.Raw()


_decode_event = msgspec.json.Decoder(_UsualEvent).decode
_outline_event = msgspec.json.Decoder(_EventOutline).decode
_outline_packed = msgspec.json.Decoder(_PackedOutline).decode
_decode_packed = msgspec.json.Decoder(packing.PackedRow).decode
_CHUNK = "assistant/chunk"
# How DSH and we begin a packed row. One that is spelt otherwise is only slower to read.
_PACKED_STARTS = tuple(b'{"type":"%b",' % kind.encode() for kind in packing.ROW_TYPES)


class Row(msgspec.Struct, gc=False):
    """One line, at byte `at` of its frame's text, with the events from seq `first` up to `stop`."""

    at: int
    line: bytes
    first: int
    stop: int
    content: StoredEvent | packing.Run


def parse_block(block: Block, seq: int) -> Iterator[Row]:
    """Yield the rows of a block whose first event must be `seq`. Raises `Damage`."""
    offset, at = block.place
    for line in block.text.split(b"\n"):
        start, at = at, at + len(line) + 1
        if not line or line.isspace():
            continue
        try:
            content = parse_line(line)
        except (ValueError, RecursionError) as error:
            # In an uncompressed log, a last line without its newline is still being written.
            unfinished = block.plain and at - 1 == block.end
            reason = f"the line after event {seq - 1} is not an event: {error}"
            raise Damage(start if block.plain else offset, reason, tail=unfinished) from None
        first, stop = seqs_of(content)
        if first != seq:
            reason = f"seq {first} was found where seq {seq} was expected"
            raise Damage(start if block.plain else offset, reason)
        seq = stop
        yield Row(start, line, first, seq, content)


def parse_blocks(blocks: Iterable[Block], seq: int) -> Iterator[Row]:
    for block in blocks:
        for row in parse_block(block, seq):
            seq = row.stop
            yield row


def parse_line(line: bytes) -> StoredEvent | packing.Run:
    """Parse an event or a packed row. Raises `ValueError`."""
    try:
        if not line.startswith(_PACKED_STARTS):
            event = _decode_event(line)
            if event.type not in packing.ROW_TYPES:
                return _with_valid_ranges(event) if event.source_event_seqs else event
        elif (row := _decode_packed(line)).type in packing.ROW_TYPES:
            return packing.unpack(row)
    except msgspec.DecodeError:
        pass
    return _parse_unusual(line)


def _with_valid_ranges(event: StoredEvent) -> StoredEvent:
    if _has_ranges(event) and sum(map(len, _ranges(event))) > event.seq:
        raise ValueError("sourceEventSeqs names more events than came before")
    return event


def _parse_unusual(line: bytes) -> StoredEvent | packing.Run:
    """Parse a line with a lone surrogate, with new or reordered keys, or with a fault."""
    value = codec.decode(line)
    if isinstance(value, dict) and "seq0" in value:
        row = msgspec.convert(value, packing.PackedRow)
        if row.type in packing.ROW_TYPES:
            return packing.unpack(row)
    return _with_valid_ranges(msgspec.convert(value, StoredEvent))


def encoded_events(row: Row, from_seq: int) -> Iterator[bytes]:
    """Yield the row's events from `from_seq` on as JSON, with packed rows and ranges expanded."""
    if isinstance(row.content, StoredEvent):
        yield _without_ranges(row.line, row.content)
    elif from_seq < row.stop:
        for _, lines in packing.expand(row.content, max(0, from_seq - row.first)):
            yield from lines.split(b"\n")


def reread_line(
    line: bytes, seq: int, from_seq: int, deltas: bool
) -> tuple[int, bytes | packing.Run | None]:
    """Return how many events a line that was checked before holds, and its JSON event or its run.

    That is None if the line ends before `from_seq`, or holds stream chunks and `deltas` is false.
    Raises `ValueError` unless the line starts at `seq`.
    """
    try:
        if line.startswith(_PACKED_STARTS):
            if not deltas or seq < from_seq:
                row = _outline_packed(line)
                count = len(row.data.dt) + 1
                if row.seq0 == seq and (not deltas or seq + count <= from_seq):
                    return count, None
        elif (event := _outline_event(line)).seq == seq:
            if seq < from_seq or (not deltas and event.type == _CHUNK):
                return 1, None
            if not event.source_event_seqs or bytes(event.source_event_seqs).rfind(b"[") <= 0:
                return 1, line
    except msgspec.DecodeError:
        pass  # It has a lone surrogate, or is a packed row with its keys in another order.
    content = parse_line(line)
    first, stop = seqs_of(content)
    if first != seq:
        raise ValueError(f"seq {first} was found where seq {seq} was expected")
    if isinstance(content, packing.Run):
        return stop - first, content if deltas and stop > from_seq else None
    is_wanted = stop > from_seq and (deltas or content.type != _CHUNK)
    return 1, _without_ranges(line, content) if is_wanted else None


def seqs_of(content: StoredEvent | packing.Run) -> tuple[int, int]:
    if isinstance(content, StoredEvent):
        return content.seq, content.seq + 1
    return content.first, content.first + len(content.texts)


def _without_ranges(line: bytes, content: StoredEvent) -> bytes:
    if not _has_ranges(content):
        return line.strip()
    event = codec.decode(line)
    event["sourceEventSeqs"] = [seq for span in _ranges(content) for seq in span]
    return codec.encode(event)


def _has_ranges(event: StoredEvent) -> bool:
    return event.source_event_seqs is not None and tuple in set(map(type, event.source_event_seqs))


def _ranges(event: StoredEvent) -> Iterator[range]:
    for entry in event.source_event_seqs or ():
        first, last = entry if isinstance(entry, tuple) else (entry, entry)
        if not 0 <= first <= last < event.seq:
            raise ValueError("sourceEventSeqs holds a range that is not of earlier events")
        yield range(first, last + 1)
