"""Events in DSH's shapes, for hosts that record plain text. Current DSH can upgrade them all."""

import uuid

from afterword_schemas.base import Json


def turn_start(turn: int) -> list[Json]:
    """Opens a turn, counted from 1, and its first step."""
    return [_event("turn/start", turn=turn), _event("step/start", turn=turn, step=1)]


def question(text: str) -> Json:
    message = {"id": str(uuid.uuid4()), "role": "user", "content": _text(text)}
    return _event("user/message", **message, source={"kind": "user"}) | {"surfaceOp": "append"}


def delta(turn: int, text: str) -> Json:
    """A piece of an answer that is still being streamed."""
    chunk = {"type": "text-delta", "index": 0, "text": text}
    return _event("assistant/chunk", turn=turn, step=1, chunk=chunk)


def answer(
    turn: int, text: str, message_id: str, *, model: str = "unknown", provider: str = "unknown"
) -> Json:
    """The whole answer, which can be rated by its `message_id`."""
    source = {"kind": "model", "provider": provider, "model": model}
    message = {"id": message_id, "role": "assistant", "content": _text(text), "source": source}
    return _event("assistant/message", turn=turn, step=1, message=message) | {"surfaceOp": "append"}


def turn_end(turn: int) -> list[Json]:
    ended = _event("turn/end", turn=turn, reason={"kind": "completed"})
    return [_event("step/end", turn=turn, step=1), ended]


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _event(kind: str, **data: object) -> Json:
    return {"type": kind, "data": data}
