"""Joins one page's WebSocket to a connection of its own to the daemon."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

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
        m.SESSION_READ_FROM,
        m.SESSION_SEARCH,
        m.SESSION_SUBSCRIBE,
        m.SESSION_WATCH,
        m.SUBSCRIPTION_CANCEL,
        m.RATING_LIST,
        m.RATING_PUT,
        m.RATING_DELETE,
        m.FEEDBACK_RATE,
        m.FEEDBACK_UNDO,
        m.FEEDBACK_RECORD,
        m.FEEDBACK_SEARCH,
        m.FEEDBACK_STATS,
        m.FEEDBACK_SUBSCRIBE,
        m.FEEDBACK_DIGEST,
        m.LESSON_ADD,
        m.LESSON_LIST,
        m.LESSON_EDIT,
        m.LESSON_RETIRE,
        m.LESSON_SUGGEST,
        m.LESSON_ACCEPT,
        m.LESSON_DISMISS,
        m.LESSON_TRY,
        m.LESSON_SUBSCRIBE,
        m.SESSION_ACTIONS,
        m.HOOK_PREVIEW,
    )
)
_NORMAL_CLOSURE, _UNSUPPORTED_DATA = 1000, 1003


class Relay:
    """Relays pages to the daemon. `failure` says why the last connection failed, for the page."""

    def __init__(self, home: str) -> None:
        self._home = home
        self.failure = ""

    async def serve(self, page: WebSocket) -> None:
        """Relay until either side closes. The page then reconnects, which starts a new daemon."""
        try:
            daemon = await asyncio.to_thread(link.connect, self._home)
        except errors.DaemonUnavailable as error:
            self.failure = str(error)
            await page.close()
            return
        self.failure = ""
        # A link blocks. Each page has a thread for each direction, so none waits for another's.
        with daemon, ThreadPoolExecutor(2) as threads:
            await page.accept()
            in_thread = partial(asyncio.get_running_loop().run_in_executor, threads)
            pumps = [
                asyncio.create_task(_to_daemon(page, partial(in_thread, daemon.send))),
                asyncio.create_task(_to_page(partial(in_thread, daemon.receive), page)),
            ]
            try:
                done, _ = await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            finally:
                daemon.interrupt()
                for pump in pumps:
                    pump.cancel()
                # Both fail if the page leaves while a reply is on its way.
                await asyncio.gather(*pumps, return_exceptions=True)
        if page.application_state is WebSocketState.DISCONNECTED:
            return
        with contextlib.suppress(WebSocketDisconnect, OSError):
            await page.close(done.pop().result())


async def _to_daemon(page: WebSocket, send: Callable[[bytes], Awaitable[Any]]) -> int:
    while True:
        try:
            request = json.loads(await page.receive_text())
            allowed = request["method"] in PAGE_METHODS
        except (ValueError, KeyError, TypeError, RecursionError):
            return _UNSUPPORTED_DATA
        if not allowed:
            error = errors.MethodNotFound("The page may not call this method.").to_json()
            await page.send_text(
                json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "error": error})
            )
            continue
        try:
            # Encoded afresh, so that the daemon reads exactly the one request that was checked.
            await send(json.dumps(request).encode() + b"\n")
        except OSError:
            return _NORMAL_CLOSURE


async def _to_page(receive: Callable[[], Awaitable[bytes]], page: WebSocket) -> int:
    line = bytearray()
    while received := await receive():
        *ends, rest = bytes(received).split(b"\n")
        for end in ends:
            await page.send_text((line + end).decode())
            line.clear()
        line += rest
    return _NORMAL_CLOSURE
