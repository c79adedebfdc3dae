"""The compare-and-set rules of `messageFeedback.*`. Plain functions with no I/O."""

import uuid

from afterword_schemas.errors import InvalidParams, TooLarge
from afterword_schemas.feedback import MAX_BETTER_BYTES, Item, PutParams, Refusal
from afterword_schemas.text import trim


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
