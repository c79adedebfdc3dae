"""`session.append`: on the event loop if it need not wait, else in the worker's turn."""

from afterword_daemon.api.app import App
from afterword_daemon.api.routes import Routes
from afterword_daemon.sessions.workers import Worker
from afterword_schemas import methods
from afterword_schemas.sessions import Appended, AppendParams

routes = Routes[App]()


@routes.queued(methods.SESSION_APPEND, at_once=lambda app, params: app.workers.append_now(params))
async def append(app: App, worker: Worker, params: AppendParams) -> Appended:
    return await worker.append(params)
