"""Packed rows: three or more consecutive stream deltas of one block, stored as one line.

Plain functions with no I/O. Only events of exactly the expected shape are packed, so that
expanding a row always gives back what was appended.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import sub
from typing import Any, NamedTuple

from msgspec import Struct

from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER
from afterword_schemas.sessions import NewEvent

_MIN_RUN = 3
_ROW_OF_DELTA = {
    "text-delta": "text-chunks",
    "reasoning-delta": "reasoning-chunks",
    "tool-call-delta": "tool-call-chunks",
}
_DELTA_OF_ROW = {row: delta for delta, row in _ROW_OF_DELTA.items()}
ROW_TYPES = frozenset(_DELTA_OF_ROW)


class Stream(NamedTuple):
    """What the deltas of one row share."""

    delta: str
    turn: int | float
    step: int | float
    block: int | float
    call_id: str | None
    name: str | None


@dataclass(slots=True)
class Run:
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


def to_rows(events: Iterable[NewEvent], first_seq: int, now: int) -> list[bytes | Run]:
    """Encode events as lines, and deltas as runs that `to_text` will pack.

    They are numbered from `first_seq`, and those without a time get `now`.
    """
    rows: list[bytes | Run] = []
    run: Run | None = None
    for seq, event in enumerate(events, first_seq):
        time = now if event.time is None else event.time
        delta = _as_delta(event) if event.type == "assistant/chunk" else None
        if delta is None:
            run = None
            rows.append(_line(event, seq, time))
        elif run is not None and run.stream == delta[0]:
            run.times.append(time)
            run.texts.append(delta[1])
        else:
            run = Run(Stream(*delta[0]), seq, [time], [delta[1]])
            rows.append(run)
    return rows


def row_bytes(row: bytes | Run) -> int:
    """About how much text a row will take."""
    if isinstance(row, bytes):
        return len(row)
    shared = len(row.stream.call_id or "") + len(row.stream.name or "")
    return shared + sum(map(len, row.texts)) + 6 * len(row.texts)


def to_text(rows: Iterable[bytes | Run]) -> bytes:
    """The lines of one frame. Runs that continue across appends are joined."""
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
    """`to_text` for the rows of one append, in which no run continues another."""
    lines = [row if isinstance(row, bytes) else _pack(row) for row in rows]
    return b"\n".join([*lines, b""])


def unpack(row: PackedRow) -> Run:
    """Raises `ValueError` if the row's parts don't agree."""
    data = row.data
    is_call = row.type == "tool-call-chunks"
    texts = data.args if is_call else data.texts
    if not texts or len(data.dt) != len(texts) - 1 or is_call == (data.id is None):
        raise ValueError(f"the {row.type} row is malformed")
    stream = Stream(_DELTA_OF_ROW[row.type], data.turn, data.step, data.index, data.id, data.name)
    return Run(stream, row.seq0, list(accumulate(data.dt, initial=row.time0)), texts)


def expand(run: Run, start: int = 0) -> Iterator[bytes]:
    """The run's events from its member `start` on, each encoded as JSON."""
    seqs = range(run.first + start, run.first + len(run.texts))
    members = zip(seqs, run.times[start:], codec.encode_each(run.texts[start:]), strict=True)
    return map(_template(run.stream).__mod__, members)


@lru_cache(64)
def _template(stream: Stream) -> bytes:
    """One of the stream's events, with slots for its seq, time and text."""
    chunk: dict[str, Any] = {"type": stream.delta, "index": stream.block}
    if stream.call_id is not None:
        chunk["id"] = stream.call_id
    if stream.name is not None:
        chunk["name"] = stream.name
    chunk["text" if stream.call_id is None else "argumentsDelta"] = ""
    data = codec.encode({"turn": stream.turn, "step": stream.step, "chunk": chunk})
    shared = data.removesuffix(b'""}}').replace(b"%", b"%%")
    return b'{"type":"assistant/chunk","seq":%d,"time":%d,"data":' + shared + b"%b}}}"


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
    """The fields of the event's `Stream`, and its text. This runs for every streamed token."""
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
        and not event.ignorable
    ):
        return (delta, turn, step, block, call_id, name), text
    return None


def _pack(run: Run) -> bytes:
    if len(run.texts) == 1:
        return _template(run.stream) % (run.first, run.times[0], codec.encode(run.texts[0]))
    gaps = list(map(sub, run.times[1:], run.times))
    if len(run.texts) < _MIN_RUN or max(map(abs, gaps)) > MAX_SAFE_INTEGER:
        return b"\n".join(expand(run))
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
