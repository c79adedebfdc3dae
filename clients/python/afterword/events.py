"""Events in DSH's shapes, for hosts that record plain text. Current DSH can upgrade them all."""

import uuid

from afterword_common.events import (
    APPEND,
    Turns,
    assistant_message,
    user_message,
)
from afterword_schemas.base import Json
from afterword_schemas.errors import InvalidParams


def turn_start(turn: int) -> list[Json]:
    """Return the events that open a turn, counted from 1, and its first step."""
    return Turns(turn - 1).enter_step()


def question(text: str) -> Json:
    """Return the event for a user's message."""
    message = user_message(str(uuid.uuid4()), _content("question", text))
    return {"type": "user/message", "data": message} | APPEND


def delta(turn: int, text: str) -> Json:
    """Return the event for a piece of an answer that is still being streamed."""
    chunk = {"type": "text-delta", "index": 0, "text": _text("piece of an answer", text)}
    return Turns(turn, 1).event("assistant/chunk", chunk=chunk)


def answer(
    turn: int, text: str, message_id: str, *, model: str = "unknown", provider: str = "unknown"
) -> Json:
    """Return the event for a whole answer, which can be rated by its `message_id`."""
    message = assistant_message(message_id, _content("answer", text), provider, model)
    # After deltas, current DSH demands either all of their seqs or an empty list. The seqs are not
    # known here, and the empty list says that the message stands by itself.
    placing = {"surfaceOp": "append", "sourceEventSeqs": []}
    return Turns(turn, 1).event("assistant/message", message=message) | placing


def turn_end(turn: int) -> list[Json]:
    """Return the events that close a turn and its step."""
    return Turns(turn, 1, in_turn=True, in_step=True).end_turn()


def _content(what: str, text: str) -> list[Json]:
    return [{"type": "text", "text": _text(what, text)}]


def _text(what: str, given: object) -> str:
    """Check that `given` is a string. An SDK's `content` may also be None or a list."""
    if not isinstance(given, str):
        raise InvalidParams(
            f"The {what} must be a string, not {type(given).__name__}. "
            "`client.record` takes whole messages, with content parts and tool calls."
        )
    return given
