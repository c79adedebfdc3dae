"""The parts of a conversation, into which every agent's records are parsed.

A record's parts depend on that record alone, so an event can be rebuilt from its records.
"""

from typing import Any, Literal

from msgspec import Struct

from afterword_schemas.base import Json

_MAX_ERROR_CHARS = 1000


class Prompt(Struct, gc=False):
    """What a person typed. It begins a turn."""

    id: str
    blocks: list[Json]
    was_queued: bool = False
    """It may already have been shown, as a queued `Interjection`."""


class Interjection(Struct, gc=False):
    """What a person typed without beginning a turn, such as the reason for refusing a tool call.

    It is placed after the results of the calls that are running. If it is `queued`, it also waits
    for a `QueueChange`.
    """

    id: str
    blocks: list[Json]
    queued: bool = False


class QueueChange(Struct, gc=False):
    """The agent gives its queued interjections to the model, or drops the first or all of them."""

    action: Literal["deliver", "drop-first", "drop-all"]


class Context(Struct, gc=False):
    """What the agent, a hook or a command told the model."""

    id: str
    blocks: list[Json]


class Answer(Struct, gc=False):
    """A model's response, or a piece of it. Consecutive pieces with the same id are joined."""

    id: str
    blocks: list[Json]
    model: str | None = None
    provider: str | None = None
    joins_any: bool = False
    """This tool call joins the open answer whatever its id, unless that has had a result."""
    is_nested: bool = False
    """A script made this tool call, so it joins the open answer even after a result."""
    replaces: bool = False
    """This piece replaces the answer's earlier pieces."""


class Result(Struct, gc=False):
    """A tool's result. `output` is in the agent's format, and is decoded only to be shown."""

    call_id: str
    output: Any
    failed: bool = False


class Summary(Struct, gc=False):
    """A compaction. The model sees this in place of everything before the anchor `kept_from`."""

    id: str
    blocks: list[Json]
    kept_from: str | None = None


class Anchor(Struct, gc=False):
    """A name for this point of the conversation, to which a later `Summary` can refer."""

    name: str


class Title(Struct, gc=False):
    """A title. It replaces one of the same or a lower rank; rank 0 only serves before a prompt."""

    text: str
    rank: int = 1


class Model(Struct, gc=False):
    """The model of the answers that follow, for agents whose answers do not name it."""

    name: str | None = None
    provider: str | None = None


class Inherited(Struct, gc=False):
    """The start or the end of the history that a subagent copied from its parent.

    It is given as a record's last part, and takes effect before the record's other parts.
    """

    starts: bool


class Ending(Struct, gc=False):
    """The end of a turn. `reason` is as in a `turn/end` event."""

    reason: Json


Part = (
    Prompt
    | Interjection
    | QueueChange
    | Context
    | Answer
    | Result
    | Summary
    | Anchor
    | Title
    | Model
    | Inherited
    | Ending
)

COMPLETED = Ending({"kind": "completed"})
CUT_SHORT = Ending({"kind": "max-tokens"})
INTERRUPTED = Ending({"kind": "aborted", "reason": {"kind": "user"}})


def failure(message: object, code: object = None) -> Ending:
    """Build the ending of a turn that failed."""
    error = {"message": str(message or "")[:_MAX_ERROR_CHARS], "code": str(code or "unknown")}
    return Ending({"kind": "error", "error": error})
