"""Packed rows: three or more consecutive stream deltas of one block, stored as one line.

Plain functions with no I/O. Only events of exactly the expected shape are packed, so that
expanding a row always gives back what was appended.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from operator import sub
from typing import Any

from msgspec import Struct

from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER
from afterword_schemas.sessions import NewEvent

_MIN_RUN = 3
# A row of a few megabytes can expand to gigabytes, so it is expanded about this much at a time.
_EXPANDED_BYTES = 16 * 1024
_ROW_OF_DELTA = {
    "text-delta": "text-chunks",
    "reasoning-delta": "reasoning-chunks",
    "tool-call-delta": "tool-call-chunks",
}
_DELTA_OF_ROW = {row: delta for delta, row in _ROW_OF_DELTA.items()}
ROW_TYPES = frozenset(_DELTA_OF_ROW)


class Stream(Struct, frozen=True, gc=False):
    """What the deltas of one row share."""

    delta: str
    turn: int | float
    step: int | float
    block: int | float
    call_id: str | None
    name: str | None


class Run(Struct, gc=False):
    """Consecutive deltas of one stream, from seq `first`."""

    stream: Stream
    first: int
    times: list[int]
    texts: list[str]


class _RowData(Struct, omit_defaults=True, kw_only=True):
    turn: int | float
    step: int | float
    index: int | float
    dt: list[int]
    id: str | None = None
    name: str | None = None
    texts: list[str] | None = None
    args: list[str] | None = None


class PackedRow(Struct):
    type: str
    seq0: int
    time0: int
    data: _RowData


def to_rows(
    events: Iterable[NewEvent],
    first_seq: int,
    now: int,
    check: Callable[[NewEvent, int], None] | None = None,
) -> list[bytes | Run]:
    """Encode events as lines, and deltas as runs that `to_text` will pack.

    They are numbered from `first_seq`, and those without a time get `now`. `check` is called with
    each event and its seq, but not with a delta, whose exact shape is valid.
    """
    rows: list[bytes | Run] = []
    run: Run | None = None
    shared = None
    for seq, event in enumerate(events, first_seq):
        time = now if event.time is None else event.time
        delta = _as_delta(event) if event.type == "assistant/chunk" else None
        if delta is None:
            if check is not None:
                check(event, seq)
            run = None
            rows.append(_line(event, seq, time))
        elif run is not None and shared == delta[0]:
            run.times.append(time)
            run.texts.append(delta[1])
        else:
            shared = delta[0]
            run = Run(Stream(*shared), seq, [time], [delta[1]])
            rows.append(run)
    return rows


def row_bytes(row: bytes | Run) -> int:
    """Estimate how much text a row will take."""
    if isinstance(row, bytes):
        return len(row)
    shared = len(row.stream.call_id or "") + len(row.stream.name or "")
    return shared + sum(map(len, row.texts)) + 6 * len(row.texts)


def to_text(rows: Iterable[bytes | Run]) -> bytes:
    """Return the lines of one frame, joining runs that continue across appends."""
    joined: list[bytes | Run] = []
    for row in rows:
        last = joined[-1] if joined else None
        if isinstance(row, bytes):
            joined.append(row)
        elif isinstance(last, Run) and last.stream == row.stream:
            last.times += row.times
            last.texts += row.texts
        else:
            joined.append(Run(row.stream, row.first, row.times.copy(), row.texts.copy()))
    return lines_of(joined)


def lines_of(rows: Iterable[bytes | Run]) -> bytes:
    """Return the lines of one append's rows, in which no run continues another."""
    lines = []
    for row in rows:
        lines.append(row if isinstance(row, bytes) else _pack(row))
    lines.append(b"")
    return b"\n".join(lines)


def unpack(row: PackedRow) -> Run:
    """Convert a packed row to a run. Raises `ValueError` if its parts don't agree."""
    data = row.data
    is_call = row.type == "tool-call-chunks"
    texts = data.args if is_call else data.texts
    if not texts or len(data.dt) != len(texts) - 1 or is_call == (data.id is None):
        raise ValueError(f"the {row.type} row is malformed")
    stream = Stream(_DELTA_OF_ROW[row.type], data.turn, data.step, data.index, data.id, data.name)
    times = accumulate(data.dt, initial=row.time0) if any(data.dt) else [row.time0] * len(texts)
    return Run(stream, row.seq0, list(times), texts)


def expand(run: Run, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Yield the members from `start` up to `stop` in steps: a count, and as many JSON lines."""
    head, time_key, shared, end = _literals(run.stream)
    stop = len(run.texts) if stop is None else min(stop, len(run.texts))
    step = _EXPANDED_BYTES // (len(shared) + len(run.texts[start])) + 1
    for low in range(start, stop, step):
        high = min(low + step, stop)
        # Filling the slots of one list and joining it keeps the loop over events out of Python.
        parts = [b"%b\n%b" % (end, head), b"", time_key, b"", shared, b""] * (high - low)
        parts[0] = head
        parts[1::6] = codec.encode_each(list(range(run.first + low, run.first + high)))
        parts[3::6] = codec.encode_each(run.times[low:high])
        parts[5::6] = codec.encode_each(run.texts[low:high])
        parts.append(end)
        yield high - low, b"".join(parts)


@lru_cache(64)
def _literals(stream: Stream) -> tuple[bytes, bytes, bytes, bytes]:
    """Return the JSON that stands around the seq, the time and the text of the stream's events."""
    chunk: dict[str, Any] = {"type": stream.delta, "index": stream.block}
    if stream.call_id is not None:
        chunk["id"] = stream.call_id
    if stream.name is not None:
        chunk["name"] = stream.name
    chunk["text" if stream.call_id is None else "argumentsDelta"] = ""
    data = codec.encode({"turn": stream.turn, "step": stream.step, "chunk": chunk})
    shared = b',"data":' + data.removesuffix(b'""}}')
    return b'{"type":"assistant/chunk","seq":', b',"time":', shared, b"}}}"


def _line(event: NewEvent, seq: int, time: int) -> bytes:
    line = {"type": event.type, "seq": seq, "time": time, "data": event.data}
    if event.source_event_seqs is not None:
        line["sourceEventSeqs"] = event.source_event_seqs
    if event.surface_op is not None:
        line["surfaceOp"] = event.surface_op
    if event.ignorable:
        line["ignorable"] = True
    return codec.encode(line)


def _as_delta(event: NewEvent) -> tuple[tuple[Any, ...], str] | None:
    """Return a delta's `Stream` fields and text, or None. This runs for every streamed token."""
    data = event.data
    try:
        chunk = data["chunk"]
        delta, turn, step, block = chunk["type"], data["turn"], data["step"], chunk["index"]
        if delta == "text-delta" or delta == "reasoning-delta":
            text, call_id, name, keys = chunk["text"], None, None, 3
        elif delta == "tool-call-delta" and type(chunk["id"]) is str:
            text, call_id, name = chunk["argumentsDelta"], chunk["id"], chunk.get("name")
            keys = 5 if type(name) is str else 4
        else:
            return None
    except (KeyError, TypeError):
        return None
    if (
        len(chunk) == keys
        and len(data) == 3
        and type(text) is str
        and type(turn) is type(step) is type(block) is int
        and event.ignorable is None
        and event.surface_op is None
        and event.source_event_seqs is None
    ):
        return (delta, turn, step, block, call_id, name), text
    return None


def _pack(run: Run) -> bytes:
    times = run.times
    if len(times) == 1:
        head, time_key, shared, end = _literals(run.stream)
        text = codec.encode(run.texts[0])
        return b"%b%d%b%d%b%b%b" % (head, run.first, time_key, times[0], shared, text, end)
    is_instant = times.count(times[0]) == len(times)
    gaps = [0] * (len(times) - 1) if is_instant else list(map(sub, times[1:], times))
    if len(times) < _MIN_RUN or (not is_instant and max(map(abs, gaps)) > MAX_SAFE_INTEGER):
        return b"\n".join(lines for _, lines in expand(run))
    stream = run.stream
    is_call = stream.call_id is not None
    data = _RowData(
        turn=stream.turn,
        step=stream.step,
        index=stream.block,
        dt=gaps,
        id=stream.call_id,
        name=stream.name,
        texts=None if is_call else run.texts,
        args=run.texts if is_call else None,
    )
    return codec.encode(PackedRow(_ROW_OF_DELTA[stream.delta], run.first, run.times[0], data))
