"""The page's web server: static files and one WebSocket, behind a token and a check of the origin.

The token is the first part of every path. A cookie would also go to other ports of this host.
"""

import secrets
import socket
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from afterword_cli.ui.relay import relay

_MAX_REQUEST_BYTES = 4 * 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Use the whole address that `afterword ui` printed. It is new on each run.\n"


def serve(listener: socket.socket, home: str, token: str) -> None:
    files = StaticFiles(
        directory=Path(__file__).with_name("static"), html=True, follow_symlink=True
    )
    routes = [WebSocketRoute(f"/{token}/rpc", partial(relay, home)), Mount(f"/{token}", files)]
    config = uvicorn.Config(
        _Guard(Starlette(routes=routes), listener.getsockname()[1], token),
        ws="websockets-sansio",
        ws_max_size=_MAX_REQUEST_BYTES,
        lifespan="off",
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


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
