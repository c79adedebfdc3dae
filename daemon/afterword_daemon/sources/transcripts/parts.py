"""The vocabulary into which every agent's records are translated.

A record's parts depend on that record alone, so that an event can be made again from its records.
"""

from typing import Any, Literal

from msgspec import Struct

from afterword_schemas.base import Json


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
    """A model's response, or a piece of one. Pieces that follow with the same id are joined."""

    id: str
    blocks: list[Json]
    model: str | None = None
    provider: str | None = None
    loose: bool = False
    """It joins an answer with any id, unless a tool has replied to that one."""
    whole: bool = False
    """It replaces the earlier pieces."""


class Result(Struct, gc=False):
    """`output` is the agent's own content, perhaps `Raw`. It is decoded only to be shown."""

    call_id: str
    output: Any
    failed: bool = False


class Summary(Struct, gc=False):
    """A compaction. The model sees this in place of all before the anchor `kept_from`."""

    id: str
    blocks: list[Json]
    kept_from: str | None = None


class Anchor(Struct, gc=False):
    """Names this point of the conversation, for a later `Summary`."""

    name: str


class Title(Struct, gc=False):
    """It replaces one whose rank is no higher. Rank 0 serves only before the first prompt."""

    text: str
    rank: int = 1


class Model(Struct, gc=False):
    """Who gives the answers that follow, where those do not say."""

    name: str | None = None
    provider: str | None = None


class Ending(Struct, gc=False):
    """The turn is over, for one of DSH's reasons."""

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
    | Ending
)

COMPLETED = Ending({"kind": "completed"})
CUT_SHORT = Ending({"kind": "max-tokens"})
INTERRUPTED = Ending({"kind": "aborted", "reason": {"kind": "user"}})
_FAILURE_CHARS = 1000


def failure(message: object, code: object = None) -> Ending:
    error = {"message": str(message or "")[:_FAILURE_CHARS], "code": str(code or "unknown")}
    return Ending({"kind": "error", "error": error})
