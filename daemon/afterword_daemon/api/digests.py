"""The methods whose results reach a model: the digest, observations and recent feedback."""

from collections.abc import Sequence
from functools import partial

import trio

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.feedback import observations, regeneration
from afterword_daemon.feedback.identity import NO_SESSION
from afterword_daemon.index.database import blocking
from afterword_daemon.lessons import delivery
from afterword_daemon.lessons.delivery import Conversation
from afterword_daemon.sessions.session import Session
from afterword_schemas import feedback as f
from afterword_schemas import methods
from afterword_schemas.base import Result
from afterword_schemas.errors import InvalidParams

routes = Routes[App]()


@routes.task(methods.FEEDBACK_DIGEST, interruptible=True)
async def digest(app: App, caller: Caller, params: f.DigestParams) -> f.Digest:
    check_folder_filter(params.cwd)
    config = app.config.digest
    result = await _digest(app, params) if config.enabled else f.Digest(None, [])
    if params.lessons is not None:
        result.enabled = config.enabled
    return result


@routes.job(methods.FEEDBACK_CONSUME, writes=True)
def consume(app: App, session: Session, params: f.ConsumeParams) -> Result:
    log = app.sync.sync_session(session) if params.lessons else None
    app.store.write(delivery.consume, params, log.next_seq if log else 0)
    return Result()


@routes.job(methods.FEEDBACK_OBSERVE, writes=True)
def observe(app: App, session: Session, params: f.ObserveParams) -> f.Observed:
    log = app.sync.sync_session(session)
    owner = (log or NO_SESSION) if params.scope == "global" else session.require(log)
    entry = observations.observe(app.store, owner, params)
    app.sync.after_feedback(session)
    return f.Observed(entry)


@routes.task(methods.FEEDBACK_RECENT, interruptible=True)
async def recent(app: App, caller: Caller, params: f.RecentParams) -> f.Entries:
    check_folder_filter(params.cwd)
    among = None
    if params.session_id is not None and params.scope != "global":
        await app.workers.run(params.session_id, app.sync.open)
        among = await _sessions_in(app, params.session_id, params.scope == "task")
    elif params.scope in ("session", "task"):
        raise InvalidParams(f"The scope `{params.scope}` needs a `sessionId`.")
    else:
        if params.session_id is not None and (log := await app.sync.synced(params.session_id)):
            params.cwd = params.cwd or app.catalog.folder_of(log.header)
        await app.refresh(None)
    return f.Entries(await app.query(observations.recent, among, params, app.masker()))


async def _digest(app: App, params: f.DigestParams) -> f.Digest:
    recipient = await app.workers.run(params.session_id, partial(_conversation, app, params))
    if (header := recipient.header) is not None:
        reasons = await regeneration.find_reasons(app.store, app.workers, header, recipient.agent)
        recipient = recipient._replace(inherited=reasons)
    among: Sequence[str] | str
    if params.scope != "project":
        among = await _sessions_in(app, recipient.id, params.scope == "task")
    elif cwd := params.cwd or (recipient.header and recipient.header.cwd):
        among = cwd
        await app.refresh(None)
    else:
        raise InvalidParams("The session has no `cwd`, so the scope `project` needs one.")
    # Not on the connection for searches: a prompt waits for this, and a search may take a while.
    due = await trio.to_thread.run_sync(app.store.read, delivery.pending, recipient, among, params)
    history = frozenset[str]()
    if due.delivered_before:
        history = await app.workers.run(
            recipient.id,
            lambda session: app.hook_delivery.histories.digest_lines(session.update_index()),
        )
    return delivery.compose(due, history, params, app.config.digest)


def _conversation(app: App, params: f.DigestParams, session: Session) -> Conversation:
    """Describe the requesting session. Project feedback and lessons need no stored session."""
    needs_log = not params.lessons and not (params.scope == "project" and params.cwd)
    log = app.sync.open(session) if needs_log else app.sync.sync_session(session)
    if log is None:
        return Conversation(session.id, params.agent)
    return Conversation(session.id, params.agent or log.agent, log.header, log.compacted_at)


async def _sessions_in(app: App, session_id: str, whole_task: bool) -> list[str]:
    if not whole_task:
        return [session_id]
    await app.refresh(None)
    return await blocking(partial(app.catalog.task_of, session_id))
