"""The rules for rating an answer, which every client shares."""

import sqlite3
import uuid

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.feedback.rating_history import UndoStep, last_with_thumb
from afterword_daemon.feedback.session_feedback import OURS, Excerpt, SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.index.log import Log, Target
from afterword_schemas.base import Absent
from afterword_schemas.errors import (
    InvalidParams,
    NoteTooLarge,
    TargetNotFound,
    TooLarge,
    VersionConflict,
)
from afterword_schemas.feedback import (
    MAX_BETTER_BYTES,
    DeleteOutcome,
    DeleteParams,
    Item,
    Items,
    JournalRow,
    ListOutcome,
    ListRatingsParams,
    PutOutcome,
    PutParams,
    RateParams,
    RatingChange,
    Refusal,
)
from afterword_schemas.messages import message_text
from afterword_schemas.sessions import SessionParams
from afterword_schemas.text import trim


def list_ratings(store: FeedbackStore, log: Log | None, params: ListRatingsParams) -> ListOutcome:
    """Return a session's ratings.

    A changed rating keeps its position, so paging during writes neither skips nor repeats any.
    """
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
        if params.if_version != (current and current.version):
            return PutOutcome(False, error=Refusal("version-conflict", current=current))
        item = _next_item(current, params, now_ms())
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


def rate(
    store: FeedbackStore, log: Log, params: RateParams, max_note_bytes: int, *, add_to_note: bool
) -> RatingChange:
    """Apply `feedback.rate`. `add_to_note` puts the note after the one that this thumb has now."""
    target = log.target(params.message_id) if params.message_id else latest_answer(log)
    message_id = params.message_id or (target.message["id"] if target else "")
    with store.transaction() as database:
        feedback = SessionFeedback(database, log)
        # An answer that its agent has abandoned is not in the log, but its rating can be changed.
        excerpt = Excerpt.of(target) if target else feedback.excerpt(message_id)
        if excerpt is None:
            missing = f"answer {message_id!r}" if message_id else "answer to rate yet"
            raise TargetNotFound(f"This conversation has no {missing}.", sessionId=log.header.id)
        current = feedback.item(message_id)
        if params.if_version not in (None, current.version if current else ""):
            message = "The rating has been changed elsewhere, so nothing was saved."
            raise VersionConflict(message, current=current)
        earlier: Item | JournalRow | None = None
        note = params.note
        if current and current.rating == params.rating:
            earlier = current
            note = _joined(current.note, note) if add_to_note else note
        elif feedback.last_change(message_id)[0] >= 0:
            earlier = last_with_thumb(database, log.header.id, message_id, params.rating)
        wanted = PutParams(
            log.header.id,
            message_id,
            params.rating,
            _reason(note, earlier.note if earlier else None),
            (earlier.category if earlier else None)
            if params.category is None
            else params.category or None,
            current.version if current else None,
            _reason(params.better, earlier.better if earlier else None),
        )
        check_better(wanted)
        if too_large := check_note(wanted.note, max_note_bytes):
            message = f"A note may take {max_note_bytes} bytes of UTF-8. Shorten it."
            raise NoteTooLarge(message, maxBytes=max_note_bytes, actualBytes=too_large.actual_bytes)
        item = _next_item(current, wanted, now_ms())
        if item is not current:
            feedback.put(item, excerpt, OURS)
    replaced = None if item is current else current
    return RatingChange(log.header.id, message_id, excerpt.answer, item, replaced)


def undo(
    store: FeedbackStore, log: Log, step: UndoStep, target: Target | None, branch: str | None
) -> RatingChange:
    """Put a rating back as it was before `step`. `target` is its answer, in `branch` if given.

    If the answer is gone this raises, but the step counts as taken, so the next undo can go on.
    """
    with store.transaction() as database:
        feedback, item = SessionFeedback(database, log), None
        current, before = feedback.item(step.message_id), step.before
        excerpt = feedback.excerpt(step.message_id) or (target and Excerpt.of(target))
        time = max(now_ms(), feedback.last_change(step.message_id)[0])
        if before is None or before.rating is None or not excerpt:
            feedback.delete(step.message_id, time, OURS, undoes=step.cursor)
        else:
            reasons = before.note, before.category, None, before.better
            wanted = PutParams(step.session_id, step.message_id, before.rating, *reasons)
            item = _next_item(current, wanted, time)
            feedback.put(item, excerpt, OURS, branch=branch, undoes=step.cursor)
    if before and not excerpt:
        raise TargetNotFound(
            "That rating cannot be restored, since its answer is gone. "
            "Undo again to take back the change before it."
        )
    answer = excerpt.answer if excerpt else None
    return RatingChange(step.session_id, step.message_id, answer, item, current)


def latest_answer(log: Log) -> Target | None:
    """Return the last answer with text of the latest answered turn, or else its last tool call."""
    log.check_intact()
    found = None
    for target in log.last_turn_answers():
        if message_text(target.message).strip():
            return target
        found = found or target
    return found


def _reason(given: str | None, earlier: str | None) -> str | None:
    if given is None:
        return earlier
    return given if trim(given) else None


def _joined(note: str | None, addition: str | None) -> str | None:
    if not note or not addition:
        return addition
    return note if f"\n{addition}\n" in f"\n{note}\n" else f"{note}\n{addition}"


def _not_found(params: SessionParams) -> Refusal:
    return Refusal("session-not-found", params.session_id)


def check_note(note: str | None, max_bytes: int) -> Refusal | None:
    """Return a refusal if the note is blank or too long."""
    if note is None:
        return None
    if not trim(note):
        return Refusal("note-blank")
    size = len(note.encode())
    if size > max_bytes:
        return Refusal("note-too-large", max_bytes=max_bytes, actual_bytes=size)
    return None


def check_better(params: PutParams) -> None:
    """Raise if the corrected answer is invalid. These are errors, as refusal codes are DSH's."""
    if params.better is None:
        return
    if params.rating != "negative":
        raise InvalidParams("A corrected answer, `better`, goes with a thumbs-down only.")
    if not trim(params.better):
        raise InvalidParams("`better` is blank. Give the answer that was wanted, or leave it out.")
    if len(params.better.encode()) > MAX_BETTER_BYTES:
        message = f"A corrected answer may take {MAX_BETTER_BYTES} bytes of UTF-8. Shorten it."
        raise TooLarge(message, limit=MAX_BETTER_BYTES)


def _next_item(current: Item | None, params: PutParams, now: int) -> Item:
    """Return the item after a put, which is `current` itself if nothing changes."""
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
    """Return a refusal if `if_version` is not the current version."""
    if current is not None and if_version != current.version:
        return Refusal("version-conflict", current=current)
    return None


def theirs_wins(time: int, changed_at: int, ours_at: int) -> bool:
    """Return whether a change that DSH made at `time` replaces what is stored.

    It must be later than the last change made here. DSH's own changes often share a
    millisecond, and then the order in its files decides.
    """
    return time > ours_at and time >= changed_at
