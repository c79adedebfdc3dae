"""`session.*`: writing and reading logs."""

from typing import Any

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.index.search import search
from afterword_daemon.sessions import forking, recording
from afterword_daemon.sessions.history import history
from afterword_daemon.sessions.scanner import blocking
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.worker import Worker
from afterword_daemon.store import creation
from afterword_schemas import codec, methods
from afterword_schemas import sessions as s
from afterword_schemas.base import Absent
from afterword_schemas.recording import ChatParams, RecordedChat
from afterword_schemas.search import HitPage, SessionSearchParams
from afterword_schemas.text import well_formed_json

routes = Routes[App]()


@routes.task(methods.SESSION_CREATE)
async def create(app: App, caller: Caller, params: s.CreateParams) -> s.Created:
    header = creation.new_header(params)
    await app.workers.run(header.id, lambda session: session.create(header), writes=True)
    return s.Created(header)


@routes.task(methods.SESSION_FORK)
async def fork(app: App, caller: Caller, params: s.ForkParams) -> s.Forked:
    return await forking.fork(app.workers, params)


@routes.task(methods.SESSION_RECORD)
async def record(app: App, caller: Caller, params: ChatParams) -> RecordedChat:
    return await recording.record(app.workers, app.outlines, params)


@routes.queued(methods.SESSION_FLUSH)
async def flush(app: App, worker: Worker, params: s.SessionParams) -> s.Flushed:
    return s.Flushed(await worker.flush())


@routes.job(methods.SESSION_READ_FROM, pages=True)
def read_from(app: App, session: Session, params: s.ReadParams) -> s.EventPage:
    log = session.read()
    events = log.events(params.from_seq, params.limit)
    next_seq = min(params.from_seq + len(events), log.next_seq)
    # Behind damage there is more: the next call says what.
    has_more = next_seq < log.next_seq or log.state.damage is not None
    return s.EventPage(
        codec.splice(log.encoded_header), codec.splice_array(events), next_seq, has_more
    )


@routes.job(methods.SESSION_GET)
def get(app: App, session: Session, params: s.SessionParams) -> s.Summary:
    log = session.read()
    log.check_intact()
    return log.summary()


@routes.job(methods.SESSION_MESSAGES, pages=True)
def messages(app: App, session: Session, params: s.MessagesParams) -> Any:
    if params.format is not None:
        return history(session.read(), params, params.format)
    page = session.read().messages(params)
    if params.well_formed:
        page.request = well_formed_json(page.request)
        for entry in page.messages:
            entry.message = well_formed_json(entry.message)
    return page


@routes.task(methods.SESSION_LIST, pages=True, interruptible=True)
async def list_sessions(app: App, caller: Caller, params: s.ListParams) -> s.SessionPage:
    check_folder_filter(params.cwd)
    indexing = await app.catch_up(None)

    def page() -> s.SessionPage:
        summaries, cursor = app.catalog.page(params)
        return s.SessionPage(summaries, app.attachments.problems(), cursor, indexing or None)

    return await blocking(page)


@routes.task(methods.SESSION_SEARCH, pages=True, interruptible=True)
async def search_sessions(app: App, caller: Caller, params: SessionSearchParams) -> HitPage:
    check_folder_filter(params.cwd)
    indexing = await app.catch_up(None)
    async with app.searching:
        page = await blocking(lambda: search(app.catalog, params))
    page.indexing = indexing or None
    return page


@routes.task(methods.SESSION_DELETE)
async def delete(app: App, caller: Caller, params: s.SessionParams) -> Absent:
    try:
        await app.workers.run(params.session_id, app.deletions.delete, writes=True)
    finally:
        # The look finishes what a failure left, and finds any attached copy that now has the id.
        app.scanner.schedule({params.session_id: 0})
    return Absent(True)
