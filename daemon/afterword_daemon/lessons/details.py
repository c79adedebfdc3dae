"""A lesson as the protocol shows it: with its history, and the thumbs-downs linked or similar."""

import sqlite3
from collections.abc import Sequence

from msgspec.structs import asdict

from afterword_daemon.lessons import complaints, revisions
from afterword_daemon.lessons.complaints import Complaint
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.lessons import Lesson, RatingLink, Revision

# This keeps a list of lessons under about a second.
_COMPARED_LINKS = 20


def describe(database: sqlite3.Connection, lessons: Sequence[LessonRevision]) -> list[Lesson]:
    """Return the lessons with their histories, linked ratings and similar thumbs-downs."""
    notes = complaints.newest(database, None) if lessons else []
    return [_describe(database, lesson, notes) for lesson in lessons]


def _describe(
    database: sqlite3.Connection, lesson: LessonRevision, notes: list[Complaint]
) -> Lesson:
    history = revisions.history(database, lesson.id)
    query = "SELECT session_id, message_id FROM lesson_ratings WHERE lesson = ? ORDER BY rated_at"
    links = database.execute(query, (lesson.id,)).fetchall()
    times = _times_of_linked_thumbs_downs(database, lesson.id)
    before = sum(time <= history[0].ts for time in times)
    return Lesson(
        **asdict(lesson.check),
        id=lesson.id,
        version=lesson.version,
        text=lesson.text,
        scope="global" if lesson.cwd is None else "project",
        cwd=lesson.cwd,
        created_at=history[0].ts,
        updated_at=lesson.ts,
        retired_at=lesson.ts if lesson.retired else None,
        ratings=[RatingLink(*link) for link in links],
        history=[Revision(*each[1:6], **asdict(each.check)) for each in history],
        before=before,
        since=len(times) - before,
        similar=complaints.entries_of(database, _similar(lesson, set(links), notes)) or None,
    )


def _times_of_linked_thumbs_downs(database: sqlite3.Connection, lesson_id: str) -> list[int]:
    """Leave out a rating that was withdrawn, changed to a thumbs-up, or deleted."""
    rows = database.execute(
        "SELECT rated_at FROM lesson_ratings l WHERE lesson = ? AND EXISTS ("
        " SELECT 1 FROM sessions s JOIN entries e ON e.session = s.id"
        " WHERE s.session_id = l.session_id AND s.present"
        " AND e.kind = 'rating' AND e.subject = l.message_id AND e.rating = 'negative')",
        (lesson_id,),
    )
    return [time for (time,) in rows]


def _similar(
    lesson: LessonRevision, links: set[tuple[str, str]], notes: list[Complaint]
) -> set[Complaint]:
    """Find unlinked thumbs-downs in the lesson's project that resemble it or a linked note."""
    linked = [each for each in notes if (each.session_id, each.message_id) in links]
    texts = [lesson.text, *(each.note for each in linked[:_COMPARED_LINKS])]
    return complaints.resembling(texts, lesson.cwd, notes).difference(linked)
