"""Params and results of `lesson.*`."""

from typing import Annotated, Literal

from msgspec import Meta

from afterword_schemas.base import Id, PageSize, Params, Positive, Result
from afterword_schemas.checks import Check, CheckResults
from afterword_schemas.feedback import Entry
from afterword_schemas.sessions import Subscribed

MAX_LESSON_CHARS = 500

LessonScope = Literal["project", "global"]
LessonAction = Literal["added", "edited", "retired", "restored"]


class RatingLink(Params):
    session_id: Id
    message_id: Id


RatingLinks = Annotated[list[RatingLink], Meta(max_length=1000)]


class Revision(Check, forbid_unknown_fields=False):
    """What a lesson was from `ts` on."""

    version: int
    ts: int
    action: LessonAction
    text: str
    cwd: str | None = None


class Lesson(Check, kw_only=True, forbid_unknown_fields=False):
    """A rule that a person wrote or approved: for the project at `cwd`, or without one for all.

    `before` and `since` count the thumbs-downs that a person linked to it and that still stand, on
    each side of `createdAt`. `similar` are others that resemble it. Only a check has `results`.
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
    results: CheckResults | None = None
    similar: list[Entry] | None = None


class RelatedLesson(Result):
    id: str
    text: str
    relation: Literal["duplicate", "opposite"]


class OneLesson(Result):
    """`related` are lessons in use that a new or reworded one seems to repeat or contradict."""

    lesson: Lesson
    related: list[RelatedLesson] | None = None


class Lessons(Result):
    lessons: list[Lesson]


class AddLessonParams(Check):
    """`text` is required: a rating's note is not a rule until a person words it as one.

    Without `cwd`, the project of the first of `ratings` is taken.
    """

    text: str | None = None
    scope: LessonScope | None = None
    cwd: str | None = None
    ratings: RatingLinks | None = None


class ListLessonsParams(Params):
    """With `cwd`, only the lessons that apply there: its project's and the global ones."""

    cwd: str | None = None
    include_retired: bool | None = None


class LessonParams(Params):
    """`lessonId` may be the start of an id. Another version than `ifVersion` is a conflict."""

    lesson_id: Id
    if_version: Positive | None = None


class EditLessonParams(Check):
    """A field that is left out keeps its value, and an empty list removes that part of the check.

    `restore` brings a retired lesson back. `ratings` are linked, in addition to earlier ones.
    """

    lesson_id: Id
    text: str | None = None
    scope: LessonScope | None = None
    cwd: str | None = None
    restore: bool | None = None
    if_version: Positive | None = None
    ratings: RatingLinks | None = None


class BlockParams(Params):
    """`paths` are absolute. A file need not exist. Global lessons need `includeGlobal`."""

    cwd: str
    paths: Annotated[list[str], Meta(max_length=100)]
    include_global: bool | None = None


class MergedBlock(Result):
    """`block` has its markers, and is "" if there should be none. The lists hold lessons' texts."""

    path: str
    block: str
    lessons: list[str]
    added: list[str]
    changed: list[str]
    removed: list[str]


class MergedBlocks(Result):
    """`pending` counts the teammates' changes that are waiting in `lesson.suggest`."""

    files: list[MergedBlock]
    pending: int


class SuggestParams(Params):
    """A group needs `minCount` members, 2 by default."""

    cwd: str | None = None
    min_count: Positive | None = None
    limit: PageSize | None = None


class Quote(Result):
    """Words that a person typed in a conversation, or that stand in the instruction file `path`."""

    text: str
    session_id: str | None = None
    seq: int | None = None
    time: int | None = None
    path: str | None = None


class Suggestion(Check, kw_only=True, forbid_unknown_fields=False):
    """A lesson that a person could accept. `text`, `scope`, `cwd` and `ratings` suit `lesson.add`.

    `entries` are the newest 20 of `count` complaints, of which `observations` came from a model.
    With `change`, accepting it edits or retires the lesson `lessonId`. Its check has `matches` in
    history, and `matchesSince` of them came after the rule was first stated. With `needsWording`,
    `text` is a raw note, and `lesson.accept` requires a `text` that a person wrote.
    """

    id: str
    source: Literal["ratings", "observations", "learn", "repository"]
    sessions: int
    quotes: list[Quote]
    change: Literal["edit", "retire"] | None = None
    lesson_id: str | None = None
    matches: int | None = None
    matches_since: int | None = None
    needs_wording: bool | None = None
    text: str
    scope: LessonScope
    cwd: str | None = None
    count: int
    observations: int
    ratings: list[RatingLink]
    entries: list[Entry]


class Suggestions(Result):
    """`total` counts those beyond the `limit` too."""

    suggestions: list[Suggestion]
    indexing: bool | None = None
    total: int | None = None


class DismissParams(Params):
    """`suggestionId` may be the start of an id. `undo` makes it a suggestion again."""

    suggestion_id: Id
    cwd: str | None = None
    undo: bool | None = None


class AcceptParams(Check):
    """`text`, `scope` and the check's fields replace the suggestion's, as in `lesson.edit`.

    `undo` takes back an earlier acceptance, and makes it a suggestion again.
    """

    suggestion_id: Id
    cwd: str | None = None
    text: str | None = None
    undo: bool | None = None
    scope: LessonScope | None = None


class LessonChanged(Subscribed):
    """`kind` says what to load again. For `stopped`, the other fields name the lesson and call."""

    kind: Literal["lessons", "suggestions", "delivered", "matched", "stopped"]
    lesson_id: str | None = None
    text: str | None = None
    session_id: str | None = None
    cwd: str | None = None
