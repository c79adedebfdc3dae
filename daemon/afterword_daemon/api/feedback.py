"""`messageFeedback.*`, remarks, and finding feedback."""

import contextlib

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.feedback import queries, ratings
from afterword_daemon.feedback.remarks import COMMANDS
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.sessions.session import Session
from afterword_schemas import codec, methods
from afterword_schemas import feedback as f
from afterword_schemas.base import Params
from afterword_schemas.errors import AfterwordError

routes = Routes[App]()


@routes.job(methods.RATING_LIST, pages=True)
def list_ratings(app: App, session: Session, params: f.ListRatingsParams) -> f.ListOutcome:
    return ratings.list_ratings(app.store, app.sync.sync_session(session), params)


@routes.job(methods.RATING_PUT, writes=True)
def put_rating(app: App, session: Session, params: f.PutParams) -> f.PutOutcome:
    session.flush()
    log = app.sync.sync_session(session)
    outcome = ratings.put_rating(app.store, log, params, app.config.max_note_bytes)
    if outcome.ok:
        app.sync.kept_copies.keep(session)
    return outcome


@routes.job(methods.RATING_DELETE, writes=True)
def delete_rating(app: App, session: Session, params: f.DeleteParams) -> f.DeleteOutcome:
    return ratings.delete_rating(app.store, app.sync.sync_session(session), params)


@routes.task(methods.COMMAND_LIST)
async def list_commands(app: App, caller: Caller, params: Params) -> f.Commands:
    return f.Commands(COMMANDS)


@routes.job(methods.COMMAND_EXECUTE, writes=True)
def execute(app: App, session: Session, params: f.ExecuteParams) -> f.Executed:
    executed = app.remarks.execute(session, app.sync.open(session), params)
    if executed.result.kind == "success":
        _after_remark(app, session)
    return executed


@routes.job(methods.FEEDBACK_RECORD, writes=True)
def record(app: App, session: Session, params: f.RecordParams) -> f.Recorded:
    recorded = app.remarks.record(session, app.sync.open(session), params)
    _after_remark(app, session)
    return recorded


@routes.task(methods.FEEDBACK_SEARCH, pages=True, interruptible=True)
async def search(app: App, caller: Caller, params: f.SearchParams) -> f.EntryPage:
    check_folder_filter(params.cwd)
    indexing = await app.catch_up(params.session_id)
    page = await app.query(queries.search, params)
    page.indexing = indexing or None
    return page


@routes.task(methods.FEEDBACK_STATS, pages=True, interruptible=True)
async def stats(app: App, caller: Caller, params: f.StatsParams) -> f.Stats:
    check_folder_filter(params.cwd)
    indexing = await app.catch_up(params.session_id)
    return f.Stats(await app.query(queries.stats, params), indexing or None)


@routes.task(methods.FEEDBACK_JOURNAL, pages=True, interruptible=True)
async def journal(app: App, caller: Caller, params: f.JournalParams) -> f.JournalPage:
    after = 0 if params.after_cursor is None else queries.journal_position(params.after_cursor)
    await app.catch_up(params.session_id)
    rows, has_more = await app.query(
        queries.journal_after, after, params.session_id, params.limit or 1000, PAGE_BYTES
    )
    cursor = queries.journal_cursor(rows[-1][0] if rows else after)
    return f.JournalPage(codec.splice_array([row for _, row in rows]), cursor, has_more)


def _after_remark(app: App, session: Session) -> None:
    """Import a remark that went into the log. It is stored, so no failure here fails the call."""
    with contextlib.suppress(AfterwordError):
        session.perform(app.sync.sync_session)
    app.sync.kept_copies.keep(session)
