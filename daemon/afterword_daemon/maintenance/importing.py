"""Importing a log. All of it is checked and staged first, so a bad one changes nothing."""

import os
from functools import partial

import trio

from afterword_daemon.common.pacing import in_any_case, in_thread
from afterword_daemon.maintenance.long_jobs import Report
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sharing.consent import Consent
from afterword_daemon.store import creation
from afterword_daemon.store.importing import OutsideLog
from afterword_schemas import codec, errors
from afterword_schemas.sessions import Imported


async def import_log(workers: Workers, consent: Consent, path: str, report: Report) -> Imported:
    def report_from_thread(done: int, total: int) -> None:
        trio.from_thread.run_sync(report, done, total)

    try:
        fd = await in_thread(partial(disk.open_file, path))
    except OSError as error:
        raise errors.InvalidParams(f"{path} cannot be read: {error.strerror}.") from None
    try:
        source = await in_thread(partial(OutsideLog, fd, path, report_from_thread))
        return await _import(workers, consent, source)
    finally:
        os.close(fd)


async def _import(workers: Workers, consent: Consent, source: OutsideLog) -> Imported:
    header = source.header
    staged = await in_thread(
        partial(creation.stage, workers.shared.catalog.own, header, source.checked_rows())
    )
    try:
        with trio.CancelScope(shield=True):
            known = await workers.run(header.id, partial(_store, consent, source, staged))
    finally:
        await in_any_case(partial(creation.discard, staged))
    next_seq, batches = source.next_seq, source.batches()
    while known is not None and (batch := await in_thread(lambda: next(batches, None))):
        extend = partial(Session.append, events=batch, flush=True, history=True)
        next_seq = (await workers.run(header.id, extend)).next_seq
    next_seq = max(next_seq, known or 0)
    return Imported(header, next_seq, next_seq - (known or 0), source.problems)


def _store(consent: Consent, source: OutsideLog, staged: str, session: Session) -> int | None:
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
    consent.before_import(source.header)
    session.create(source.header, staged)
    return None
