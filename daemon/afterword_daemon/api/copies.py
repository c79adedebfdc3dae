"""Methods that copy whole logs: `session.fork`, `session.import` and `daemon.backup`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import trio

from afterword_daemon.api.app import App, progress_reporter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.feedback.attachments import canonical_path
from afterword_daemon.logformat import paths
from afterword_daemon.maintenance.backup import Backup
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_daemon.store import creation
from afterword_daemon.store.importing import OutsideLog
from afterword_schemas import codec, errors, methods
from afterword_schemas.daemon import BackedUp, LongJobParams
from afterword_schemas.sessions import Forked, ForkParams, Header, Imported

routes = Routes[App]()


@routes.task(methods.SESSION_FORK)
async def fork(app: App, caller: Caller, params: ForkParams) -> Forked:
    return await fork_session(app, params)


async def fork_session(app: App, params: ForkParams) -> Forked:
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
    """The whole file is checked and staged first, so a bad one changes nothing."""
    path, report = canonical_path(params.path), progress_reporter(caller, params)

    def report_from_thread(done: int, total: int) -> None:
        trio.from_thread.run_sync(report, done, total)

    try:
        fd = await in_thread(partial(disk.open_file, path))
    except OSError as error:
        raise errors.InvalidParams(f"{path} cannot be read: {error.strerror}.") from None
    try:
        source = await in_thread(partial(OutsideLog, fd, path, report_from_thread))
        return await _import(app, source)
    finally:
        os.close(fd)


async def _import(app: App, source: OutsideLog) -> Imported:
    header = source.header
    staged = await in_thread(
        partial(creation.stage, app.catalog.own, header, source.checked_rows())
    )
    try:
        with trio.CancelScope(shield=True):
            known = await app.workers.run(header.id, partial(_store, app, source, staged))
    finally:
        await _in_any_case(partial(creation.discard, staged))
    next_seq, batches = source.next_seq, source.batches()
    while known is not None and (batch := await in_thread(lambda: next(batches, None))):
        extend = partial(Session.append, events=batch, flush=True, history=True)
        next_seq = (await app.workers.run(header.id, extend)).next_seq
    next_seq = max(next_seq, known or 0)
    return Imported(header, next_seq, next_seq - (known or 0), source.problems)


def _store(app: App, source: OutsideLog, staged: str, session: Session) -> int | None:
    """Publish the staged log, or return the length of the same session if it is here already."""
    session.flush()
    log = session.find(everywhere=True)
    if log is not None and log.writable and log.header == source.header:
        return log.next_seq
    if log is not None:
        root = log.record.root
        advice = f"Detach {root.path}, import the file, and attach it again; the copy then wins."
        raise errors.SessionExists(
            f"Another log has the id {session.id!r}, so nothing was imported. "
            + (advice if root.is_attached else "Delete that session first."),
            header=codec.splice(log.encoded_header),
        )
    app.consent.before_import(source.header)
    session.create(source.header, staged)
    return None


@routes.task(methods.DAEMON_BACKUP, interruptible=True)
async def back_up(app: App, caller: Caller, params: LongJobParams) -> BackedUp:
    report = progress_reporter(caller, params)
    target = canonical_path(params.path)
    for home in (app.home, *(root.path for root in app.attachments.roots)):
        if PurePath(target).is_relative_to(home):
            message = f"{target} lies inside the home {home}. Choose a folder outside it."
            raise errors.InvalidParams(message)
    backup = await trio.to_thread.run_sync(Backup, app.store, app.home, target)
    try:
        folders = await trio.to_thread.run_sync(backup.begin)
        for done, folder in enumerate(folders, 1):
            name = os.path.basename(folder)
            session_id = paths.session_id_of(name) or name
            with trio.CancelScope(shield=True):
                await app.workers.run(session_id, partial(_copy_folder, backup, folder))
            await trio.lowlevel.checkpoint()
            report(done, len(folders))
        return await trio.to_thread.run_sync(backup.finish)
    finally:
        await _in_any_case(backup.clean_up)


def _copy_folder(backup: Backup, folder: str, session: Session) -> None:
    """The backup gets no write-ahead log, so the session must need none."""
    session.appender.settle()
    session.appender.flush()
    backup.copy(folder)


async def _in_any_case(clean_up: Callable[[], None]) -> None:
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(clean_up)
