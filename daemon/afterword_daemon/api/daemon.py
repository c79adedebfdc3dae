"""`daemon.*` and `rpc.discover`."""

import os
from functools import partial

import trio

from afterword_common.home import socket_path
from afterword_daemon.api.app import App, progress_reporter
from afterword_daemon.api.maintenance import copy_ratings
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.index.database import blocking
from afterword_daemon.rpc.requests import MAX_BATCH_REQUESTS, MAX_NESTING
from afterword_daemon.sessions.shared import SessionChange
from afterword_schemas import PROTOCOL_VERSION, __version__, methods, openrpc
from afterword_schemas.agents import Agents, AgentsParams
from afterword_schemas.base import Json, Params, Result
from afterword_schemas.daemon import (
    Attached,
    AttachParams,
    DaemonInfo,
    Limits,
    Load,
    PathParams,
)
from afterword_schemas.feedback import MAX_OBSERVATION_CHARS, MAX_REMARK_BYTES

routes = Routes[App]()


@routes.task(methods.DAEMON_INFO)
async def info(app: App, caller: Caller, params: Params) -> DaemonInfo:
    return DaemonInfo(
        name="afterword",
        version=__version__,
        protocol_version=PROTOCOL_VERSION,
        pid=os.getpid(),
        home=app.home,
        socket=socket_path(app.home),
        sharing=app.consent.mode,
        attached=[root.path for root in app.sync.attachments.roots],
        limits=Limits(
            max_message_bytes=app.config.max_message_bytes,
            max_nesting=MAX_NESTING,
            max_batch_requests=MAX_BATCH_REQUESTS,
            max_note_bytes=app.config.max_note_bytes,
            max_remark_bytes=MAX_REMARK_BYTES,
            max_observation_chars=MAX_OBSERVATION_CHARS,
            page_bytes=PAGE_BYTES,
            flush_interval_ms=app.config.flush_interval_ms,
        ),
        load=Load(app.connections, len(app.workers)),
    )


@routes.task(methods.DAEMON_AGENTS)
async def agents(app: App, caller: Caller, params: AgentsParams) -> Agents:
    environ = os.environ if params.environ is None else params.environ
    user_home = params.user_home or os.path.expanduser("~")
    return Agents(await blocking(partial(app.sync.attachments.usual_folders, environ, user_home)))


@routes.task(methods.DAEMON_ATTACH, interruptible=True)
async def attach(app: App, caller: Caller, params: AttachParams) -> Attached:
    async with app.attaching:
        root = await blocking(partial(app.sync.attachments.attach, params.path, params.agent))
    await app.watcher.sweep()
    report = progress_reporter(caller, params)
    await app.watcher.finish(report)
    problems = await copy_ratings(app, root.path, report)
    attached = await blocking(partial(app.sync.attachments.report, root))
    attached.problems += problems
    return attached


@routes.task(methods.DAEMON_DETACH, interruptible=True)
async def detach(app: App, caller: Caller, params: PathParams) -> Result:
    async with app.attaching:
        records = await blocking(partial(app.sync.attachments.detach, params.path))
    headers = [record.header_fields() for record in records if record.listed]
    for header in headers:
        app.shared.changes.send(SessionChange("removed", header.id, app.catalog.folder_of(header)))
    # Another home may hold the same ids, and feedback on the other sessions must be hidden.
    app.watcher.schedule({header.id: 0 for header in headers})
    await app.watcher.finish(lambda done, total: None)
    return Result()


@routes.task(methods.DAEMON_SHUTDOWN)
async def shutdown(app: App, caller: Caller, params: Params) -> Result:
    app.stop.set()
    return Result()


@routes.task(methods.RPC_DISCOVER, pages=True)
async def discover(app: App, caller: Caller, params: Params) -> Json:
    return await trio.to_thread.run_sync(openrpc.document)
