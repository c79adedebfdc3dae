"""Params and results of `lesson.*`."""

from typing import Annotated, Literal

from msgspec import Meta

from afterword_schemas.base import Id, PageSize, Params, Positive, Result
from afterword_schemas.feedback import Entry

MAX_LESSON_CHARS = 500

LessonScope = Literal["project", "global"]
LessonAction = Literal["added", "edited", "retired", "restored"]


class RatingLink(Params):
    session_id: Id
    message_id: Id


RatingLinks = Annotated[list[RatingLink], Meta(max_length=1000)]


class Revision(Result):
    """What a lesson was from `ts` on."""

    version: int
    ts: int
    action: LessonAction
    text: str
    cwd: str | None = None


class Lesson(Result, kw_only=True):
    """A rule that a person wrote or approved: for the project at `cwd`, or without one for all.

    `before` and `since` count the thumbs-downs with its complaint, on each side of `createdAt`.
    """

    id: str
    version: int
    text: str
    scope: LessonScope
    cwd: str | None = None
    created_at: int
    updated_at: int
    retired_at: int | None = None
    ratings: list[RatingLink]
    history: list[Revision]
    before: int
    since: int


class OneLesson(Result):
    lesson: Lesson


class Lessons(Result):
    lessons: list[Lesson]


class AddLessonParams(Params):
    """Without `text` or `cwd`, the note and the project of the first of `ratings` are taken."""

    text: str | None = None
    scope: LessonScope | None = None
    cwd: str | None = None
    ratings: RatingLinks | None = None


class ListLessonsParams(Params):
    """With `cwd`, those that hold there: its project's and the global ones."""

    cwd: str | None = None
    include_retired: bool | None = None


class LessonParams(Params):
    """`lessonId` may be the start of an id."""

    lesson_id: Id


class EditLessonParams(LessonParams):
    """What is left out stays. `restore` brings a retired lesson back."""

    text: str | None = None
    scope: LessonScope | None = None
    cwd: str | None = None
    restore: bool | None = None


class SuggestParams(Params):
    """A group needs `minCount` members, 2 by default."""

    cwd: str | None = None
    min_count: Positive | None = None
    limit: PageSize | None = None


class Suggestion(Result, kw_only=True):
    """Complaints that say the same thing. `text`, `scope`, `cwd` and `ratings` suit `lesson.add`.

    `entries` are the newest 20 of all `count`. `observations` of those came from a model.
    """

    text: str
    scope: LessonScope
    cwd: str | None = None
    count: int
    observations: int
    ratings: list[RatingLink]
    entries: list[Entry]


class Suggestions(Result):
    suggestions: list[Suggestion]
    indexing: bool | None = None
