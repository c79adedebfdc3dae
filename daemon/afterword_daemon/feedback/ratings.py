"""The rules for rating an answer, which every client shares."""

import sqlite3
import uuid

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.feedback.session_feedback import OURS, Excerpt, SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.index.log import Log
from afterword_schemas.base import Absent
from afterword_schemas.errors import InvalidParams, TooLarge
from afterword_schemas.feedback import (
    MAX_BETTER_BYTES,
    DeleteOutcome,
    DeleteParams,
    Item,
    Items,
    ListOutcome,
    ListRatingsParams,
    PutOutcome,
    PutParams,
    Refusal,
)
from afterword_schemas.sessions import SessionParams
from afterword_schemas.text import trim


def list_ratings(store: FeedbackStore, log: Log | None, params: ListRatingsParams) -> ListOutcome:
    """A changed rating keeps its place, so paging beside a writer neither skips nor repeats one."""
    after = 0 if params.cursor is None else read_cursor("r", params.cursor, 1)[0]
    if log is None:
        return ListOutcome(False, error=_not_found(params))

    def read(database: sqlite3.Connection) -> Items:
        feedback = SessionFeedback(database, log)
        if params.limit is None and params.cursor is None:
            return Items(feedback.items())
        items, last = feedback.page(after, params.limit or 1000, PAGE_BYTES)
        return Items(items, None if last is None else make_cursor("r", last))

    return ListOutcome(True, store.read(read))


def put_rating(
    store: FeedbackStore, log: Log | None, params: PutParams, max_note_bytes: int
) -> PutOutcome:
    """Store a rating. Flush the log first, so that the rated answer is durable before it."""
    if refusal := check_note(params.note, max_note_bytes):
        return PutOutcome(False, error=refusal)
    check_better(params)
    if log is None:
        return PutOutcome(False, error=_not_found(params))
    target = log.target(params.message_id)
    if target is None:
        return PutOutcome(
            False, error=Refusal("target-not-found", params.session_id, params.message_id)
        )
    with store.transaction() as database:
        feedback = SessionFeedback(database, log)
        current = feedback.item(params.message_id)
        item = put(current, params, now_ms())
        if isinstance(item, Refusal):
            return PutOutcome(False, error=item)
        if item is not current:
            feedback.put(item, Excerpt.of(target), OURS)
    return PutOutcome(True, item)


def delete_rating(store: FeedbackStore, log: Log | None, params: DeleteParams) -> DeleteOutcome:
    if log is None:
        return DeleteOutcome(False, error=_not_found(params))
    with store.transaction() as database:
        feedback = SessionFeedback(database, log)
        current = feedback.item(params.message_id)
        if refusal := check_delete(current, params.if_version):
            return DeleteOutcome(False, error=refusal)
        if current is not None:
            feedback.delete(params.message_id, max(now_ms(), current.updated_at), OURS)
    return DeleteOutcome(True, Absent(True))


def _not_found(params: SessionParams) -> Refusal:
    return Refusal("session-not-found", params.session_id)


def check_note(note: str | None, max_bytes: int) -> Refusal | None:
    if note is None:
        return None
    if not trim(note):
        return Refusal("note-blank")
    size = len(note.encode())
    if size > max_bytes:
        return Refusal("note-too-large", max_bytes=max_bytes, actual_bytes=size)
    return None


def check_better(params: PutParams) -> None:
    """These are errors rather than refusals, whose codes are DSH's."""
    if params.better is None:
        return
    if params.rating != "negative":
        raise InvalidParams("A corrected answer, `better`, goes with a thumbs-down only.")
    if not trim(params.better):
        raise InvalidParams("`better` is blank. Give the answer that was wanted, or leave it out.")
    if len(params.better.encode()) > MAX_BETTER_BYTES:
        message = f"A corrected answer may take {MAX_BETTER_BYTES} bytes of UTF-8. Shorten it."
        raise TooLarge(message, limit=MAX_BETTER_BYTES)


def put(current: Item | None, params: PutParams, now: int) -> Item | Refusal:
    """The item after a put. It is `current` itself if nothing changes."""
    if params.if_version != (current and current.version):
        return Refusal("version-conflict", current=current)
    value = (params.rating, params.note, params.category, params.better)
    if current and (current.rating, current.note, current.category, current.better) == value:
        return current
    return Item(
        message_id=params.message_id,
        rating=params.rating,
        note=params.note,
        category=params.category,
        better=params.better,
        version=str(uuid.uuid4()),
        created_at=current.created_at if current else now,
        updated_at=max(now, current.updated_at) if current else now,
    )


def check_delete(current: Item | None, if_version: str | None) -> Refusal | None:
    if current is not None and if_version != current.version:
        return Refusal("version-conflict", current=current)
    return None


def theirs_wins(time: int, changed_at: int, ours_at: int) -> bool:
    """Whether a change that DSH made at `time` replaces what is stored.

    It must be later than the last change made here. DSH's own changes often share a
    millisecond, and then the order in its files decides.
    """
    return time > ours_at and time >= changed_at
