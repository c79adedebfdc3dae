"""Converts prompts, steps and turn ends to v0 events that current DSH can upgrade. No I/O.

Turns and steps count from 1 without a gap, every message is inside a step, and every call has
its result before that step ends.
"""

import uuid
from collections.abc import Iterable, Iterator

from afterword_cli.acp import content
from afterword_cli.acp.turns import INTERRUPTED, End, Piece, Prompt, Step, has_ended
from afterword_common.events import (
    APPEND,
    Turns,
    assistant_message,
    tool_message,
    user_message,
)
from afterword_schemas.base import Json
from afterword_schemas.sessions import Summary


class Layout:
    """Builds one log's events. `answers` are those already stored, whose ids must not be reused."""

    def __init__(self, provider: str, answers: Iterable[Json]) -> None:
        self._provider = provider
        self._taken = {answer.get("id") for answer in answers}
        self._turns = Turns()

    def events(self, log: Summary, piece: Piece) -> list[Json]:
        """Return the events to append to `log` for this piece."""
        return [
            *self._find_place(log),
            *(e | {"time": piece.time} for e in self._events_for(piece)),
        ]

    def _find_place(self, log: Summary) -> Iterator[Json]:
        """End any turn that another writer, such as a killed proxy, left open."""
        found = log.open_turn
        if found is None:
            self._turns = Turns(log.last_turn or 0)
        elif not self._turns.in_turn or found.turn != self._turns.turn:
            self._turns = Turns(found.turn, found.step or 0, True, found.step is not None)
            yield from self._turns.end_turn(INTERRUPTED)

    def _events_for(self, piece: Piece) -> Iterator[Json]:
        if isinstance(piece, End):
            yield from self._turns.end_turn(piece.reason)
            return
        yield from self._turns.enter_step()
        if isinstance(piece, Prompt):
            yield from _prompt_events(piece)
        else:
            yield from self._answer_events(piece)
            yield from self._turns.end_step()

    def _answer_events(self, step: Step) -> Iterator[Json]:
        said = {"reasoning": "".join(step.thoughts), "text": "".join(step.texts)}
        blocks = [{"type": kind, "text": text} for kind, text in said.items() if text]
        calls = {
            call["toolCallId"]: {
                "name": content.tool_name(call),
                "arguments": content.tool_arguments(call),
            }
            for call in step.calls
        }
        blocks += [{"type": "tool-call", "id": key, **call} for key, call in calls.items()]
        if not blocks:
            return
        message = assistant_message(self._id_for(step), blocks, self._provider, step.model)
        yield self._turns.event("assistant/message", message=message) | APPEND
        for key, call in calls.items():
            yield self._turns.event("tool/call", callId=key, **call)
        for call in step.calls:
            yield self._turns.event("tool/result", message=_result_message(call)) | APPEND

    def _id_for(self, step: Step) -> str:
        given = step.message_id
        chosen = given if given and given not in self._taken else str(uuid.uuid4())
        self._taken.add(chosen)
        return chosen


def _prompt_events(prompt: Prompt) -> Iterator[Json]:
    messages = [([text], "afterword") for text in content.embedded_files(prompt.blocks)]
    for texts, plugin in [*messages, (prompt.texts, None)]:
        blocks = [{"type": "text", "text": text} for text in texts]
        yield {
            "type": "user/message",
            "data": user_message(str(uuid.uuid4()), blocks, plugin),
        } | APPEND


def _result_message(call: Json) -> Json:
    output = content.tool_output(call) or ("" if has_ended(call) else "The call did not finish.")
    blocks, failed = [{"type": "text", "text": output}], call.get("status") != "completed"
    return tool_message(str(uuid.uuid4()), call["toolCallId"], blocks, failed)
