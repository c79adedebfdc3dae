"""Splits `session/update`s into the prompts, steps and turn ends that a log holds. No I/O.

A step is one message of the agent's with the tools that it called. It is returned only when it is
complete, so a log never holds a call without its result, wherever the proxy is stopped.
"""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from afterword_cli.acp import content
from afterword_schemas.base import Json

UNKNOWN_MODEL = "unknown"
COMPLETED: Json = {"kind": "completed"}
INTERRUPTED: Json = {"kind": "interrupted"}
_REASONS: dict[object, Json] = {
    "cancelled": {"kind": "aborted", "reason": {"kind": "user"}},
    "refusal": {"kind": "blocked"},
    "max_tokens": {"kind": "max-tokens"},
}


def _now() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Prompt:
    blocks: list[Json]
    time: int = field(default_factory=_now)

    @property
    def texts(self) -> list[str]:
        return [content.text_of(block) for block in self.blocks]


@dataclass
class Step:
    """`calls` are ACP's tool calls, each with its updates applied and what it `printed`."""

    model: str
    message_id: str | None = None
    thoughts: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)
    time: int = field(default_factory=_now)


@dataclass
class End:
    reason: Json
    time: int = field(default_factory=_now)


Piece = Prompt | Step | End


def reason_of(response: Json) -> Json:
    """Return DSH's reason for the end of a turn, given the agent's response to a prompt."""
    if error := response.get("error"):
        failure = {key: str(error.get(key)) for key in ("message", "code")}
        return {"kind": "error", "error": failure}
    return _REASONS.get((response.get("result") or {}).get("stopReason"), COMPLETED)


def has_ended(call: Json) -> bool:
    return call.get("status") in ("completed", "failed")


class Turn:
    """What the agent says and does for one prompt."""

    def __init__(self) -> None:
        self.answered = False
        """The agent has said or done something."""
        self._steps: deque[Step] = deque()
        self._calls: dict[str, Json] = {}

    def add(self, update: Json, model: str) -> list[Piece]:
        """Add an update, and return the steps that it completes."""
        last = self._steps[-1] if self._steps else None
        match update:
            case {"sessionUpdate": "agent_thought_chunk", "content": dict(block)}:
                step = last if last and not (last.texts or last.calls) else self._begin(model)
                step.thoughts.append(content.text_of(block))
            case {"sessionUpdate": "agent_message_chunk", "content": dict(block)}:
                given = update.get("messageId")
                other = last and last.texts and given not in (None, last.message_id)
                step = last if last and not (last.calls or other) else self._begin(model)
                step.message_id = given or step.message_id
                step.texts.append(content.text_of(block))
                step.time = _now()
                self.answered = True
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(call_id)}:
                if call_id not in self._calls:
                    # A call made after all the others have ended followed from their results.
                    later = last and last.calls and all(map(has_ended, last.calls))
                    step = last if last and not later else self._begin(model)
                    step.calls.append(self._calls.setdefault(call_id, {"printed": []}))
                self._calls[call_id] |= {k: v for k, v in update.items() if v is not None}
                self._calls[call_id]["printed"].append(content.printed(update))
                self.answered = True
        whole: list[Piece] = []
        while len(self._steps) > 1 and all(map(has_ended, self._steps[0].calls)):
            whole.append(self._steps.popleft())
        return whole

    def terminal_showed(self, terminal_id: str, output: str) -> None:
        """Store the output so far of a command that the editor runs for the agent."""
        for call in self._calls.values():
            if any(item.get("terminalId") == terminal_id for item in call.get("content") or ()):
                call["printed"] = [output]

    def end(self, reason: Json) -> list[Piece]:
        return [*self._steps, End(reason)]

    def _begin(self, model: str) -> Step:
        self._steps.append(Step(model))
        return self._steps[-1]


class History:
    """What `session/load` replays. It says neither when a turn was, nor which model answered."""

    def __init__(self) -> None:
        self._turns: list[tuple[Prompt, list[Json]]] = []

    def __bool__(self) -> bool:
        return bool(self._turns)

    def add(self, update: Json) -> None:
        if update.get("sessionUpdate") == "user_message_chunk":
            if not self._turns or self._turns[-1][1]:
                self._turns.append((Prompt([]), []))
            self._turns[-1][0].blocks.append(update["content"])
        elif self._turns and ("content" in update or "toolCallId" in update):
            self._turns[-1][1].append(update)

    def after(self, prompts: Sequence[str], answers: Sequence[str]) -> list[Piece]:
        """Return what follows the last turn that has one of these stored prompts or answers.

        Texts are compared because many agents make up new message ids for a replay. A history
        that has nothing in common with what is stored cannot be placed, and adds nothing.
        """
        unseen: Counter[tuple[type, str]] = Counter((Prompt, _bare([text])) for text in prompts)
        unseen.update((Step, _bare([text])) for text in answers)
        turns = [_pieces_of(prompt, updates) for prompt, updates in self._turns]
        start = len(turns) if prompts else 0
        for number, turn in enumerate(turns, 1):
            said = [(type(p), _bare(p.texts)) for p in turn if not isinstance(p, End) and p.texts]
            if any(unseen[key] > 0 for key in said):
                start = number
                unseen.subtract(said)
        return [piece for turn in turns[start:] for piece in turn]


def _pieces_of(prompt: Prompt, updates: Sequence[Json]) -> list[Piece]:
    turn = Turn()
    steps = [step for update in updates for step in turn.add(update, UNKNOWN_MODEL)]
    return [prompt, *steps, *turn.end(COMPLETED)]


def _bare(texts: Sequence[str]) -> str:
    return "".join("".join(texts).split())
