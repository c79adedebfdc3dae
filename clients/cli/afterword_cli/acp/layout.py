"""Prompts, steps and ends as v0 events that current DSH can upgrade. No I/O.

Turns and steps count from 1 without a gap, every message lies inside a step, and every call has
its result before that step ends.
"""

import uuid
from collections.abc import Iterable, Iterator

from afterword import events
from afterword_cli.acp import content
from afterword_cli.acp.turns import INTERRUPTED, End, Piece, Prompt, Step, has_ended
from afterword_schemas.base import Json
from afterword_schemas.sessions import Summary

_SURFACE = {"surfaceOp": "append"}


class Layout:
    """Follows one log. It is told the `answers` there, since an id must name only one."""

    def __init__(self, provider: str, answers: Iterable[Json]) -> None:
        self._provider = provider
        self._taken = {answer.get("id") for answer in answers}
        self._turn = self._step = 0
        self._in_turn = self._in_step = False

    def events(self, log: Summary, piece: Piece) -> list[Json]:
        """What to append to `log` as it is now."""
        return [*self._find_place(log), *(e | {"time": piece.time} for e in self._lay(piece))]

    def _find_place(self, log: Summary) -> Iterator[Json]:
        """A turn that another writer left open, such as a proxy that was killed, is ended."""
        found = log.open_turn
        if found is not None and self._in_turn and found.turn == self._turn:
            return
        self._turn, self._in_turn, self._in_step = log.last_turn or 0, False, False
        if found is not None:
            self._turn, self._step = found.turn, found.step or 0
            self._in_turn, self._in_step = True, found.step is not None
            yield from self._end_turn(INTERRUPTED)

    def _lay(self, piece: Piece) -> Iterator[Json]:
        if isinstance(piece, End):
            yield from self._end_turn(piece.reason)
            return
        if not self._in_turn:
            self._turn, self._step, self._in_turn = self._turn + 1, 0, True
            yield _event("turn/start", turn=self._turn)
        if not self._in_step:
            self._step, self._in_step = self._step + 1, True
            yield self._step_event("step/start")
        if isinstance(piece, Prompt):
            yield from _prompt_events(piece)
        else:
            yield from self._answer_events(piece)
            yield from self._end_step()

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
        source = {"kind": "model", "provider": self._provider, "model": step.model}
        message = {"id": self._id_for(step), "role": "assistant", "content": blocks}
        yield self._step_event("assistant/message", message=message | {"source": source}) | _SURFACE
        for key, call in calls.items():
            yield self._step_event("tool/call", callId=key, **call)
        for call in step.calls:
            yield self._step_event("tool/result", message=_result_message(call)) | _SURFACE

    def _id_for(self, step: Step) -> str:
        given = step.message_id
        chosen = given if given and given not in self._taken else str(uuid.uuid4())
        self._taken.add(chosen)
        return chosen

    def _end_step(self) -> Iterator[Json]:
        if self._in_step:
            yield self._step_event("step/end")
        self._in_step = False

    def _end_turn(self, reason: Json) -> Iterator[Json]:
        yield from self._end_step()
        if self._in_turn:
            yield _event("turn/end", turn=self._turn, reason=reason)
        self._in_turn = False

    def _step_event(self, kind: str, **data: object) -> Json:
        return _event(kind, turn=self._turn, step=self._step, **data)


def _prompt_events(prompt: Prompt) -> Iterator[Json]:
    for text in content.embedded_files(prompt.blocks):
        injected = events.question(text)
        injected["data"]["source"] = {"kind": "plugin", "plugin": "afterword"}
        yield injected
    typed = events.question("")
    typed["data"]["content"] = [{"type": "text", "text": text} for text in prompt.texts]
    yield typed


def _result_message(call: Json) -> Json:
    output = content.tool_output(call) or ("" if has_ended(call) else "The call did not finish.")
    result = {
        "type": "tool-result",
        "toolCallId": call["toolCallId"],
        "content": [{"type": "text", "text": output}],
        "isError": call.get("status") != "completed",
    }
    source = {"kind": "tool", "callId": call["toolCallId"]}
    return {"id": str(uuid.uuid4()), "role": "user", "content": [result], "source": source}


def _event(kind: str, **data: object) -> Json:
    return {"type": kind, "data": data}
