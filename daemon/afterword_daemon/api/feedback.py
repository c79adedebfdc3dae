"""`messageFeedback.*`, remarks, and finding feedback."""

from functools import partial

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common.pacing import in_thread
from afterword_daemon.feedback import queries, rating_history, ratings
from afterword_daemon.feedback.remarks import COMMANDS
from afterword_daemon.feedback.session_feedback import Excerpt
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.sessions.session import Session
from afterword_schemas import codec, methods
from afterword_schemas import feedback as f
from afterword_schemas.base import Params
from afterword_schemas.errors import TargetNotFound
from afterword_schemas.sessions import SessionParams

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
        app.sync.after_feedback(session)
    return outcome


@routes.job(methods.RATING_DELETE, writes=True)
def delete_rating(app: App, session: Session, params: f.DeleteParams) -> f.DeleteOutcome:
    outcome = ratings.delete_rating(app.store, app.sync.sync_session(session), params)
    if outcome.ok:
        app.sync.after_feedback(session)
    return outcome


@routes.job(methods.FEEDBACK_RATE, writes=True)
def rate(app: App, session: Session, params: f.RateParams) -> f.RatingChange:
    return rate_in_session(app, session, params)


def rate_in_session(
    app: App, session: Session, params: f.RateParams, *, add_to_note: bool = False
) -> f.RatingChange:
    """Rate an answer, in the session's worker. `add_to_note` keeps the present note too."""
    session.flush()
    # Another file may hold later answers, such as a transcript that went on outside the ACP proxy.
    log = session.require(app.sync.sync_session(session, all_copies=params.message_id is None))
    limit = app.config.max_note_bytes
    change = ratings.rate(app.store, log, params, limit, add_to_note=add_to_note)
    change.warning = app.sync.after_feedback(session)
    return change


@routes.job(methods.FEEDBACK_LATEST_ANSWER)
def latest_answer(app: App, session: Session, params: SessionParams) -> f.LatestAnswer:
    log = app.sync.read(session)
    if (target := ratings.latest_answer(log)) is None:
        return f.LatestAnswer()
    (event,) = log.events_at([target.seq])
    return f.LatestAnswer(f.Answer(target.message["id"], event.time, Excerpt.of(target).answer))


@routes.task(methods.FEEDBACK_UNDO)
async def undo(app: App, caller: Caller, params: f.UndoParams) -> f.RatingChange:
    session_id = params.session_id or (await in_thread(partial(_next_undo, app, params))).session_id

    def take_back(session: Session) -> f.RatingChange:
        log = app.sync.open(session)
        step = _next_undo(app, f.UndoParams(session_id, params.message_id))
        target, branch = app.sync.kept_copies.find_answer(log, step.message_id)
        change = ratings.undo(app.store, log, step, target, branch)
        change.warning = app.sync.after_feedback(session)
        return change

    return await app.workers.run(session_id, take_back, writes=True)


def _next_undo(app: App, params: f.UndoParams) -> rating_history.UndoStep:
    if (step := app.store.read(rating_history.next_undo, params)) is None:
        raise TargetNotFound("There is no change to take back.")
    return step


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
    indexing = await app.refresh(params.session_id)
    page = await app.query(queries.search, params)
    page.indexing = indexing or None
    return page


@routes.task(methods.FEEDBACK_STATS, pages=True, interruptible=True)
async def stats(app: App, caller: Caller, params: f.StatsParams) -> f.Stats:
    check_folder_filter(params.cwd)
    indexing = await app.refresh(params.session_id)
    return f.Stats(await app.query(queries.stats, params), indexing or None)


@routes.task(methods.FEEDBACK_JOURNAL, pages=True, interruptible=True)
async def journal(app: App, caller: Caller, params: f.JournalParams) -> f.JournalPage:
    after = 0 if params.after_cursor is None else queries.journal_position(params.after_cursor)
    await app.refresh(params.session_id)
    rows, has_more = await app.query(
        queries.journal_after, after, params.session_id, params.limit or 1000, PAGE_BYTES
    )
    cursor = queries.journal_cursor(rows[-1][0] if rows else after)
    return f.JournalPage(codec.splice_array([row for _, row in rows]), cursor, has_more)


def _after_remark(app: App, session: Session) -> None:
    """Import a remark that went into the log, and update the session's kept copy."""
    app.sync.after_write(session)
    app.sync.after_feedback(session)
