"""`lesson.try` and `session.actions`, which replay checks over past calls."""

from collections.abc import Sequence
from functools import partial

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.index.database import blocking
from afterword_schemas import checks as wire
from afterword_schemas import methods
from afterword_schemas.checks import has_check
from afterword_schemas.lessons import Lesson

routes = Routes[App]()


@routes.task(methods.LESSON_TRY, pages=True, interruptible=True)
async def try_check(app: App, caller: Caller, params: wire.TryParams) -> wire.Replay:
    check_folder_filter(params.cwd)
    indexing = await app.refresh(None)
    await app.enforcer.flush()
    replay = await blocking(partial(app.results.try_check, params))
    replay.indexing = indexing or None
    return replay


@routes.task(methods.SESSION_ACTIONS, pages=True)
async def actions(app: App, caller: Caller, params: wire.ActionsParams) -> wire.SessionActions:
    await app.enforcer.flush()
    found = await app.workers.run(
        params.session_id,
        lambda session: app.results.actions_in(app.sync.read(session), params.message_id),
    )
    return wire.SessionActions(found)


async def fill_in_results(app: App, lessons: Sequence[Lesson]) -> None:
    """Set `results` on each lesson that has a check."""
    if checked := [lesson for lesson in lessons if has_check(lesson)]:
        await app.enforcer.flush()
        results = await blocking(partial(app.results.of_lessons, [each.id for each in checked]))
        for lesson in checked:
            lesson.results = results.get(lesson.id)
