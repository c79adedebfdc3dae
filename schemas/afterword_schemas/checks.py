"""Checks, the agents' actions that they match, and replays of history."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from afterword_schemas.base import Id, PageSize, Params, Result, Time

CheckMode = Literal["watch", "remind", "block"]
Outcome = Literal["ran", "stopped", "retried"]
Patterns = Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=50)]


class Check(Params, kw_only=True):
    """What a lesson forbids, and the files that it is about. Any one value of a field matches.

    `command` and `finishWith` hold command patterns, `adds` and `removes` regular expressions, and
    `path` lines of `.gitignore` syntax. `mode` is `remind` by default.
    """

    command: Patterns | None = None
    adds: Patterns | None = None
    removes: Patterns | None = None
    edits: bool | None = None
    finish_with: Patterns | None = None
    path: Patterns | None = None
    mode: CheckMode | None = None


NO_PATTERNS = Check(command=[], adds=[], removes=[], edits=False, finish_with=[])
"""Given to `lesson.edit` or `lesson.accept`, this removes the check but keeps the paths."""


def has_check(check: Check) -> bool:
    """Return whether the check can match a call. Paths and a mode alone cannot."""
    return bool(check.command or check.adds or check.removes or check.edits or check.finish_with)


def check_fields(*sources: Check) -> dict[str, Any]:
    """Return the fields of `Check` that the sources set. A later source overrides the others."""
    return {
        name: value
        for source in sources
        for name in Check.__struct_fields__
        if (value := getattr(source, name)) is not None
    }


class Matches(Result, omit_defaults=False):
    """`calls` matched, in `sessions` of the `ofSessions` that were active in that period."""

    calls: int = 0
    sessions: int = 0
    of_sessions: int = 0


class Day(Result):
    """`start` is the time at which the day begins, in the daemon's time zone."""

    start: int
    matches: int
    stopped: int


class CheckResults(Result):
    """What a lesson's check matched, `before` and `since` the lesson was added.

    `stopped` calls were not tried again, and `retried` ones were. `days` omits days with no match.
    """

    before: Matches
    since: Matches
    stopped: int
    retried: int
    days: list[Day]


class TryParams(Check, kw_only=True):
    """Give a check's fields, or a `lessonId`, or both to try that lesson with changes.

    `cwd` names the project. Without it, the lesson's project is searched, or else every project.
    """

    lesson_id: Id | None = None
    cwd: str | None = None
    since: Time | None = None
    until: Time | None = None
    outcome: Outcome | None = None
    limit: PageSize | None = None
    cursor: str | None = None


class CheckHit(Result, kw_only=True):
    """A call that a check matches. `text` is the command, or the matching line of an edit.

    `match` is the program in that command which matched, with its arguments. For a `finish`, `text`
    is the command that was missing after the edit of `path`.
    """

    session_id: str
    agent: str
    time: int
    kind: Literal["command", "edit", "finish"]
    text: str
    outcome: Outcome
    path: str | None = None
    title: str | None = None
    seq: int | None = None
    message_id: str | None = None
    call_id: str | None = None
    match: str | None = None


class Replay(Result, kw_only=True):
    """`total` calls match, in `sessions` of the `ofSessions` searched. `hits` are newest first."""

    total: int
    hits: list[CheckHit]
    sessions: int
    of_sessions: int
    next_cursor: str | None = None
    indexing: bool | None = None


class ActionsParams(Params):
    """With `messageId`, only the actions of that answer's turn."""

    session_id: Id
    message_id: Id | None = None


class LessonMatch(Result):
    lesson_id: str
    text: str
    outcome: Outcome


class SessionAction(Result, kw_only=True):
    """A command or an edit. `check` would match it, and `lessons` are those whose checks do."""

    kind: Literal["command", "edit"]
    text: str
    seq: int
    call_id: str
    check: Check
    lessons: list[LessonMatch]
    path: str | None = None


class SessionActions(Result):
    actions: list[SessionAction]
