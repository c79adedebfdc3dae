"""Builds DSH v0 events from the parts of an agent's records.

The index stores no events, only an `EventSpec` for each, in groups that are the marks' locators.
Indexing and reading both use `build_event`, so they cannot disagree, and reading an event back
parses only the records that it is made of.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import Any

import msgspec
from msgspec import Struct

from afterword_common.events import assistant_message, tool_message, turn_data, user_message
from afterword_daemon.sources.protocol import Mark, Span
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import Event

Location = tuple[int | str, int, int]
"""A record's offset or row id, its length, and its checksum."""
Ref = tuple[Location, int]
"""A record, and the index of one of its parts."""
Loader = Callable[[Location], Sequence[Part]]
"""Returns a record's parts. Raises `Moved` if the record has gone or changed."""

# These numbers are stored in the index.
STEP_START, STEP_END, CALL, TURN_START, TURN_END, TITLE, PROMPT, CONTEXT, ANSWER, RESULT = range(10)


class EventSpec(Struct, array_like=True, gc=False):
    """What it takes to build one event."""

    kind: int
    elapsed: int
    """Milliseconds since the session began, which takes fewer bytes than a time."""
    turn: int
    step: int
    refs: tuple[Ref, ...] = ()
    detail: Any = None
    """What the records do not say. `build_event` shows what that is for each kind."""


_encode_locator = msgspec.msgpack.Encoder().encode
_decode_locator = msgspec.msgpack.Decoder(tuple[int, list[EventSpec]]).decode


def make_mark(seq: int, started: int, specs: list[EventSpec]) -> Mark:
    """Encode the specs of the events from `seq` on, in a session that began at `started`."""
    return Mark(seq, _encode_locator((started, specs)))


def read_events(spans: Iterable[Span], load: Loader, agent: str) -> Iterator[bytes]:
    """Yield the events of each span as JSON."""
    for (first, locator), start, stop in spans:
        started, specs = _decode_locator(locator)
        for seq, spec in enumerate(specs[start - first : stop - first], start):
            parts = [load(location)[number] for location, number in spec.refs]
            yield codec.encode(build_event(spec, seq, started, parts, agent, True))


def build_event(
    spec: EventSpec, seq: int, started: int, parts: Sequence[Any], agent: str, with_output: bool
) -> Event:
    """Build an event from the parts that `spec.refs` name. A tool's output can be left out."""
    kind, detail, time = spec.kind, spec.detail, started + spec.elapsed
    data: Json = {"turn": spec.turn, "step": spec.step}
    if kind == ANSWER:
        message_id, provider, model = detail
        data["message"] = assistant_message(message_id, _joined_blocks(parts), provider, model)
        return Event("assistant/message", seq, time, data, "append")
    if kind == RESULT:
        result = parts[0]
        output = _output_blocks(result.output) if with_output else []
        data["message"] = tool_message(f"message-{seq}", result.call_id, output, result.failed)
        return Event("tool/result", seq, time, data, "append")
    if kind == CALL:
        block = parts[0].blocks[detail]
        data.update(callId=block["id"], name=block["name"], arguments=block["arguments"])
        return Event("tool/call", seq, time, data)
    if kind in (STEP_START, STEP_END):
        return Event("step/start" if kind == STEP_START else "step/end", seq, time, data)
    if kind in (TURN_START, TURN_END):
        data = turn_data(spec.turn, detail)
        return Event("turn/start" if kind == TURN_START else "turn/end", seq, time, data)
    if kind == TITLE:
        data = {"title": detail, "messageSeqs": [], "source": {"kind": "user"}}
        return Event("session/title", seq, time, data)
    plugin = None if kind == PROMPT else agent
    data = user_message(parts[0].id or f"message-{seq}", parts[0].blocks, plugin)
    event = Event("user/message", seq, time, data, "append")
    if detail is not None:
        start, end, oldest = detail
        event.surface_op = {"op": "replace", "start": start, "end": end}
        # DSH requires every hidden message to be listed, and allows other seqs too.
        others = () if start == end else range(oldest, end + 1)
        event.source_event_seqs = sorted({start, *others})
    return event


def _joined_blocks(pieces: Sequence[Any]) -> list[Json]:
    """Join an answer's pieces. Agents sometimes write a piece twice, and it counts once."""
    blocks: list[Json] = pieces[0].blocks
    for piece in pieces[1:]:
        blocks = [*blocks, *filterfalse(blocks.__contains__, piece.blocks)]
    return blocks


def _output_blocks(output: Any) -> list[Json]:
    if isinstance(output, msgspec.Raw):
        try:
            output = content.decode(content.ANYTHING, output)
        except ValueError:
            return [content.text(str(memoryview(output), errors="replace"))]
    blocks = content.blocks_of(output)
    return blocks if blocks or not output else [content.text(codec.encode(output).decode())]
