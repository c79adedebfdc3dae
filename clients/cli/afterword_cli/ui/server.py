"""The page's web server: static files, a renderer and a WebSocket, for one origin and token.

The token is the first part of every path. A cookie would also go to other ports of this host.
"""

import json
import mimetypes
import secrets
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from afterword import errors
from afterword_cli.ui import machine
from afterword_cli.ui.relay import Relay
from afterword_cli.ui.rendering.requests import answer

_STATIC = Path(__file__).with_name("static")
_MAX_REQUEST_BYTES = 4 * 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Use the whole address that `afterword ui` printed. It is new on each run.\n"


def serve(listener: socket.socket, home: str, token: str) -> None:
    # On Windows the types come from the registry, where other programs often spoil this one.
    mimetypes.add_type("text/javascript", ".js")
    app = Starlette(routes=[Mount(f"/{token}", routes=_routes(home))])
    config = uvicorn.Config(
        _Guard(app, listener.getsockname()[1], token),
        ws="websockets-sansio",
        ws_max_size=_MAX_REQUEST_BYTES,
        lifespan="off",
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


def _routes(home: str) -> list[BaseRoute]:
    relay = Relay(home)

    async def render(request: Request) -> Response:
        reply = await run_in_threadpool(answer, await request.body())
        return Response(reply, media_type="application/json")

    def agents(_: Request) -> Response:
        try:
            return _json(machine.describe(home))
        except errors.AfterwordError as error:
            return PlainTextResponse(str(error), 503)

    return [
        WebSocketRoute("/rpc", relay.serve),
        Route("/failure", lambda _: _json({"reason": relay.failure})),
        Route("/agents", agents),
        Route("/render", render, methods=["POST"]),
        Mount("/lib", StaticFiles(directory=_javascript_client())),
        Mount("/", StaticFiles(directory=_STATIC, html=True)),
    ]


def _javascript_client() -> Path:
    """Return the client's folder: a copy in a wheel, or in a checkout the source itself."""
    copy = _STATIC / "lib"
    return copy if copy.is_dir() else _STATIC.parents[3] / "js" / "src"


def _json(value: object) -> Response:
    """Return JSON in ASCII, since a path may hold bytes that are not UTF-8."""
    return Response(json.dumps(value), media_type="application/json")


class _Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse(_REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        await (self._app if self._admits(scope) else refusal)(scope, receive, send_with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host")
        own_origin = f"http://{host}"
        # A browser leaves the origin out when it opens a page, and never for a WebSocket.
        origin = headers.get("origin", own_origin if scope["type"] == "http" else None)
        token = scope["raw_path"].removeprefix(b"/").partition(b"/")[0]
        return (
            host in self._hosts
            and origin == own_origin
            and secrets.compare_digest(token, self._token)
        )
