"""Phrases that both the daemon and the command show to a user."""

from afterword_common.escaping import harmless
from afterword_schemas.text import CATEGORY_LABELS, THUMBS


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def verdict(rating: str | None, category: str | None, note: str | None) -> str:
    """Format a rating as its thumb, category and note."""
    label = f"[{CATEGORY_LABELS[category]['en']}]" if category else ""
    return " ".join(filter(None, (THUMBS[rating], label, note)))


def rating_not_saved(reason: str, note: str | None) -> str:
    """Return the failure message, with the note, since the prompt that held it is discarded."""
    reply = f"Afterword could not save this rating. {harmless(reason)}"
    return reply if note is None else f"{reply}\nYour note: {harmless(note)}"


def lesson_not_saved(reason: str) -> str:
    return f"Afterword could not save this lesson, but sent your prompt on. {harmless(reason)}"
