"""`lesson.*`. A lesson belongs to no session, so none of these goes through a worker."""

import sqlite3
from collections.abc import Callable
from typing import TypeVar

import trio

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common import projects
from afterword_daemon.lessons import revisions, suggestions
from afterword_schemas import lessons as wire
from afterword_schemas import methods

T = TypeVar("T")

routes = Routes[App]()


@routes.task(methods.LESSON_ADD)
async def add(app: App, caller: Caller, params: wire.AddLessonParams) -> wire.OneLesson:
    check_folder_filter(params.cwd)
    await app.catch_up(None)
    return await _change(app, revisions.add, params)


@routes.task(methods.LESSON_EDIT)
async def edit(app: App, caller: Caller, params: wire.EditLessonParams) -> wire.OneLesson:
    check_folder_filter(params.cwd)
    return await _change(app, revisions.edit, params)


@routes.task(methods.LESSON_RETIRE)
async def retire(app: App, caller: Caller, params: wire.LessonParams) -> wire.OneLesson:
    return await _change(app, revisions.retire, params.lesson_id)


@routes.task(methods.LESSON_LIST, pages=True, interruptible=True)
async def list_lessons(app: App, caller: Caller, params: wire.ListLessonsParams) -> wire.Lessons:
    def chosen(database: sqlite3.Connection) -> list[wire.Lesson]:
        rules = [r for r in revisions.current(database) if params.include_retired or not r.retired]
        if params.cwd is not None:
            stems = projects.spellings(params.cwd)
            rules = [rule for rule in rules if rule.holds_in(stems)]
        return suggestions.describe(database, rules)

    check_folder_filter(params.cwd)
    await app.catch_up(None)
    return wire.Lessons(await app.query(chosen))


@routes.task(methods.LESSON_SUGGEST, pages=True, interruptible=True)
async def suggest(app: App, caller: Caller, params: wire.SuggestParams) -> wire.Suggestions:
    check_folder_filter(params.cwd)
    indexing = await app.catch_up(None)
    return wire.Suggestions(await app.query(suggestions.suggest, params), indexing or None)


async def _change(
    app: App, change: Callable[[sqlite3.Connection, T], revisions.LessonRevision], argument: T
) -> wire.OneLesson:
    def commit() -> revisions.LessonRevision:
        with app.store.transaction() as database:
            return change(database, argument)

    rule = await trio.to_thread.run_sync(commit)
    (lesson,) = await app.query(suggestions.describe, [rule])
    return wire.OneLesson(lesson)
