"""Accepts or dismisses a suggestion, or undoes either. Each runs in one transaction."""

import sqlite3
from collections.abc import Iterable

from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.suggestion_store import Decision
from afterword_daemon.lessons import repository, revisions, suggestions
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas import errors
from afterword_schemas.checks import NO_PATTERNS, Check, check_fields
from afterword_schemas.lessons import (
    AcceptParams,
    AddLessonParams,
    EditLessonParams,
    LessonAction,
    LessonParams,
    Suggestion,
)


def find(database: sqlite3.Connection, start: str, cwd: str | None) -> Suggestion | Decision:
    """Return the open suggestion whose id begins with `start`, or else the decision about it."""
    found = {each.id: each for each in suggestions.suggest(database, cwd, 1, start.lower())}
    if (suggestion_id := _only_match(found, start)) is not None:
        return found[suggestion_id]
    return _decision(database, start, "accepted", "dismissed")


def accept(
    database: sqlite3.Connection, suggestion: Suggestion | Decision, params: AcceptParams
) -> LessonRevision:
    """Make, change or retire the lesson. The fields of `params` replace the suggestion's."""
    if isinstance(suggestion, Decision):
        raise errors.InvalidParams(f"Suggestion {suggestion.suggestion} was {suggestion.state}.")
    if suggestion.needs_wording and params.text is None:
        raise errors.InvalidParams(
            "This suggestion is a note and not yet a rule. Give the rule as `text`."
        )
    earlier = {lesson.id: lesson.ts for lesson in revisions.current(database)}
    lesson = _apply(database, suggestion, params)
    repository.record_accepted(database, suggestion, lesson)
    if suggestion.needs_wording:
        suggestion_store.add_quotes(database, suggestion.id, suggestion.quotes)
    change = (lesson.id, earlier.get(lesson.id), lesson.ts)
    _record(database, Decision(suggestion.id, now_ms(), "accepted", suggestion.cwd, *change))
    return lesson


def undo_accept(database: sqlite3.Connection, start: str) -> LessonRevision:
    """Return the lesson to what it was before. A lesson that did not exist is retired."""
    decision = _decision(database, start, "accepted")
    history = revisions.history(database, decision.lesson or "")
    if not history or history[-1].ts != decision.after:
        raise errors.InvalidParams(
            f"Lesson {decision.lesson} has changed since it was accepted. Edit or retire it."
        )
    lesson = history[-1]
    before = next((each for each in history if each.ts == decision.before), None)
    if before is None or before.retired:
        lesson = revisions.retire(database, LessonParams(lesson.id))
    elif before != lesson:
        action: LessonAction = "restored" if lesson.retired else "edited"
        reverted = lesson._replace(check_json=before.check_json)
        lesson = revisions.revise(database, reverted, action, before.text, before.cwd)
    for quote in suggestion_store.quotes(database)[decision.suggestion]:
        database.execute(
            "DELETE FROM lesson_ratings WHERE lesson = ? AND session_id = ? AND rated_at = ?",
            (lesson.id, quote.session_id, quote.time),
        )
    _record(database, decision._replace(ts=now_ms(), state="undone", after=lesson.ts))
    return lesson


def dismiss(database: sqlite3.Connection, suggestion: Suggestion | Decision) -> None:
    """Hide a suggestion. A group's notes are stored, so that similar ones stay hidden too."""
    if isinstance(suggestion, Decision):
        if suggestion.state == "accepted":
            raise errors.InvalidParams(
                f"Suggestion {suggestion.suggestion} is lesson {suggestion.lesson}. Retire that."
            )
        return
    if suggestion.needs_wording:
        suggestion_store.add_quotes(database, suggestion.id, suggestion.quotes)
    decision = Decision(suggestion.id, now_ms(), "dismissed", suggestion.cwd)
    # An undone acceptance left a retired lesson, which must not hide the suggestion later.
    if undone := suggestion_store.decisions(database).get(suggestion.id):
        decision = decision._replace(lesson=undone.lesson, after=undone.after)
    _record(database, decision)


def undo_dismiss(database: sqlite3.Connection, start: str) -> None:
    decision = _decision(database, start, "dismissed", "undone")
    _record(database, decision._replace(ts=now_ms(), state="undone"))


def _apply(
    database: sqlite3.Connection, suggestion: Suggestion, params: AcceptParams
) -> LessonRevision:
    # Every field is given, so that nothing remains of a check that the lesson had before.
    check = check_fields(NO_PATTERNS, Check(path=[]), suggestion, params)
    text = suggestion.text if params.text is None else params.text
    if suggestion.lesson_id is not None and suggestion.change == "retire":
        return revisions.retire(database, LessonParams(suggestion.lesson_id))
    if suggestion.lesson_id is not None and suggestion.change == "edit":
        edit = EditLessonParams(suggestion.lesson_id, text, params.scope, **check)
        return revisions.edit(database, edit)
    scope = params.scope or suggestion.scope
    cwd = None if scope == "global" else suggestion.cwd or params.cwd
    return revisions.add(database, AddLessonParams(text, scope, cwd, suggestion.ratings, **check))


def _record(database: sqlite3.Connection, decision: Decision) -> None:
    """Store a decision. Its time is after the last one's, because a merge keeps the later."""
    if last := suggestion_store.decisions(database).get(decision.suggestion):
        decision = decision._replace(ts=max(decision.ts, last.ts + 1))
    suggestion_store.put_decision(database, decision)


def _decision(database: sqlite3.Connection, start: str, *states: str) -> Decision:
    every = suggestion_store.decisions(database)
    suggestion_id = _only_match((key for key in every if every[key].state in states), start)
    if suggestion_id is None:
        kind = "" if "accepted" in states and "dismissed" in states else f"{states[0]} "
        raise errors.SuggestionNotFound(
            f"No {kind}suggestion's id starts with {start!r}. See `afterword lesson suggest`.",
            suggestionId=start,
        )
    return every[suggestion_id]


def _only_match(ids: Iterable[str], start: str) -> str | None:
    matches = [each for each in ids if each.startswith(start.lower())]
    if len(matches) > 1:
        message = f"{len(matches)} suggestions' ids start with {start!r}. Give more of it."
        raise errors.InvalidParams(message)
    return matches[0] if matches else None
