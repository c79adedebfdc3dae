"""Rating a conversation's last answer from its prompt, and the reply that the user reads.

The prompt goes nowhere else, so a reply always holds the note: as saved, or to be typed again.
"""

import os
from pathlib import Path

from afterword import AfterwordError, Client, errors
from afterword_cli.hook import rating_changes
from afterword_cli.terminal import selection
from afterword_cli.terminal.escaping import harmless, one_line
from afterword_cli.terminal.output import THUMBS, verdict
from afterword_schemas.feedback import Rating
from afterword_schemas.messages import message_text

_ANSWER_CHARS = 80


def rate_in_transcript(
    home: str, session_id: str | None, transcript: str | None, rating: Rating, note: str | None
) -> str:
    """The reply, for a host's conversation. Rating one that is not attached attaches it alone."""
    if not session_id:
        return not_saved("The agent did not say which conversation this is.", note)
    try:
        with Client(home) as client:
            # Even if the session is known: that may be from our copy, which ends where the
            # conversation was last attached, or from a file that the agent has left.
            if transcript and os.path.isfile(transcript) and not _is_read(client, transcript):
                client.attach(transcript)
            # Listing lets a transcript take over from the ACP proxy's log, if it has gone further.
            next(client.sessions(id_prefix=session_id), None)
            return rate_last_answer(client, session_id, rating, note)
    except AfterwordError as error:
        return not_saved(str(error), note)


def rate_last_answer(client: Client, session_id: str, rating: Rating, note: str | None) -> str:
    """The reply, whether or not the rating could be saved. This blocks, and raises nothing."""
    try:
        answer = selection.last_answer(client, session_id)
        if answer is None:
            return not_saved("This conversation has no answer to rate yet.", note)
        change = rating_changes.rate(client, session_id, answer.message["id"], rating, note)
    except errors.SessionNotFound:
        # Some agents make the transcript only with their first answer.
        return not_saved("The agent has stored no answer of this conversation.", note)
    except AfterwordError as error:
        return not_saved(str(error), note)
    excerpt = one_line(message_text(answer.message), _ANSWER_CHARS)
    lines = [f'Afterword saved {THUMBS[rating]} for "{excerpt}"']
    if change.new is not None and change.new.note is not None:
        lines.append(f"Note: {harmless(change.new.note)}")
    if (old := change.replaced) is not None:
        was = one_line(verdict(old.rating, old.category, old.note))
        lines.append(f"It replaces {was} (`afterword rate undo` brings that back).")
    return "\n".join(lines)


def not_saved(reason: str, note: str | None) -> str:
    reply = f"Afterword could not save this rating. {harmless(reason)}"
    return reply if note is None else f"{reply}\nYour note: {harmless(note)}"


def _is_read(client: Client, transcript: str) -> bool:
    path = Path(transcript).resolve()
    return any(map(path.is_relative_to, [client.home, *client.info().attached]))
