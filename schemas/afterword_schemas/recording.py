"""Params and results of `session.record`, and a history in the form that a model's API takes."""

from afterword_schemas.base import Id, Json, Result
from afterword_schemas.sessions import ChatFormat, SessionParams


class ChatParams(SessionParams):
    """`messages` is the whole list that the app holds. `format` defaults to `openai`.

    `model`, `tools` and `system` hold until others are given. `cwd` counts only for a new session.
    """

    messages: list[Json]
    format: ChatFormat | None = None
    model: Id | None = None
    tools: list[Json] | None = None
    system: str | list[Json] | None = None
    cwd: str | None = None


class RecordedChat(Result):
    """`messageIds` has one id for each message given. `sessionId` is another one after a fork."""

    session_id: str
    message_ids: list[str]


class History(Result):
    """`system` is the system prompt, where the format keeps it outside the list."""

    messages: list[Json]
    next_seq: int
    system: str | None = None
    next_cursor: str | None = None
    request: Json | None = None
