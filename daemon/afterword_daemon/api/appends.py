"""`session.append`: on the event loop if it need not wait, else in the worker's turn."""

from afterword_daemon.api.app import App
from afterword_daemon.api.routes import Routes
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.worker import Worker
from afterword_schemas import methods
from afterword_schemas.errors import SessionNotFound
from afterword_schemas.sessions import Appended, AppendParams

routes = Routes[App]()


def _append_now(app: App, appends: list[AppendParams]) -> list[Appended]:
    for params in appends:
        if params.flush or params.created_at is not None:
            return []
    return app.workers.append_now(appends)


@routes.queued(methods.SESSION_APPEND, at_once=_append_now)
async def append(app: App, worker: Worker, params: AppendParams) -> Appended:
    if params.created_at is not None:
        log = await worker.blocking(Session.open, writes=True)
        if log.header.created_at != params.created_at:
            raise SessionNotFound(
                f"Session {params.session_id!r} was deleted. "
                "Nothing went into the new one with its id.",
                sessionId=params.session_id,
            )
    return await worker.append(params)
