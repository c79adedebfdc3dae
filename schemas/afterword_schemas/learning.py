"""Params and results of `learn.*`. The client takes each request to a model, and the reply back."""

from typing import Annotated

from msgspec import Meta

from afterword_schemas.base import Params, Result, Time

MAX_REPLY_CHARS = 1_000_000


class PrepareParams(Params):
    """`cwd` names the project. With `again`, what a model has read before is included too."""

    cwd: str
    since: Time | None = None
    until: Time | None = None
    again: bool | None = None
    cursor: str | None = None


class LearnBatch(Result, kw_only=True):
    """`request` is the text for a model, and absent if nothing is left to read.

    `itemIds` name what is in it. The other fields cover this and all later `batches`: `prompts`
    by agent, thumbs-down `notes`, instruction `files`, and `lessons` that have no check.
    """

    request: str | None = None
    item_ids: list[str]
    batches: int
    prompts: dict[str, int]
    notes: int
    files: list[str]
    lessons: int
    next_cursor: str | None = None
    indexing: bool | None = None


class SubmitParams(Params):
    """`reply` is the model's answer to the request that had these `itemIds`."""

    cwd: str
    reply: Annotated[str, Meta(max_length=MAX_REPLY_CHARS)]
    item_ids: list[str]


class Rejection(Result):
    """A proposed rule, and why it or its check was discarded."""

    text: str
    reason: str


class Learned(Result):
    """Of the reply's rules, `added` were new, and `merged` had been proposed before.

    The items count as read, unless the reply had rules and none of their quotes was found.
    """

    added: int
    merged: int
    rejected: list[Rejection]
    read: bool
