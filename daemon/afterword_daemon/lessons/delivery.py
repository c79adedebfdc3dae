"""Finds the thumbs-downs and lessons that a conversation has not had, and records their delivery.

`pending` and `compose` make the reply to `feedback.digest`, which changes nothing. `consume`
records that a digest arrived. A thumbs-down is delivered to each conversation once. So is a lesson,
until the conversation is compacted. Neither is delivered to a fork whose history already has it.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from afterword_daemon.common.clock import now_ms
from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback import digest_text
from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.queries import Where, count, newest
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.lessons import instruction_files, revisions
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas import errors
from afterword_schemas.checks import has_check
from afterword_schemas.feedback import (
    ConsumeParams,
    Digest,
    DigestItem,
    DigestLesson,
    DigestParams,
    Entry,
)
from afterword_schemas.sessions import Header
from afterword_schemas.text import is_well_formed

_PROJECT_MS = 7 * 24 * 3600 * 1000
# Thumbs-downs beyond these are only counted.
_CANDIDATES = 200
CONSUMED = (
    "EXISTS (SELECT 1 FROM consumed c"
    " WHERE c.session = entries.session AND c.message_id = entries.subject"
    " AND c.version IN ('', entries.version) AND {})"
)
NOT_DELIVERED_TO = "NOT " + CONSUMED.format("c.delivered_to IN ('', ?)")


class Conversation(NamedTuple):
    """The recipient of a digest. A hook may run before the conversation's transcript exists."""

    id: str
    agent: str | None = None
    header: Header | None = None
    compacted_at: int = -1
    inherited: Sequence[int] = ()
    """The rows of another session's thumbs-downs that count as its own."""


class Pending(NamedTuple):
    """The feedback and lessons with no recorded delivery to this conversation."""

    entries: list[Entry]
    waiting: int
    lessons: list[LessonRevision]
    delivered_before: bool
    """Some of it was in an earlier digest, which this conversation's history may hold."""


def pending(
    database: sqlite3.Connection,
    recipient: Conversation,
    among: Sequence[str] | str,
    params: DigestParams,
) -> Pending:
    """Return what is due. `among` is session ids, or the folder of a project."""
    where = in_scope(database, recipient.id, among, recipient.inherited)
    where.add(NOT_DELIVERED_TO, recipient.id)
    found, waiting = thumbs_downs(database, where)
    delivered = database.execute(
        "SELECT 1 FROM entries WHERE id IN (SELECT value FROM json_each(?))"
        f" AND {CONSUMED.format('1')} LIMIT 1",
        (json.dumps(list(found)),),
    ).fetchone()
    lessons = _lessons_due(database, recipient, params) if params.lessons else []
    if not delivered and not params.compacted:
        query = "SELECT 1 FROM lessons_given WHERE lesson = ? LIMIT 1"
        delivered = any(database.execute(query, (lesson.id,)).fetchone() for lesson in lessons)
    return Pending(list(found.values()), waiting, lessons, bool(delivered))


def compose(
    due: Pending, history: frozenset[str], params: DigestParams, config: DigestConfig
) -> Digest:
    """Write the digest, thumbs-downs first. `history` is the lines of earlier digests."""
    entries = [entry for entry in due.entries if not digest_text.is_among(entry, history, config)]
    waiting = due.waiting - (len(due.entries) - len(entries))
    lessons = [
        r for r in due.lessons if params.compacted or line_of(r, config.locale) not in history
    ]
    builder = digest_text.DigestBuilder(params.max_chars)
    fitted = builder.add_thumbs_downs(entries, waiting, config)
    given = builder.add_lessons([line_of(lesson, config.locale) for lesson in lessons], config)
    return Digest(
        builder.text,
        [item_of(entry) for entry in entries[:fitted]],
        [DigestLesson(lesson.id, lesson.version) for lesson in lessons[:given]] or None,
        waiting - fitted + len(lessons) - given or None,
    )


def in_scope(
    database: sqlite3.Connection, session_id: str, among: Sequence[str] | str, rows: Sequence[int]
) -> Where:
    """Select the thumbs-downs of some sessions or of a project's last week, and those in `rows`."""
    where = Where(database)
    where.add("kind = 'rating' AND rating = 'negative'")
    if isinstance(among, str):
        # An agent may change its folder midway, and must still get the feedback on its own answers.
        where.add_folder(among, or_session=session_id, or_rows=rows)
        where.add("ts >= ?", now_ms() - _PROJECT_MS)
    else:
        where.add_sessions(among, or_rows=rows)
    return where


def thumbs_downs(database: sqlite3.Connection, where: Where) -> tuple[dict[int, Entry], int]:
    """Return the newest matching entries by row id, and how many match in all."""
    found = dict(newest(database, where, _CANDIDATES))
    return found, len(found) if len(found) < _CANDIDATES else count(database, where)


def by_priority(lessons: Iterable[LessonRevision]) -> list[LessonRevision]:
    """Sort lessons, putting last those that a check enforces even if they are not delivered."""

    def rank(lesson: LessonRevision) -> tuple[bool, bool]:
        check = lesson.check
        return has_check(check) and check.mode != "watch", lesson.cwd is None

    return sorted(lessons, key=rank)


def line_of(lesson: LessonRevision, locale: str) -> str:
    return digest_text.lesson_line(lesson.text, lesson.check.path or (), locale)


def item_of(entry: Entry) -> DigestItem:
    return DigestItem(entry.session_id, entry.message_id or "", entry.version or "")


def consume(database: sqlite3.Connection, params: ConsumeParams, next_seq: int) -> None:
    """Record a delivery. Ignore what names no lesson, or no message that was ever rated."""
    ids = [item.session_id + item.message_id + item.version for item in params.items]
    if not all(map(is_well_formed, [*ids, *(lesson.id for lesson in params.lessons or ())])):
        raise errors.InvalidParams("An id in `items` or `lessons` holds half of a surrogate pair.")
    for item in params.items:
        query = "SELECT created_at, cwd, agent FROM sessions WHERE session_id = ? AND present"
        for created_at, cwd, agent in database.execute(query, (item.session_id,)).fetchall():
            feedback = SessionFeedback(
                database, Identity(Header(0, item.session_id, created_at, cwd), agent)
            )
            if feedback.last_change(item.message_id)[0] >= 0:
                feedback.consume(now_ms(), item.message_id, item.version, params.session_id)
    database.executemany(
        "REPLACE INTO lessons_given SELECT ?, lesson, version, ? FROM lesson_revisions"
        " WHERE lesson = ? AND version = ?",
        [(params.session_id, next_seq, each.id, each.version) for each in params.lessons or ()],
    )


def _lessons_due(
    database: sqlite3.Connection, recipient: Conversation, params: DigestParams
) -> list[LessonRevision]:
    query = "SELECT lesson, version FROM lessons_given WHERE session_id = ? AND seq > ?"
    had = set(database.execute(query, (recipient.id, recipient.compacted_at)))
    folders = {cwd for cwd in (params.cwd, recipient.header and recipient.header.cwd) if cwd}
    lessons = [
        lesson
        for lesson in revisions.in_use(database, *folders)
        if params.compacted or (lesson.id, lesson.version) not in had
    ]
    for folder in folders if lessons else ():
        written = instruction_files.written_lessons(folder, recipient.agent)
        lessons = [lesson for lesson in lessons if lesson.text not in written]
    return by_priority(lessons)
