"""Params and results of `session.*` and `subscription.*`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from afterword_schemas.base import (
    MAX_SAFE_INTEGER,
    Count,
    Id,
    Json,
    PageSize,
    Params,
    Positive,
    Problem,
    Result,
    Time,
)

ChatFormat = Literal["openai", "openai-responses", "anthropic"]


class Header(Result):
    """DSH's session header without its `type` key. Formats after v0 may add keys."""

    version: int
    id: str
    created_at: Time
    cwd: str | None = None
    parent_session: str | None = None
    seed_length: Count | None = None
    is_seeded: bool | None = None
    origin: str | None = None
    delegation_depth: int | None = None
    agent_preset: str | None = None


class NewEvent(Params, gc=False):
    """An event to append. The daemon fills in `seq` and `time`."""

    type: Id
    data: Any
    seq: Count | None = None
    time: Annotated[int, Meta(ge=-MAX_SAFE_INTEGER, le=MAX_SAFE_INTEGER)] | None = None
    surface_op: Literal["append"] | Json | None = None
    source_event_seqs: list[Count] | None = None
    ignorable: bool | None = None


class Event(Result, gc=False):
    """A stored event."""

    type: str
    seq: int
    time: int
    data: Any
    surface_op: str | Json | None = None
    source_event_seqs: list[int] | None = None
    ignorable: bool | None = None


class OpenTurn(Result):
    """A turn that has started, at `seq`, and not ended."""

    turn: int
    seq: int
    step: int | None = None


class Summary(Result):
    """A session's summary. `nextSeq` is absent only in a list that is still `indexing`.

    `model` gave the latest answer. `kept` marks Afterword's copy of a conversation whose agent no
    longer has it. `repository` is the main checkout of the session's git repository.
    """

    header: Header
    updated_at: int
    read_only: bool
    next_seq: int | None = None
    title: str | None = None
    open_turn: OpenTurn | None = None
    last_turn: int | None = None
    agent: str | None = None
    model: str | None = None
    kept: bool | None = None
    repository: str | None = None


class SessionParams(Params):
    session_id: Id


class CreateParams(Params):
    session_id: Id | None = None
    cwd: str | None = None
    created_at: Time | None = None
    parent_session: Id | None = None
    seed_length: Count | None = None
    origin: Literal["subagent"] | None = None
    delegation_depth: Count | None = None
    agent_preset: str | None = None


class Created(Result):
    header: Header


class RepeatableParams(SessionParams, kw_only=True):
    """A request that comes again with the same `writerId` and `counter` is stored once."""

    writer_id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    counter: Count | None = None


class AppendParams(RepeatableParams):
    """With `createdAt`, a session that has the id but not that time counts as not found."""

    events: list[NewEvent]
    flush: bool | None = None
    created_at: Time | None = None


class Appended(Result):
    """`createdAt` is the header's. It tells this session from a later one with the same id."""

    first_seq: int
    next_seq: int
    durable_seq: int
    created_at: int


class Flushed(Result):
    next_seq: int


class ReadParams(SessionParams):
    """With `deltas: false`, `assistant/chunk` events are left out, and the seqs have gaps."""

    from_seq: Count
    limit: Positive | None = None
    deltas: bool | None = None


class EventPage(Result):
    header: Header
    events: list[Event]
    next_seq: int
    has_more: bool


class ListParams(Params):
    cwd: str | None = None
    parent_session: Id | None = None
    subagents: bool | None = None
    id_prefix: str | None = None
    limit: PageSize | None = None
    cursor: str | None = None
    agent: str | None = None
    since: Time | None = None
    until: Time | None = None


class SessionPage(Result):
    sessions: list[Summary]
    problems: list[Problem]
    next_cursor: str | None = None
    indexing: bool | None = None


class MessagesParams(SessionParams):
    """`wellFormed` turns lone surrogates into U+FFFD, for JSON parsers that refuse them.

    With `format`, the view defaults to `model`, and the messages are ready to send to that API.
    """

    view: Literal["transcript", "model"] | None = None
    order: Literal["asc", "desc"] | None = None
    before_seq: Count | None = None
    include_request: bool | None = None
    well_formed: bool | None = None
    limit: Positive | None = None
    cursor: str | None = None
    format: ChatFormat | None = None


class Message(Result):
    """A message as it was stored, with its event's `seq` and `time`."""

    seq: int
    time: int
    message: Json


class MessagePage(Result):
    """`request` is the last `request/header` in view: system prompt, tools and model config."""

    messages: list[Message]
    next_seq: int
    next_cursor: str | None = None
    request: Json | None = None


class ForkParams(SessionParams):
    before_seq: Count
    new_session_id: Id | None = None


class Forked(Result):
    header: Header
    next_seq: int


class Imported(Result):
    """`added` counts the events that were not there before."""

    header: Header
    next_seq: int
    added: int
    problems: list[Problem]


class SubscribeParams(SessionParams):
    """An agent's latest answer can grow. That ends the subscription, unless `revisions` is set."""

    from_seq: Count
    revisions: bool | None = None


class WatchParams(Params):
    cwd: str | None = None


class CancelParams(Params):
    subscription_id: Id


class Subscribed(Result):
    subscription_id: str


class SubscribedToSession(Subscribed):
    """`createdAt` and `version` are the header's. They change if the log is replaced."""

    created_at: int
    version: int


class SessionEvents(Subscribed):
    """With `revisions`, `revised` is an earlier answer as it is now. Apply it before `events`."""

    session_id: str
    events: list[Event]
    next_seq: int
    revised: Event | None = None


class SessionChanged(Subscribed):
    session_id: str
    summary: Summary | None


class SubscriptionEnded(Subscribed):
    """`code` is `session-deleted`, `log-replaced`, or the word of an error."""

    code: str
