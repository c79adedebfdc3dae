"""What the user reads after typing a rating or a lesson into a prompt.

A rating's prompt goes nowhere else, so its receipt always holds the note: as saved, or to be sent
again.
"""

import sqlite3

from afterword_common.escaping import harmless, one_line
from afterword_common.wording import verdict
from afterword_daemon.common import projects
from afterword_daemon.lessons import complaints, revisions, similarity
from afterword_schemas.feedback import RatingChange
from afterword_schemas.lessons import OneLesson
from afterword_schemas.text import THUMBS

_ANSWER_CHARS = 80
# A new note is compared with this many of the project's latest.
_COMPARED_NOTES = 500


def rating_saved(change: RatingChange, repeats: int) -> str:
    """Describe a saved rating. `repeats` counts the earlier thumbs-downs with a similar note."""
    item, old = change.item, change.replaced
    assert item is not None
    answer = one_line(change.answer or "", _ANSWER_CHARS)
    lines = [f'Afterword saved {THUMBS[item.rating]} for "{answer}"']
    if item.note is not None:
        lines.append(f"Note: {harmless(item.note)}")
    if old is not None and old.rating != item.rating:
        described = one_line(verdict(old.rating, old.category, old.note))
        lines.append(f"It replaces {described} (`afterword rate undo` brings that back).")
    if change.warning is not None:
        lines.append(harmless(change.warning))
    if repeats:
        lines.append(
            f"You have made this complaint {repeats + 1} times in this project. To make it a rule "
            "for every conversation, send `lesson: ` and the rule."
        )
    return "\n".join(lines)


def lesson_saved(saved: OneLesson, *, is_whole_prompt: bool) -> str:
    lesson = saved.lesson
    lines = [f'Afterword saved lesson {lesson.id} for {lesson.cwd}: "{lesson.text}"']
    if not is_whole_prompt:
        lines.append("What follows the blank line went to the agent, but is not in the lesson.")
    for other in saved.related or ():
        verb = "repeat" if other.relation == "duplicate" else "contradict"
        lines.append(f'It may {verb} lesson {other.id}: "{other.text}"')
    lines.append(f"`afterword lesson retire {lesson.id}` takes it back.")
    return harmless("\n".join(lines))


def count_repeats(database: sqlite3.Connection, change: RatingChange, note: str, cwd: str) -> int:
    """Count the project's other thumbs-downs that are like `note`. 0 if a lesson is like it."""
    notes = complaints.newest(database, projects.checkout_root(cwd), limit=_COMPARED_NOTES)
    repeats = sum(
        (each.session_id, each.message_id) != (change.session_id, change.message_id)
        for each in complaints.resembling([note], None, notes)
    )
    lessons = revisions.in_use(database, cwd) if repeats else []
    keywords = similarity.keywords(note)
    if any(similarity.similarity(keywords, similarity.keywords(each.text)) for each in lessons):
        return 0
    return repeats
