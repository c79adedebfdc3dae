"""The reply to a rating that could not be saved. Clients use it if the daemon does not answer."""

from afterword_common.escaping import harmless


def rating_not_saved(reason: str, note: str | None) -> str:
    """Give the note back, since the prompt that held it goes nowhere else."""
    reply = f"Afterword could not save this rating. {harmless(reason)}"
    return reply if note is None else f"{reply}\nYour note: {harmless(note)}"
