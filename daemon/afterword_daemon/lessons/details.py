"""A lesson as the protocol shows it: with its history, and the thumbs-downs linked or similar."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from afterword_daemon.common import projects
from afterword_daemon.feedback.queries import Where, newest
from afterword_daemon.lessons import revisions, similarity
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.feedback import Entry
from afterword_schemas.lessons import Lesson, RatingLink, Revision

# These limits keep a list of lessons under about a second.
_COMPARED_NOTES, _COMPARED_LINKS = 3000, 20
_SHOWN_SIMILAR = 20


class _Note(NamedTuple):
    """The note of a thumbs-down."""

    row_id: int
    answer: tuple[str, str]
    """The session id and the message id."""
    cwd: str
    keywords: similarity.Keywords


def describe(database: sqlite3.Connection, lessons: Sequence[LessonRevision]) -> list[Lesson]:
    """Return the lessons with their histories, linked ratings and similar thumbs-downs."""
    notes = _newest_notes(database) if lessons else []
    return [_describe(database, lesson, notes) for lesson in lessons]


def _describe(database: sqlite3.Connection, lesson: LessonRevision, notes: list[_Note]) -> Lesson:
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
        similar=_similar(database, lesson, set(links), notes) or None,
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


def _newest_notes(database: sqlite3.Connection) -> list[_Note]:
    where = Where(database)
    where.add("folded IS NOT NULL AND +kind = 'rating' AND rating = 'negative'")
    rows = database.execute(
        "SELECT e.id, s.session_id, e.subject, ifnull(s.moved_to, s.cwd), e.note"
        " FROM entries e JOIN sessions s ON s.id = e.session"
        f" WHERE e.id IN (SELECT id FROM entries WHERE {where} ORDER BY ts DESC LIMIT ?)",
        [*where.values, _COMPARED_NOTES],
    )
    return [
        _Note(row_id, (session_id, message_id), cwd, similarity.keywords(note))
        for row_id, session_id, message_id, cwd, note in rows
    ]


def _similar(
    database: sqlite3.Connection,
    lesson: LessonRevision,
    links: set[tuple[str, str]],
    notes: list[_Note],
) -> list[Entry]:
    """Find unlinked thumbs-downs in the lesson's project that resemble it or a linked note."""
    linked = [note.keywords for note in notes if note.answer in links]
    wordings = {similarity.keywords(lesson.text), *linked[:_COMPARED_LINKS]}
    vocabulary = frozenset[str]().union(*wordings)
    by_folder: dict[str, list[int]] = defaultdict(list)
    for note in notes:
        if note.answer in links or vocabulary.isdisjoint(note.keywords):
            continue
        if any(similarity.similarity(note.keywords, wording) for wording in wordings):
            by_folder[note.cwd].append(note.row_id)
    row_ids = [
        row_id
        for cwd, in_folder in by_folder.items()
        if lesson.cwd is None or (cwd and lesson.applies_in(projects.spellings(cwd)))
        for row_id in in_folder
    ]
    where = Where(database)
    where.add("id IN (SELECT value FROM json_each(?))", json.dumps(row_ids))
    return [entry for _, entry in newest(database, where, _SHOWN_SIMILAR)]
