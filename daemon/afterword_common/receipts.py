"""Replies to a rating or a lesson that was not saved. The hook uses them if the daemon is down."""

from afterword_common.escaping import harmless


def rating_not_saved(reason: str, note: str | None) -> str:
    """Return the failure message, with the note, since the prompt that held it is discarded."""
    reply = f"Afterword could not save this rating. {harmless(reason)}"
    return reply if note is None else f"{reply}\nYour note: {harmless(note)}"


def lesson_not_saved(reason: str) -> str:
    return f"Afterword could not save this lesson, but sent your prompt on. {harmless(reason)}"
