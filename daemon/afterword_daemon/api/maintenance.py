"""The long maintenance jobs: importing, backing up, merging and pruning."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from afterword_daemon.api.app import App, check_folder_filter, progress_reporter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.feedback import store
from afterword_daemon.index.database import blocking
from afterword_daemon.maintenance import backup, importing, merge, moves, prune
from afterword_daemon.maintenance.long_jobs import Report
from afterword_daemon.sync.attachments import canonical_path
from afterword_schemas import errors, methods
from afterword_schemas.base import Problem
from afterword_schemas.daemon import BackedUp, LongJobParams
from afterword_schemas.maintenance import Merged, MergeParams, Move, Pruned, PruneParams
from afterword_schemas.sessions import Imported
from afterword_schemas.text import is_well_formed

routes = Routes[App]()


@routes.task(methods.SESSION_IMPORT, interruptible=True)
async def import_log(app: App, caller: Caller, params: LongJobParams) -> Imported:
    path, report = canonical_path(params.path), progress_reporter(caller, params)
    return await importing.import_log(app.workers, app.sync, app.consent, path, report)


@routes.task(methods.DAEMON_BACKUP, interruptible=True)
async def back_up(app: App, caller: Caller, params: LongJobParams) -> BackedUp:
    report = progress_reporter(caller, params)
    target = canonical_path(params.path)
    for home in (app.home, *(root.path for root in app.sync.attachments.roots)):
        if PurePath(target).is_relative_to(home):
            message = f"{target} is inside the home {home}. Choose a folder outside it."
            raise errors.InvalidParams(message)
    await app.watcher.update_copies()
    return await backup.back_up(app.workers, app.store, app.home, target, report)


@routes.task(methods.DAEMON_MERGE, interruptible=True)
async def merge_home(app: App, caller: Caller, params: MergeParams) -> Merged:
    wanted = params.moves or []
    for folder in (each for move in wanted for each in (move.old, move.new)):
        if not is_well_formed(folder) or "\0" in folder:
            raise errors.InvalidParams("A folder in `moves` is not a path.")
        check_folder_filter(folder)
    if params.path is None:
        if not wanted:
            raise errors.InvalidParams("Give the `path` of a home, or `moves`, or both.")
        await app.refresh(None)
        with app.changing_lessons():
            return await blocking(partial(moves.move_projects, app.store, app.catalog, wanted))
    path = canonical_path(params.path)
    if not os.path.isfile(os.path.join(path, store.FILE_NAME)):
        raise errors.InvalidParams(
            f"{path} is not an Afterword home or a backup: it has no {store.FILE_NAME}. "
            "An agent's folder is read with `afterword attach`."
        )
    if PurePath(path).is_relative_to(app.home):
        raise errors.InvalidParams(f"{path} is this home. Name another one.")
    if any(root.path == path for root in app.sync.attachments.roots):
        raise errors.InvalidParams(f"{path} is attached. Detach it, and then merge it.")
    report = progress_reporter(caller, params)
    with app.changing_lessons():
        return await _merge_home(app, path, wanted, report, copying=True)


@routes.task(methods.DAEMON_PRUNE, interruptible=True)
async def prune_sessions(app: App, caller: Caller, params: PruneParams) -> Pruned:
    check_folder_filter(params.cwd)
    await app.refresh(None)
    planned = await blocking(partial(prune.plan, app.store, app.catalog, params))
    if params.dry_run:
        return planned
    report = progress_reporter(caller, params)
    return await prune.erase_planned(planned, params, app.workers, app.store, app.sync, report)


async def copy_ratings(app: App, path: str, report: Report) -> list[Problem]:
    """Copy the ratings of an attached folder that is an Afterword home. Its logs lack them."""
    if not os.path.isfile(os.path.join(path, store.FILE_NAME)):
        return []
    try:
        merged = await _merge_home(app, path, [], report, copying=False)
    except errors.InvalidParams as error:
        return [Problem(path, "feedback-not-read", error.message)]
    message = (
        f"{path} is an Afterword home. Its ratings were copied as they are now; attach it again "
        "for later ones. `afterword merge` would also copy its lessons and kept copies."
    )
    return [*merged.problems, Problem(path, "feedback-copied", message)]


async def _merge_home(
    app: App, path: str, wanted: Sequence[Move], report: Report, *, copying: bool
) -> Merged:
    async with app.merging:
        parts = (app.store, app.catalog, app.sync, app.consent)
        job = await in_thread(partial(merge.Merge, path, wanted, *parts, copying=copying))
        return await merge.run(job, app.workers, app.sync, report)
