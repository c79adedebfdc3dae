"""Events in DSH's shapes, for hosts that record plain text. Current DSH can upgrade them all."""

import uuid

from afterword_schemas.base import Json
from afterword_schemas.errors import InvalidParams


def turn_start(turn: int) -> list[Json]:
    """Opens a turn, counted from 1, and its first step."""
    return [_event("turn/start", turn=turn), _event("step/start", turn=turn, step=1)]


def question(text: str) -> Json:
    message = {"id": str(uuid.uuid4()), "role": "user", "content": _content("question", text)}
    return _event("user/message", **message, source={"kind": "user"}) | {"surfaceOp": "append"}


def delta(turn: int, text: str) -> Json:
    """A piece of an answer that is still being streamed."""
    chunk = {"type": "text-delta", "index": 0, "text": _text("piece of an answer", text)}
    return _event("assistant/chunk", turn=turn, step=1, chunk=chunk)


def answer(
    turn: int, text: str, message_id: str, *, model: str = "unknown", provider: str = "unknown"
) -> Json:
    """The whole answer, which can be rated by its `message_id`."""
    source = {"kind": "model", "provider": provider, "model": model}
    content = _content("answer", text)
    message = {"id": message_id, "role": "assistant", "content": content, "source": source}
    # After deltas, current DSH demands either all of their seqs or an empty list. The seqs are not
    # known here, and the empty list says that the message stands by itself.
    placing = {"surfaceOp": "append", "sourceEventSeqs": []}
    return _event("assistant/message", turn=turn, step=1, message=message) | placing


def turn_end(turn: int) -> list[Json]:
    ended = _event("turn/end", turn=turn, reason={"kind": "completed"})
    return [_event("step/end", turn=turn, step=1), ended]


def _content(what: str, text: str) -> list[Json]:
    return [{"type": "text", "text": _text(what, text)}]


def _text(what: str, given: object) -> str:
    """An SDK's `content` may be None or a list, which must not be stored as if it were text."""
    if not isinstance(given, str):
        raise InvalidParams(
            f"The {what} must be a string, not {type(given).__name__}. "
            "`client.record` takes whole messages, with content parts and tool calls."
        )
    return given


def _event(kind: str, **data: object) -> Json:
    return {"type": kind, "data": data}
