"""Joins one page's WebSocket to a connection of its own to the daemon."""

import asyncio
import contextlib
import json

from starlette.websockets import WebSocket, WebSocketDisconnect

from afterword import errors, link
from afterword_schemas import methods as m

PAGE_METHODS = frozenset(
    method.name
    for method in (
        m.DAEMON_INFO,
        m.SHARING_STATUS,
        m.SESSION_LIST,
        m.SESSION_GET,
        m.SESSION_MESSAGES,
        m.SESSION_SUBSCRIBE,
        m.SESSION_WATCH,
        m.SUBSCRIPTION_CANCEL,
        m.RATING_LIST,
        m.RATING_PUT,
        m.RATING_DELETE,
        m.COMMAND_EXECUTE,
        m.FEEDBACK_SEARCH,
        m.FEEDBACK_STATS,
        m.FEEDBACK_SUBSCRIBE,
        m.FEEDBACK_DIGEST,
    )
)
# Above any line that the daemon sends.
_MAX_REPLY_BYTES = 2**28
_NORMAL_CLOSURE, _UNSUPPORTED_DATA = 1000, 1003


async def relay(home: str, page: WebSocket) -> None:
    """Ends when either side does. The page then connects again, which starts a new daemon."""
    try:
        connection = (await asyncio.to_thread(link.connect, home))._socket
    except errors.DaemonUnavailable:
        await page.close()
        return
    reader, writer = await asyncio.open_unix_connection(sock=connection, limit=_MAX_REPLY_BYTES)
    with contextlib.closing(writer):
        await page.accept()
        pumps = [
            asyncio.create_task(_to_daemon(page, writer)),
            asyncio.create_task(_to_page(reader, page)),
        ]
        done, running = await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        for pump in running:
            pump.cancel()
        # Both fail if the page leaves while a reply is on its way.
        await asyncio.gather(*pumps, return_exceptions=True)
        with contextlib.suppress(WebSocketDisconnect, ConnectionError):
            await page.close(done.pop().result())


async def _to_daemon(page: WebSocket, daemon: asyncio.StreamWriter) -> int:
    while True:
        try:
            request = json.loads(await page.receive_text())
            allowed = request["method"] in PAGE_METHODS
        except (ValueError, KeyError, TypeError, RecursionError):
            return _UNSUPPORTED_DATA
        if allowed:
            # Encoded afresh, so that the daemon reads exactly the one request that was checked.
            daemon.write(json.dumps(request).encode() + b"\n")
            await daemon.drain()
        else:
            error = errors.MethodNotFound("The page may not call this method.").to_json()
            await page.send_text(
                json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "error": error})
            )


async def _to_page(daemon: asyncio.StreamReader, page: WebSocket) -> int:
    while (line := await daemon.readline()).endswith(b"\n"):
        await page.send_text(line.decode())
    return _NORMAL_CLOSURE
