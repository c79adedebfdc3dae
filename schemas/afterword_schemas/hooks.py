"""Params and results of `hook.*`: one method for each event of an agent's loop."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from afterword_schemas.base import Id, Params, Result, Time

HookScope = Literal["session", "task", "project"]
StartReason = Literal["startup", "resume", "clear", "compact", "rewind", "subagent"]


class HookParams(Params, kw_only=True):
    """The conversation in which the event happened. It need not be stored yet.

    `scope` says whose thumbs-downs go to the model, and is `task` by default.
    `subagentId` is set if a subagent runs under its parent's `sessionId`. `maxChars` is the most
    context that the host can take at this event; 0 if it can take none. After `deadline` the caller
    no longer waits, so nothing counts as delivered or stopped.
    """

    session_id: Id
    cwd: str
    agent: str | None = None
    subagent_id: Id | None = None
    transcript_path: str | None = None
    scope: HookScope | None = None
    max_chars: Annotated[int, Meta(ge=0)] | None = None
    deadline: Time | None = None


class StartParams(HookParams, kw_only=True):
    """The model's context is new, or may have lost what was delivered."""

    reason: StartReason | None = None


class PromptParams(HookParams, kw_only=True):
    """`prompt` is what a person typed; leave it out if a program wrote the prompt.

    With `rate`, a prompt that starts with `-1:` or `+1:` is a rating. `midTurn` says that the agent
    is still working, so the reply's `context` also delivers that rating at once. A prompt that
    starts with `lesson:` saves its first paragraph as a lesson for the project, and goes on.
    """

    prompt: str | None = None
    rate: bool | None = None
    mid_turn: bool | None = None


class ToolParams(HookParams, kw_only=True):
    """`tool` and `input` are the agent's own name for the tool, and the call's arguments."""

    tool: str
    input: Any
    call_id: str | None = None


class ToolResultParams(ToolParams, kw_only=True):
    failed: bool | None = None


class StopParams(HookParams, kw_only=True):
    """`again` says that a hook has already sent the agent back in this turn."""

    again: bool | None = None


class HookReply(Result):
    """What the host should do. An empty reply means "carry on", and never approves a call.

    `context` is for the model, and `message` for the user. With `block`, keep the prompt from the
    model and show the user that text; or refuse the call or the stop, and give the model that text.
    """

    context: str | None = None
    message: str | None = None
    block: str | None = None
    lesson_ids: list[str] | None = None


class PreviewHookParams(Params):
    """`scope` defaults to the one that this conversation's hook used last."""

    session_id: Id
    scope: HookScope | None = None
