"""Params and result of `session.search`."""

from typing import Literal

from afterword_schemas.base import Id, PageSize, Params, Result, Time


class SessionSearchParams(Params):
    """All words must match, in any order, case or width. Quotes ask for a phrase.

    `model` chooses its answers and the prompts that it answered. `since` and `until` go by each
    message's own time, and `until` is exclusive. `sessionIds` keeps only those sessions.
    """

    query: str
    agent: str | None = None
    cwd: str | None = None
    model: str | None = None
    since: Time | None = None
    until: Time | None = None
    limit: PageSize | None = None
    cursor: str | None = None
    session_ids: list[Id] | None = None


class Hit(Result):
    """A prompt or an answer. `highlights` are [start, end) ranges of code points in `snippet`."""

    session_id: str
    message_id: str
    seq: int
    time: int
    role: Literal["user", "assistant"]
    agent: str
    snippet: str
    highlights: list[list[int]]
    title: str | None = None
    cwd: str | None = None


class HitPage(Result):
    """`total` counts the hits of all pages. While `indexing`, more may come."""

    hits: list[Hit]
    total: int
    next_cursor: str | None = None
    indexing: bool | None = None
