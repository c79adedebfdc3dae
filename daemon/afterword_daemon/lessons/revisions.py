"""Lessons: short rules that a person wrote or approved. Only `lesson.add` ever makes one.

A lesson is never changed in place or removed. Each change is a further revision, and nothing in
these tables depends on a session, so a lesson outlives the ratings behind it.
"""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from afterword_daemon.common import projects
from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback.digest_text import flatten
from afterword_daemon.lessons import checks
from afterword_schemas import errors
from afterword_schemas.checks import Check, has_check
from afterword_schemas.lessons import (
    MAX_LESSON_CHARS,
    AddLessonParams,
    EditLessonParams,
    LessonAction,
    LessonParams,
    LessonScope,
    RatingLink,
)
from afterword_schemas.text import is_well_formed


class LessonRevision(NamedTuple):
    """One version of a lesson. A `cwd` of None is every project."""

    id: str
    version: int
    ts: int
    action: LessonAction
    text: str
    cwd: str | None
    check_json: str | None = None

    @property
    def check(self) -> Check:
        """Return the check, paths and mode. A lesson with none of them has an empty `Check`."""
        return msgspec.json.decode(self.check_json or "{}", type=Check)

    @property
    def retired(self) -> bool:
        return self.action == "retired"


class VersionMismatch(Exception):
    """A lesson's version is not the `ifVersion` of a request."""

    def __init__(self, current: LessonRevision) -> None:
        self.current = current


class _Rated(NamedTuple):
    link: RatingLink
    created_at: int
    cwd: str


def current(database: sqlite3.Connection) -> list[LessonRevision]:
    """Return each lesson's latest revision, retired ones too, oldest lesson first."""
    rows = database.execute(
        "SELECT lesson, max(version), ts, action, text, cwd, check_json FROM lesson_revisions r"
        " GROUP BY lesson"
        " ORDER BY (SELECT ts FROM lesson_revisions WHERE lesson = r.lesson AND version = 1), 1"
    )
    return [LessonRevision(*row) for row in rows]


def in_use(database: sqlite3.Connection, *folders: str) -> list[LessonRevision]:
    """Return the lessons that apply in any of the folders: its project's, and the global ones."""
    return applying_in([lesson for lesson in current(database) if not lesson.retired], *folders)


def applying_in(lessons: Sequence[LessonRevision], *folders: str) -> list[LessonRevision]:
    """Return those of `lessons` that are for the project of one of the folders, or for all."""
    roots = {lesson.cwd for lesson in lessons if lesson.cwd is not None}
    for root in roots:
        # Its checkout may have been given an origin since it was last read.
        projects.checkout_of(root)
    stems = (
        [stem for folder in set(folders) for stem in projects.spellings(folder)] if roots else []
    )
    covering = {None, *(root for root in roots if projects.covers(root, stems))}
    return [lesson for lesson in lessons if lesson.cwd in covering]


def add(database: sqlite3.Connection, params: AddLessonParams) -> LessonRevision:
    """Add a lesson. If its project has the same text, that lesson gains the links and patterns."""
    rated = [_rated(database, link) for link in params.ratings or ()]
    if params.text is None:
        reason = " A rating's note is not a rule until a person words it as one." if rated else ""
        raise errors.InvalidParams(f"Give the lesson's `text`.{reason}")
    text = _checked(params.text)
    cwd = _project(params.scope, params.cwd, rated[0].cwd if rated else None)
    same = [r for r in current(database) if r.text == text and same_project(r.cwd, cwd)]
    if same:
        lesson = min(same, key=lambda each: each.retired)
        given = params if lesson.retired else checks.extended(lesson.check, params)
        lesson = _change(database, lesson, lesson._replace(check_json=_merged(lesson, given)))
    else:
        # Random, so that lessons from two homes can be merged. Never all digits, which a shell
        # script or a spreadsheet would take for a number.
        lesson_id = secrets.choice("abcdef") + secrets.token_hex(4)[1:]
        lesson = LessonRevision(lesson_id, 1, now_ms(), "added", text, cwd, _merged(None, params))
        store(database, lesson)
    _link(database, lesson, rated)
    return lesson


def edit(database: sqlite3.Connection, params: EditLessonParams) -> LessonRevision:
    lesson = named(database, params.lesson_id, params.if_version)
    if lesson.retired and not params.restore:
        raise errors.InvalidParams(f"Lesson {lesson.id} is retired. Restore it to change it.")
    text = lesson.text if params.text is None else _checked(params.text)
    moved = params.scope is not None or params.cwd is not None
    cwd = _project(params.scope, params.cwd, lesson.cwd) if moved else lesson.cwd
    _link(database, lesson, [_rated(database, link) for link in params.ratings or ()])
    changed = lesson._replace(text=text, cwd=cwd, check_json=_merged(lesson, params))
    return _change(database, lesson, changed)


def retire(database: sqlite3.Connection, params: LessonParams) -> LessonRevision:
    lesson = named(database, params.lesson_id, params.if_version)
    return (
        lesson if lesson.retired else revise(database, lesson, "retired", lesson.text, lesson.cwd)
    )


def revise(
    database: sqlite3.Connection,
    lesson: LessonRevision,
    action: LessonAction,
    text: str,
    cwd: str | None,
) -> LessonRevision:
    """Store a further revision. Its time is after the last one's, since a merge sorts by time."""
    time = max(now_ms(), lesson.ts + 1)
    return store(
        database,
        LessonRevision(lesson.id, lesson.version + 1, time, action, text, cwd, lesson.check_json),
    )


def store(database: sqlite3.Connection, lesson: LessonRevision) -> LessonRevision:
    database.execute("INSERT INTO lesson_revisions VALUES (?, ?, ?, ?, ?, ?, ?)", lesson)
    return lesson


def history(database: sqlite3.Connection, lesson_id: str) -> list[LessonRevision]:
    query = "SELECT * FROM lesson_revisions WHERE lesson = ? ORDER BY version"
    return [LessonRevision(*row) for row in database.execute(query, (lesson_id,))]


def _change(
    database: sqlite3.Connection, lesson: LessonRevision, changed: LessonRevision
) -> LessonRevision:
    """Store `changed` as the next revision if it differs. A retired lesson is restored."""
    if changed == lesson and not lesson.retired:
        return lesson
    action: LessonAction = "restored" if lesson.retired else "edited"
    return revise(database, changed, action, changed.text, changed.cwd)


def _link(database: sqlite3.Connection, lesson: LessonRevision, rated: list[_Rated]) -> None:
    database.executemany(
        "INSERT OR IGNORE INTO lesson_ratings VALUES (?, ?, ?, ?)",
        [(lesson.id, r.link.session_id, r.link.message_id, r.created_at) for r in rated],
    )


def _merged(lesson: LessonRevision | None, given: Check) -> str | None:
    """Return the lesson's `check_json` after replacing the fields that are given."""
    check = checks.merged(lesson.check if lesson else Check(), given)
    if not has_check(check):
        if given.mode not in (None, "remind"):
            raise errors.InvalidParams(f"The mode {given.mode} needs a check, such as a command.")
        check.mode = None
    return None if check == Check() else msgspec.json.encode(check).decode()


def named(
    database: sqlite3.Connection, start: str, if_version: int | None = None
) -> LessonRevision:
    """Return the one lesson whose id begins with `start`. Raises `VersionMismatch`."""
    matches: Sequence[LessonRevision] = [
        r for r in current(database) if r.id.startswith(start.lower())
    ]
    if not matches:
        message = f"No lesson's id starts with {start!r}. `afterword lesson list --all` lists them."
        raise errors.LessonNotFound(message, lessonId=start)
    if len(matches) > 1:
        raise errors.InvalidParams(f"{len(matches)} lessons' ids start with {start!r}. Give more.")
    if if_version not in (None, matches[0].version):
        raise VersionMismatch(matches[0])
    return matches[0]


def _rated(database: sqlite3.Connection, link: RatingLink) -> _Rated:
    row = (
        is_well_formed(link.session_id + link.message_id)
        and database.execute(
            "SELECT e.created_at, ifnull(s.moved_to, s.cwd)"
            " FROM sessions s JOIN entries e ON e.session = s.id"
            " WHERE s.session_id = ? AND s.present AND e.kind = 'rating' AND e.subject = ?",
            (link.session_id, link.message_id),
        ).fetchone()
    )
    if not row:
        message = f"Answer {link.message_id!r} of session {link.session_id!r} has no rating."
        raise errors.InvalidParams(message)
    return _Rated(link, *row)


def _checked(text: str) -> str:
    text = flatten(text) if len(text) <= 20 * MAX_LESSON_CHARS else text
    if not text:
        raise errors.InvalidParams("The lesson is blank. Say what the agent should do.")
    if len(text) > MAX_LESSON_CHARS:
        message = f"A lesson may have {MAX_LESSON_CHARS} characters. Shorten it, or make it two."
        raise errors.TooLarge(message, limit=MAX_LESSON_CHARS)
    return text


def _project(scope: LessonScope | None, cwd: str | None, otherwise: str | None) -> str | None:
    """Return a lesson's `cwd`. It is None, for every project, only if the scope is `global`."""
    if scope == "global":
        if cwd is not None:
            raise errors.InvalidParams("A lesson is either `global` or for one `cwd`, not both.")
        return None
    if not (folder := cwd or otherwise):
        raise errors.InvalidParams("Give the project's `cwd`, or the scope `global` for all.")
    return projects.main_checkout(folder)


def same_project(one: str | None, other: str | None) -> bool:
    """Compare the `cwd` of two lessons. None stands for every project."""
    if one is None or other is None:
        return one is other
    return projects.same_project(one, other)
