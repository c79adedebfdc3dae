"""`lesson.*`. A lesson belongs to no session, so none of these goes through a worker."""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio
from msgspec import to_builtins
from msgspec.structs import replace

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.checks import fill_in_results
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common import projects
from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.lessons import details, related, repository, revisions
from afterword_schemas import codec, errors, methods
from afterword_schemas import lessons as wire
from afterword_schemas.base import Params
from afterword_schemas.sessions import Subscribed

T = TypeVar("T")

routes = Routes[App]()

# Past this, a client that does not read gets only the kinds of change.
_MAX_WAITING_CHANGES = 1000


@routes.task(methods.LESSON_ADD)
async def add(app: App, caller: Caller, params: wire.AddLessonParams) -> wire.OneLesson:
    check_folder_filter(params.cwd)
    await app.refresh(None)
    return await change_lesson(app, revisions.add, params)


@routes.task(methods.LESSON_EDIT)
async def edit(app: App, caller: Caller, params: wire.EditLessonParams) -> wire.OneLesson:
    check_folder_filter(params.cwd)
    return await change_lesson(app, revisions.edit, params)


@routes.task(methods.LESSON_RETIRE)
async def retire(app: App, caller: Caller, params: wire.LessonParams) -> wire.OneLesson:
    return await change_lesson(app, revisions.retire, params)


@routes.task(methods.LESSON_LIST, pages=True, interruptible=True)
async def list_lessons(app: App, caller: Caller, params: wire.ListLessonsParams) -> wire.Lessons:
    def chosen(database: sqlite3.Connection) -> list[wire.Lesson]:
        latest = [r for r in revisions.current(database) if params.include_retired or not r.retired]
        if params.cwd is not None:
            latest = revisions.applying_in(latest, params.cwd)
        return details.describe(database, latest)

    check_folder_filter(params.cwd)
    await app.refresh(None)
    lessons = await app.query(chosen)
    await fill_in_results(app, lessons)
    return wire.Lessons(lessons)


@routes.task(methods.LESSON_BLOCK)
async def block(app: App, caller: Caller, params: wire.BlockParams) -> wire.MergedBlocks:
    def merge(database: sqlite3.Connection) -> wire.MergedBlocks:
        files = [
            repository.merge(database, params.cwd, path, include_global=bool(params.include_global))
            for path in params.paths
        ]
        return wire.MergedBlocks(files, len(repository.pending(database, params.cwd)))

    if not all(map(projects.is_local, [params.cwd, *params.paths])):
        raise errors.InvalidParams("`cwd` and `paths` must be absolute paths on this machine.")
    await record_agreements(app, params.cwd, params.paths)
    return await app.query(merge)


@routes.task(methods.LESSON_SUBSCRIBE)
async def subscribe(app: App, caller: Caller, params: Params) -> Subscribed:
    return Subscribed(caller.subscribe(partial(_forward_changes, app, caller)))


async def _forward_changes(app: App, caller: Caller, subscription_id: str) -> None:
    """Send each change. For a slow client, equal changes that are still waiting become one."""
    waiting: dict[bytes, wire.LessonChanged] = {}
    arrived = Wakeup()

    def on_change(change: wire.LessonChanged) -> None:
        if len(waiting) >= _MAX_WAITING_CHANGES:
            change = wire.LessonChanged("", change.kind)
        waiting[codec.encode(change)] = change
        arrived.wake()

    with app.lesson_changes.listening(on_change):
        while True:
            await arrived.until(lambda: bool(waiting))
            await caller.wait_for_room()
            change = waiting.pop(next(iter(waiting)))
            caller.notify(methods.LESSON_CHANGED, replace(change, subscription_id=subscription_id))


async def change_lesson(
    app: App, change: Callable[[sqlite3.Connection, T], revisions.LessonRevision], argument: T
) -> wire.OneLesson:
    """Run `change` in one transaction, notify subscribers and hooks, and describe the lesson."""
    try:
        with app.changing_lessons():
            revision = await trio.to_thread.run_sync(app.store.write, change, argument)
    except revisions.VersionMismatch as mismatch:
        (current,) = await app.query(details.describe, [mismatch.current])
        message = f"Lesson {current.id} is now at version {current.version}, so nothing changed."
        raise errors.LessonConflict(message, current=to_builtins(current)) from None
    (lesson,) = await app.query(details.describe, [revision])
    await fill_in_results(app, [lesson])
    similar_lessons = [] if revision.retired else await app.query(related.find, revision)
    return wire.OneLesson(lesson, similar_lessons or None)


async def record_agreements(app: App, cwd: str, paths: list[str] | None = None) -> None:
    """Store which lessons a project's blocks hold, so that a later change can be recognised."""
    if found := await app.query(repository.new_agreements, cwd, paths):
        await trio.to_thread.run_sync(app.store.write, repository.store_agreements, found)
