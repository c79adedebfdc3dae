"""`lesson.suggest`, `lesson.accept` and `lesson.dismiss`."""

import sqlite3
from collections.abc import Callable
from typing import TypeVar

import trio

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.lessons import change_lesson, record_agreements
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.index.database import blocking
from afterword_daemon.lessons import decisions, suggestions
from afterword_schemas import lessons as wire
from afterword_schemas import methods
from afterword_schemas.base import Result
from afterword_schemas.checks import Check, check_fields, has_check

T = TypeVar("T")

routes = Routes[App]()


@routes.task(methods.LESSON_SUGGEST, pages=True, interruptible=True)
async def suggest(app: App, caller: Caller, params: wire.SuggestParams) -> wire.Suggestions:
    check_folder_filter(params.cwd)
    indexing = await app.refresh(None)
    if params.cwd is not None:
        await record_agreements(app, params.cwd)
    found = await app.query(suggestions.suggest, params.cwd, params.min_count or 2)
    page = found[: params.limit or 20]
    await _count_matches(app, [each for each in page if has_check(each)])
    return wire.Suggestions(page, indexing or None, len(found))


@routes.task(methods.LESSON_ACCEPT)
async def accept(app: App, caller: Caller, params: wire.AcceptParams) -> wire.OneLesson:
    check_folder_filter(params.cwd)
    if params.undo:
        changed = await change_lesson(app, decisions.undo_accept, params.suggestion_id)
    else:
        found = await app.query(decisions.find, params.suggestion_id, params.cwd)
        changed = await change_lesson(app, lambda db, p: decisions.accept(db, found, p), params)
    app.lesson_changes.send(wire.LessonChanged("", "suggestions"))
    return changed


@routes.task(methods.LESSON_DISMISS)
async def dismiss(app: App, caller: Caller, params: wire.DismissParams) -> Result:
    check_folder_filter(params.cwd)
    if params.undo:
        await change_suggestions(app, lambda db: decisions.undo_dismiss(db, params.suggestion_id))
    else:
        found = await app.query(decisions.find, params.suggestion_id, params.cwd)
        await change_suggestions(app, lambda db: decisions.dismiss(db, found))
    return Result()


async def _count_matches(app: App, checked: list[wire.Suggestion]) -> None:
    """Replay each suggestion's check over its project's history."""
    wanted = [(Check(**check_fields(each)), each.cwd) for each in checked]
    replayed = await blocking(lambda: app.results.hits(wanted)) if wanted else []
    for suggestion, hits in zip(checked, replayed, strict=True):
        suggestion.matches = len(hits)
        if times := [quote.time for quote in suggestion.quotes if quote.time is not None]:
            suggestion.matches_since = sum(hit.time > min(times) for hit in hits)


async def change_suggestions(app: App, change: Callable[[sqlite3.Connection], T]) -> T:
    """Run `change` in one transaction, and notify subscribers."""
    result = await trio.to_thread.run_sync(app.store.write, change)
    app.lesson_changes.send(wire.LessonChanged("", "suggestions"))
    return result
