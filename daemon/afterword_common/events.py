"""Builds turn, step and message events in the shapes that every version of DSH accepts. No I/O.

DSH requires that turns and steps count from 1 without a gap, and that every message is in a step.
"""

from dataclasses import dataclass

from afterword_schemas.base import Json

COMPLETED: Json = {"kind": "completed"}
APPEND: Json = {"surfaceOp": "append"}
"""Merge this into a message's event to add the message at the end of the conversation."""


@dataclass
class Turns:
    """A position in a log. Each method returns the events that move it, and updates it."""

    turn: int = 0
    step: int = 0
    in_turn: bool = False
    in_step: bool = False

    def enter_step(self) -> list[Json]:
        """Open a turn and a step, unless they are open."""
        events = []
        if not self.in_turn:
            self.turn, self.step, self.in_turn = self.turn + 1, 0, True
            events.append({"type": "turn/start", "data": turn_data(self.turn)})
        if not self.in_step:
            self.step, self.in_step = self.step + 1, True
            events.append(self.event("step/start"))
        return events

    def end_step(self) -> list[Json]:
        """Close the step, if one is open."""
        was_open, self.in_step = self.in_step, False
        return [self.event("step/end")] if was_open else []

    def end_turn(self, reason: Json = COMPLETED) -> list[Json]:
        """Close the step and the turn, if they are open."""
        events = self.end_step()
        if self.in_turn:
            events.append({"type": "turn/end", "data": turn_data(self.turn, reason)})
        self.in_turn = False
        return events

    def event(self, kind: str, **data: object) -> Json:
        """Build an event of the current step."""
        return {"type": kind, "data": {"turn": self.turn, "step": self.step, **data}}


def turn_data(turn: int, reason: Json | None = None) -> Json:
    """Build the data of `turn/start`, or with a `reason` of `turn/end`."""
    return {"turn": turn} if reason is None else {"turn": turn, "reason": reason}


def user_message(message_id: str, content: list[Json], plugin: str | None = None) -> Json:
    """Build a person's prompt, or with `plugin` the context that a program added."""
    source = {"kind": "user"} if plugin is None else {"kind": "plugin", "plugin": plugin}
    return {"id": message_id, "role": "user", "content": content, "source": source}


def assistant_message(message_id: str, content: list[Json], provider: str, model: str) -> Json:
    """Build a model's answer."""
    source = {"kind": "model", "provider": provider, "model": model}
    return {"id": message_id, "role": "assistant", "content": content, "source": source}


def tool_message(message_id: str, call_id: str, content: list[Json], failed: bool | None) -> Json:
    """Build a tool's result. With `failed` None, it has no `isError`."""
    block: Json = {"type": "tool-result", "toolCallId": call_id, "content": content}
    if failed is not None:
        block["isError"] = failed
    source = {"kind": "tool", "callId": call_id}
    return {"id": message_id, "role": "user", "content": [block], "source": source}
