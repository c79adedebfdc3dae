"""A fork is staged in its parent's worker and published in its own, so it appears whole or not."""

from functools import partial

from afterword_daemon.common.pacing import in_any_case
from afterword_daemon.index.roots import Root
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.store import creation
from afterword_schemas import errors
from afterword_schemas.sessions import Forked, ForkParams, Header


async def fork(workers: Workers, params: ForkParams) -> Forked:
    header, staged = await workers.run(
        params.session_id, partial(_stage, workers.shared.catalog.own, params)
    )
    try:
        await workers.run(header.id, lambda session: session.create(header, staged))
    finally:
        await in_any_case(partial(creation.discard, staged))
    return Forked(header, params.before_seq)


def _stage(own: Root, params: ForkParams, session: Session) -> tuple[Header, str]:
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
    return header, creation.stage(own, header, rows)
