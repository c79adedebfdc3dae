"""Methods that copy whole logs: `session.fork`, `session.import` and `daemon.backup`."""

import os
from collections.abc import Callable
from functools import partial

import trio

from afterword_daemon.api.app import App, progress_reporter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.attach.homes import canonical_path
from afterword_daemon.index.folders import OWN, Folder
from afterword_daemon.logformat import paths
from afterword_daemon.maintenance.backup import Backup
from afterword_daemon.sessions.session import Session
from afterword_daemon.store import creation
from afterword_daemon.store.importing import Source
from afterword_schemas import codec, errors, methods
from afterword_schemas.daemon import BackedUp, LongJobParams
from afterword_schemas.sessions import Forked, ForkParams, Header, Imported

routes = Routes[App]()


@routes.task(methods.SESSION_FORK)
async def fork(app: App, caller: Caller, params: ForkParams) -> Forked:
    header, staged = await app.workers.run(params.session_id, partial(_stage_fork, app, params))
    try:
        await app.workers.run(header.id, lambda session: session.create(header, staged))
    finally:
        await _in_any_case(partial(creation.discard, staged))
    return Forked(header, params.before_seq)


def _stage_fork(app: App, params: ForkParams, session: Session) -> tuple[Header, str]:
    session.flush()
    log = session.open()
    source = log.header
    if source.version != 0:
        raise errors.FormatUnsupported(
            f"Session {source.id!r} is in format v{source.version}, and only v0 can be forked.",
            version=source.version,
        )
    log.check_intact(params.before_seq)
    if params.before_seq > log.next_seq:
        raise errors.InvalidParams(f"`beforeSeq` is past the end, which is {log.next_seq}.")
    header = creation.fork_header(source, params.new_session_id, params.before_seq)
    rows = creation.seed_rows(log, params.before_seq)
    return header, creation.stage(app.catalog.own, header, rows)


@routes.task(methods.SESSION_IMPORT, interruptible=True)
async def import_log(app: App, caller: Caller, params: LongJobParams) -> Imported:
    report = progress_reporter(caller, params)
    return await trio.to_thread.run_sync(_import, app, canonical_path(params.path), report)


def _import(app: App, path: str, report: Callable[[int, int], None]) -> Imported:
    """The whole file is checked and staged first, so a bad one changes nothing."""

    def on_progress(done: int, total: int) -> None:
        trio.from_thread.check_cancelled()
        trio.from_thread.run_sync(report, done, total)

    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise errors.InvalidParams(f"{path} cannot be read: {error.strerror}.") from None
    try:
        source = Source(fd, path, on_progress)
        header = source.header
        staged = creation.stage(app.catalog.own, header, source.checked_rows())
        try:
            job = partial(_store, app, source, staged)
            known = trio.from_thread.run(app.workers.run, header.id, job)
        finally:
            creation.discard(staged)
        next_seq = source.next_seq
        for batch in source.batches() if known is not None else ():
            extend = partial(Session.append, events=batch, flush=True, history=True)
            next_seq = trio.from_thread.run(app.workers.run, header.id, extend).next_seq
    finally:
        os.close(fd)
    next_seq = max(next_seq, known or 0)
    return Imported(header, next_seq, next_seq - (known or 0), source.problems)


def _store(app: App, source: Source, staged: str, session: Session) -> int | None:
    """Publish the staged log, or return the length of the same session if it is here already."""
    session.flush()
    log = session.find(everywhere=True)
    if log is not None and log.writable and log.header == source.header:
        return log.next_seq
    if log is not None:
        home = log.record.folder.home
        advice = f"Detach {home.path}, import the file, and attach it again; the copy then wins."
        raise errors.SessionExists(
            f"Another log has the id {session.id!r}, so nothing was imported. "
            + ("Delete that session first." if home.rank == OWN else advice),
            header=codec.splice(log.encoded_header),
        )
    app.consent.before_import(source.header)
    session.create(source.header, staged)
    return None


@routes.task(methods.DAEMON_BACKUP, interruptible=True)
async def back_up(app: App, caller: Caller, params: LongJobParams) -> BackedUp:
    report = progress_reporter(caller, params)
    target = canonical_path(params.path)
    for home in app.catalog.homes.values():
        if f"{target}/".startswith(f"{home.path}/"):
            message = f"{target} lies inside the home {home.path}. Choose a folder outside it."
            raise errors.InvalidParams(message)
    backup = await trio.to_thread.run_sync(Backup, app.store, app.catalog.own, target)
    try:
        folders = await trio.to_thread.run_sync(backup.begin)
        for done, folder in enumerate(folders, 1):
            session_id = paths.session_id_of(folder.name) or folder.name
            with trio.CancelScope(shield=True):
                await app.workers.run(session_id, partial(_copy_folder, backup, folder))
            await trio.lowlevel.checkpoint()
            report(done, len(folders))
        return await trio.to_thread.run_sync(backup.finish)
    finally:
        await _in_any_case(backup.clean_up)


def _copy_folder(backup: Backup, folder: Folder, session: Session) -> None:
    session.flush_quietly()
    backup.copy(folder)


async def _in_any_case(clean_up: Callable[[], None]) -> None:
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(clean_up)
