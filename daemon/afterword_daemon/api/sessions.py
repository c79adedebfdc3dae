"""`session.*`: writing and reading logs."""

import contextlib
from functools import partial
from typing import Any

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common.pacing import in_shielded_thread, in_thread
from afterword_daemon.index.database import blocking
from afterword_daemon.index.search import search
from afterword_daemon.log import creation
from afterword_daemon.log.receipts import origin_of
from afterword_daemon.sessions import forking, recording
from afterword_daemon.sessions.history import history
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.worker import Worker
from afterword_schemas import codec, methods
from afterword_schemas import sessions as s
from afterword_schemas.base import Absent
from afterword_schemas.errors import SessionExists, SessionNotFound
from afterword_schemas.recording import ChatParams, RecordedChat
from afterword_schemas.search import HitPage, SessionSearchParams
from afterword_schemas.sessions import Appended, AppendParams
from afterword_schemas.text import well_formed_json

routes = Routes[App]()


@routes.task(methods.SESSION_CREATE)
async def create(app: App, caller: Caller, params: s.CreateParams) -> s.Created:
    header = creation.new_header(params)
    await app.workers.run(header.id, partial(_create, app, header), writes=True)
    return s.Created(header)


@routes.task(methods.SESSION_FORK)
async def fork(app: App, caller: Caller, params: s.ForkParams) -> s.Forked:
    return await _fork(app, params)


@routes.task(methods.SESSION_RECORD)
async def record(app: App, caller: Caller, params: ChatParams) -> RecordedChat:
    given = await in_thread(partial(recording.parse, params), writes=True)
    session_id, fork = params.session_id, None
    while True:
        outcome = await app.workers.run(session_id, partial(_record, app, given, fork), writes=True)
        if isinstance(outcome, RecordedChat):
            return outcome
        fork, given = outcome, outcome.given
        assert fork.params.new_session_id is not None
        session_id = fork.params.new_session_id
        if await app.sync.synced(session_id) is None:
            with contextlib.suppress(SessionExists):
                await _fork(app, fork.params)


@routes.queued(methods.SESSION_FLUSH)
async def flush(app: App, worker: Worker, params: s.SessionParams) -> s.Flushed:
    return s.Flushed(await worker.flush())


@routes.job(methods.SESSION_READ_FROM, pages=True)
def read_from(app: App, session: Session, params: s.ReadParams) -> s.EventPage:
    log = app.sync.read(session)
    events, next_seq = log.page(params.from_seq, params.limit, deltas=params.deltas is not False)
    # If the log is damaged, the next call reports the damage.
    has_more = next_seq < log.next_seq or log.state.damage is not None
    return s.EventPage(
        codec.splice(log.encoded_header), codec.splice_array(events), next_seq, has_more
    )


@routes.job(methods.SESSION_GET)
def get(app: App, session: Session, params: s.SessionParams) -> s.Summary:
    log = app.sync.read(session)
    log.check_intact()
    return log.summary()


@routes.job(methods.SESSION_MESSAGES, pages=True)
def messages(app: App, session: Session, params: s.MessagesParams) -> Any:
    if params.format is not None:
        return history(app.sync.read(session), params, params.format)
    page = app.sync.read(session).messages(params)
    if params.well_formed:
        page.request = well_formed_json(page.request)
        for entry in page.messages:
            entry.message = well_formed_json(entry.message)
    return page


@routes.task(methods.SESSION_LIST, pages=True, interruptible=True)
async def list_sessions(app: App, caller: Caller, params: s.ListParams) -> s.SessionPage:
    check_folder_filter(params.cwd)
    indexing = await app.refresh(None)

    def page() -> s.SessionPage:
        summaries, cursor = app.catalog.page(params)
        return s.SessionPage(summaries, app.sync.problems(), cursor, indexing or None)

    return await blocking(page)


@routes.task(methods.SESSION_SEARCH, pages=True, interruptible=True)
async def search_sessions(app: App, caller: Caller, params: SessionSearchParams) -> HitPage:
    check_folder_filter(params.cwd)
    indexing = await app.refresh(None)
    async with app.searching:
        page = await blocking(lambda: search(app.catalog, params))
    page.indexing = indexing or None
    return page


@routes.task(methods.SESSION_DELETE)
async def delete(app: App, caller: Caller, params: s.SessionParams) -> Absent:
    app.enforcer.forget(params.session_id)
    await app.enforcer.flush()
    try:
        await app.workers.run(params.session_id, app.sync.deletions.delete, writes=True)
    finally:
        # This sync finishes a failed deletion, and finds any attached copy that now has the id.
        app.watcher.schedule({params.session_id: 0})
    return Absent(True)


def _append_now(app: App, appends: list[AppendParams]) -> list[Appended]:
    worker = app.workers.running.get(appends[0].session_id)
    return worker.append_now(appends) if worker else []


@routes.queued(methods.SESSION_APPEND, at_once=_append_now)
async def append(app: App, worker: Worker, params: AppendParams) -> Appended:
    if params.created_at is not None:
        log = await worker.blocking(app.sync.open, writes=True)
        if log.header.created_at != params.created_at:
            raise SessionNotFound(
                f"Session {params.session_id!r} was deleted. "
                "Nothing went into the new one with its id.",
                sessionId=params.session_id,
            )
    return await worker.append_directly(params) or await worker.blocking(
        lambda session: app.consent.append(
            session, params.events, flush=bool(params.flush), origin=origin_of(params)
        ),
        writes=True,
    )


def _create(app: App, header: s.Header, session: Session, staged: str | None = None) -> None:
    app.sync.sync_session(session, all_copies=True)
    session.create(header, staged)
    app.sync.after_write(session)


async def _fork(app: App, params: s.ForkParams) -> s.Forked:
    """Stage the fork in its parent's worker and publish it in its own, so that it is atomic."""

    def stage(session: Session) -> tuple[s.Header, str]:
        session.flush()
        return forking.stage(app.catalog.own, params, app.sync.open(session))

    header, staged = await app.workers.run(params.session_id, stage)
    try:
        await app.workers.run(header.id, partial(_create, app, header, staged=staged))
    finally:
        await in_shielded_thread(partial(creation.discard, staged))
    return s.Forked(header, params.before_seq)


def _record(
    app: App, given: recording.MessageList, fork: recording.Fork | None, session: Session
) -> RecordedChat | recording.Fork:
    session.flush()
    if app.sync.sync_session(session) is None:
        wanted = s.CreateParams(session_id=session.id, cwd=given.cwd)
        session.create(creation.new_header(wanted))
    planned = recording.plan_events(app.outlines, given, fork, app.sync.open(session))
    if isinstance(planned, recording.Fork):
        return planned
    events, reply = planned
    if events:
        app.consent.append(session, events, flush=True)
    return reply
