"""Copies the start of a log into a new one."""

import contextlib
from collections.abc import Iterator
from itertools import groupby, islice

import msgspec

from afterword_daemon.index.log import Log
from afterword_daemon.index.record import Root
from afterword_daemon.log import creation, packing
from afterword_schemas import codec, errors
from afterword_schemas.errors import InvalidParams
from afterword_schemas.sessions import ForkParams, Header, NewEvent

_PACKED_AT_ONCE = 128

_CHUNK_START = b'{"type":"assistant/chunk",'


def stage(own: Root, params: ForkParams, log: Log) -> tuple[Header, str]:
    """Write the fork's log under a temporary name, and return its header and that path."""
    source = log.header
    if source.version != 0:
        raise errors.FormatUnsupported(
            f"Session {source.id!r} is in format v{source.version}, and only v0 can be forked.",
            version=source.version,
        )
    log.check_intact(params.before_seq)
    if params.before_seq > log.next_seq:
        raise errors.InvalidParams(f"`beforeSeq` is past the end, which is {log.next_seq}.")
    header = creation.fork_header(source, params.new_session_id, params.before_seq)
    rows = seed_rows(log, params.before_seq)
    return header, creation.stage(own.path, header, rows)


def seed_rows(
    source: Log, before_seq: int, *, between_turns: bool = True
) -> Iterator[bytes | packing.Run]:
    """Yield the source's events below `before_seq`, for a fork. Stream chunks are packed again."""
    open_turn = None
    with contextlib.closing(source.between(0, before_seq)) as stored:
        for is_chunk, group in groupby(stored, lambda line: line.startswith(_CHUNK_START)):
            if is_chunk:
                yield from _packed(group)
                continue
            for line in group:
                event = codec.decode(line)
                if event["type"] in ("turn/start", "turn/end"):
                    open_turn = event["seq"] if event["type"] == "turn/start" else None
                yield line
    if between_turns and open_turn is not None:
        raise InvalidParams(
            f"beforeSeq {before_seq} is inside the turn that starts at seq {open_turn}. "
            "A fork must be cut between turns."
        )


def _packed(chunks: Iterator[bytes]) -> Iterator[bytes | packing.Run]:
    while lines := list(islice(chunks, _PACKED_AT_ONCE)):
        try:
            events = msgspec.convert(codec.decode(b"[%b]" % b",".join(lines)), list[NewEvent])
        except msgspec.ValidationError:
            yield from lines  # They have keys that only another program knows.
        else:
            yield from packing.to_rows(events, events[0].seq or 0, 0)
