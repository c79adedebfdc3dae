"""Closing the loop: the digest, and what a model may record and look back on."""

from collections.abc import Sequence
from functools import partial

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.feedback import loop
from afterword_daemon.sessions.scanner import blocking
from afterword_daemon.sessions.session import Session
from afterword_schemas import feedback as f
from afterword_schemas import methods
from afterword_schemas.base import Result
from afterword_schemas.errors import InvalidParams

routes = Routes[App]()


@routes.task(methods.FEEDBACK_DIGEST, interruptible=True)
async def digest(app: App, caller: Caller, params: f.DigestParams) -> f.Digest:
    check_folder_filter(params.cwd)
    if not app.config.digest.enabled:
        return f.Digest(None, [])
    among: Sequence[str] | str
    if params.scope == "project":
        among = await _project_of(app, params)
    else:
        among = await _sessions_in(app, params.session_id, params.scope == "task")
    return await app.query(loop.digest, params.session_id, among, app.config.digest)


@routes.job(methods.FEEDBACK_CONSUME, writes=True)
def consume(app: App, session: Session, params: f.ConsumeParams) -> Result:
    loop.consume(app.store, params)
    return Result()


@routes.job(methods.FEEDBACK_OBSERVE, writes=True)
def observe(app: App, session: Session, params: f.ObserveParams) -> f.Observed:
    return f.Observed(loop.observe(app.store, session, params))


@routes.task(methods.FEEDBACK_RECENT, interruptible=True)
async def recent(app: App, caller: Caller, params: f.RecentParams) -> f.Entries:
    among = None
    if params.session_id is not None and params.scope != "global":
        among = await _sessions_in(app, params.session_id, params.scope == "task")
    elif params.scope in ("session", "task"):
        raise InvalidParams(f"The scope `{params.scope}` needs a `sessionId`.")
    else:
        if params.session_id is not None:
            await app.catch_up(params.session_id)
        await app.catch_up(None)
    return f.Entries(await app.query(loop.recent, among, params))


async def _sessions_in(app: App, session_id: str, whole_task: bool) -> list[str]:
    await app.workers.run(session_id, Session.open)
    if not whole_task:
        return [session_id]
    await app.catch_up(None)
    return await blocking(partial(app.catalog.task_of, session_id))


async def _project_of(app: App, params: f.DigestParams) -> str:
    cwd = params.cwd
    if cwd is None:
        cwd = (await app.workers.run(params.session_id, Session.open)).header.cwd
    else:
        await app.catch_up(params.session_id)
    if cwd is None:
        raise InvalidParams("The session has no `cwd`, so the scope `project` needs one.")
    await app.catch_up(None)
    return cwd
