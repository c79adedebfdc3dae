"""A draft says how to make one of DSH's v0 events from an agent's records.

A locator is a short run of drafts. The index and the readers get their events from `render`, so
the two cannot disagree, and reading an event back touches only the records that it was made of.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from afterword_common.events import (
    assistant_message,
    tool_message,
    turn_data,
    user_message,
)
from afterword_daemon.sources.protocol import Mark, Span
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import Event

Record = tuple[int | str, int]
"""Where a record is, and a checksum of it."""
Ref = tuple[int | str, int, int]
"""A record, and the number of one of its parts."""
Loader = Callable[[Record], Sequence[Part]]
"""Raises `Moved` if the record is not there, or is another."""

# These numbers are stored in the index.
TURN_START, TURN_END, STEP_START, STEP_END, TITLE, PROMPT, CONTEXT, ANSWER, CALL, RESULT = range(10)
_TYPES = {
    TURN_START: "turn/start",
    TURN_END: "turn/end",
    STEP_START: "step/start",
    STEP_END: "step/end",
    TITLE: "session/title",
    PROMPT: "user/message",
    CONTEXT: "user/message",
    ANSWER: "assistant/message",
    CALL: "tool/call",
    RESULT: "tool/result",
}


class Draft(Struct, array_like=True, gc=False):
    kind: int
    delay: int
    """Milliseconds after the time of its run, which takes fewer bytes than a time."""
    turn: int
    step: int
    refs: tuple[Ref, ...] = ()
    detail: Any = None
    """What the records do not say. `render` shows what that is for each kind."""


class Run(Struct, array_like=True):
    """The drafts of one mark. An answer is always the first of its run."""

    seq: int
    time: int
    drafts: list[Draft]

    def mark(self) -> Mark:
        return Mark(self.seq, _encode((self.time, self.drafts)))


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[int, list[Draft]]).decode


def read_back(spans: Iterable[Span], load: Loader, agent: str) -> Iterator[bytes]:
    for (first, locator), start, stop in spans:
        run = Run(first, *_decode(locator))
        for seq in range(start, min(stop, first + len(run.drafts))):
            yield codec.encode(render(run, seq, load, agent, outputs=True))


def render(run: Run, seq: int, load: Loader, agent: str, *, outputs: bool) -> Event:
    """Without `outputs`, what tools printed is left out."""
    draft = run.drafts[seq - run.seq]
    kind, detail = draft.kind, draft.detail
    data: Json = {"turn": draft.turn, "step": draft.step}
    event = Event(_TYPES[kind], seq, run.time + draft.delay, data)
    if kind in (STEP_START, STEP_END):
        return event
    parts: list[Any] = [load(ref[:2])[ref[2]] for ref in draft.refs]
    if kind == ANSWER:
        message_id, provider, model = detail
        blocks = [block for part in parts for block in part.blocks]
        data["message"] = assistant_message(message_id, blocks, provider, model)
        event.surface_op = "append"
    elif kind == CALL:
        block = parts[0].blocks[detail]
        data.update(callId=block["id"], name=block["name"], arguments=block["arguments"])
    elif kind == RESULT:
        result = parts[0]
        printed = _printed(result.output) if outputs else []
        data["message"] = tool_message(f"message-{seq}", result.call_id, printed, result.failed)
        event.surface_op = "append"
    elif kind in (TURN_START, TURN_END):
        event.data = turn_data(draft.turn, detail)
    elif kind == TITLE:
        event.data = {"title": detail, "messageSeqs": [], "source": {"kind": "user"}}
    else:
        plugin = None if kind == PROMPT else agent
        event.data = user_message(parts[0].id or f"message-{seq}", parts[0].blocks, plugin)
        event.surface_op = "append"
        if detail is not None:
            start, end, oldest = detail
            event.surface_op = {"op": "replace", "start": start, "end": end}
            # DSH wants every hidden node listed, and allows more.
            others = () if start == end else range(oldest, end + 1)
            event.source_event_seqs = sorted({start, *others})
    return event


def _printed(output: Any) -> list[Json]:
    if isinstance(output, msgspec.Raw):
        try:
            output = content.decode(content.ANYTHING, output)
        except ValueError:
            return [content.text(str(memoryview(output), errors="replace"))]
    blocks = content.blocks_of(output)
    return blocks if blocks or not output else [content.text(codec.encode(output).decode())]
