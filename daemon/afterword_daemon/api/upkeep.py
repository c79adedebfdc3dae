"""`daemon.merge` and `daemon.prune`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath

import trio

from afterword_daemon.api.app import App, check_folder_filter, progress_reporter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common import moves
from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.feedback import identity, moving, store
from afterword_daemon.feedback.attachments import canonical_path
from afterword_daemon.index.log import Log
from afterword_daemon.maintenance import prune
from afterword_daemon.maintenance.merge import Merge
from afterword_daemon.sessions.scanner import blocking
from afterword_daemon.sessions.session import Session
from afterword_schemas import errors, methods
from afterword_schemas.base import Problem
from afterword_schemas.text import is_well_formed
from afterword_schemas.upkeep import Merged, MergeParams, Move, Pruned, PruneParams, SetApart

routes = Routes[App]()

# These spoil one session. Any other error, such as a full disk, ends the whole call.
_OF_ONE_SESSION = (
    errors.FormatUnsupported,
    errors.InvalidEvent,
    errors.LogCorrupt,
    errors.SeqConflict,
    errors.SessionExists,
    errors.SessionLocked,
    errors.SessionReadOnly,
)


@routes.task(methods.DAEMON_MERGE, interruptible=True)
async def merge(app: App, caller: Caller, params: MergeParams) -> Merged:
    wanted = params.moves or []
    for folder in (each for move in wanted for each in (move.old, move.new)):
        if not is_well_formed(folder) or "\0" in folder:
            raise errors.InvalidParams("A folder in `moves` is not a path.")
        check_folder_filter(folder)
    if params.path is None:
        if not wanted:
            raise errors.InvalidParams("Give the `path` of a home, or `moves`, or both.")
        await app.catch_up(None)
        return await blocking(partial(_move_projects, app, wanted))
    path = canonical_path(params.path)
    if not os.path.isfile(os.path.join(path, store.FILE_NAME)):
        raise errors.InvalidParams(
            f"{path} is not an Afterword home or a backup: it has no {store.FILE_NAME}. "
            "An agent's folder is read with `afterword attach`."
        )
    if PurePath(path).is_relative_to(app.home):
        raise errors.InvalidParams(f"{path} is this home. Name another one.")
    if any(root.path == path for root in app.attachments.roots):
        raise errors.InvalidParams(f"{path} is attached. Detach it, and then merge it.")
    return await _take_in_home(app, path, wanted, progress_reporter(caller, params), copying=True)


@routes.task(methods.DAEMON_PRUNE, interruptible=True)
async def prune_sessions(app: App, caller: Caller, params: PruneParams) -> Pruned:
    check_folder_filter(params.cwd)
    await app.catch_up(None)
    planned = await blocking(partial(prune.plan, app.store, app.catalog, params))
    if params.dry_run:
        return planned
    report, result = progress_reporter(caller, params), Pruned([], planned.spared, [])
    erase = partial(prune.erase_if_due, app.store, app.deletions, params)
    for done, each in enumerate(planned.sessions, 1):
        try:
            if await app.workers.run(each.session_id, erase):
                result.sessions.append(each)
        except _OF_ONE_SESSION as error:
            result.problems.append(Problem(each.session_id, error.code, error.message))
        report(done, len(planned.sessions))
    return result


async def copy_ratings(app: App, path: str, report: Callable[[int, int], None]) -> list[Problem]:
    """For an attached folder. If it is another Afterword home, its ratings are not in its logs."""
    if not os.path.isfile(os.path.join(path, store.FILE_NAME)):
        return []
    try:
        merged = await _take_in_home(app, path, [], report, copying=False)
    except errors.InvalidParams as error:
        return [Problem(path, "feedback-not-read", error.message)]
    message = (
        f"{path} is an Afterword home. Its ratings were copied as they are now; attach it again "
        "for later ones. `afterword merge` would also take its lessons and kept copies."
    )
    return [*merged.problems, Problem(path, "feedback-copied", message)]


async def _take_in_home(
    app: App,
    path: str,
    wanted: Sequence[Move],
    report: Callable[[int, int], None],
    *,
    copying: bool,
) -> Merged:
    async with app.merging:
        parts = (app.store, app.catalog, app.consent)
        job = await in_thread(partial(Merge, path, wanted, *parts, copying=copying))
        try:
            for done, session_id in enumerate(list(job.arrivals), 1):
                try:
                    # The other home's database is closed below, so no job may be left running.
                    with trio.CancelScope(shield=True):
                        await _take_in_session(app, job, session_id)
                except _OF_ONE_SESSION as error:
                    job.tally.problems.append(Problem(path, error.code, error.message))
                await trio.lowlevel.checkpoint()
                report(done, len(job.arrivals))
            return await in_thread(job.finish)
        finally:
            job.close()


async def _take_in_session(app: App, job: Merge, session_id: str) -> None:
    theirs = job.arrivals[session_id].own
    apart: Log | None = None
    if theirs is not None:
        header = job.header_for(theirs.header)
        try:
            while again := await app.workers.run(header.id, partial(job.store_log, theirs, header)):
                header = again
        except errors.SessionExists as error:
            job.tally.problems.append(Problem(theirs.path, error.code, error.message))
        if header.id != session_id:
            apart = await app.workers.run(header.id, Session.open)
            job.tally.set_apart.append(SetApart(session_id, header.id))

    def store_feedback(session: Session) -> None:
        if job.store_feedback(apart, session):
            app.keeper.keep(session)

    await app.workers.run(session_id, store_feedback)


def _move_projects(app: App, wanted: Sequence[Move]) -> Merged:
    tally = Merged()
    with app.store.changing() as database:
        for each in wanted:
            moving.move_project(database, moves.Move(each.old, each.new, now_ms()), tally)
        stored = identity.stored_moves(database)
    tally.sessions = app.catalog.set_moves(stored)
    return tally
