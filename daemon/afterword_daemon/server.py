"""Runs the daemon: listens, serves connections, and stops without losing acknowledged writes."""

import contextlib
import logging
import math
from collections.abc import AsyncIterator, Callable

import trio

from afterword_daemon.api import endpoint_for
from afterword_daemon.api.app import App
from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.common.pacing import READ_THREADS, WRITE_THREADS, in_thread
from afterword_daemon.config import Config
from afterword_daemon.maintenance.home_monitor import HomeMonitor
from afterword_daemon.platform import system
from afterword_daemon.platform.home import Ownership
from afterword_daemon.platform.transport import HomeListener, Listener, StdioStream, Stream
from afterword_daemon.rpc.connection import Connection
from afterword_schemas import __version__

logger = logging.getLogger(__name__)

# Standard streams, the lock, the listener, trio's own, the databases, and three for each thread.
_RESERVED_FILES = 24 + 3 * (READ_THREADS + WRITE_THREADS + 2)
# How long a stop waits for clients to read their last replies.
_LAST_REPLIES_SECONDS = 2.0


async def run_server(
    ownership: Ownership, config: Config, stdio: bool, detached: Callable[[], None] | None
) -> bool:
    """Serve a home until stopped. Return False if acknowledged events were not written.

    `detached` is called once the socket is listening. Such a daemon stops when it is left idle.
    """
    home = ownership.home
    files = system.raise_open_file_limit()
    # Connections come first: a limit of 256 files must still admit 200 clients.
    lock_slots = min(max((files - 224) // 8, 4), 1024)
    with (
        trio.open_signal_receiver(*system.stop_signals()) as signals,
        contextlib.closing(App(home, config, lock_slots)) as app,
        contextlib.closing(HomeListener(home)) as listener,
    ):
        server = _Server(app, max(files - _RESERVED_FILES - lock_slots, 4))
        if detached is not None:
            detached()
        logger.info("Afterword %s serves %s", __version__, home)
        async with trio.open_nursery() as lasting:
            await lasting.start(app.workers.run_all)
            async with trio.open_nursery() as admitting:
                admitting.start_soon(_stop_on_signal, app, signals)
                admitting.start_soon(server.accept, listener, lasting)
                admitting.start_soon(HomeMonitor(ownership, listener, app.store).keep, app.stop)
                if stdio:
                    lasting.start_soon(server.serve_parent)
                if detached is not None:
                    admitting.start_soon(server.stop_when_idle)
                admitting.start_soon(app.run_background)
                await app.stop.wait()
                listener.withdraw()
                await server.quiesce()
                admitting.cancel_scope.cancel()
            listener.close()
            await app.workers.close()
            await in_thread(app.sync.deletions.erase_vanished)
            server.finish_connections()
    if app.shared.left_unwritten:
        logger.error(
            "Stopped with some acknowledged events not in their logs. Run `afterword doctor`"
        )
    else:
        logger.info("Stopped")
    return not app.shared.left_unwritten


class _Server:
    def __init__(self, app: App, max_connections: int) -> None:
        self._app = app
        self._max_connections = max_connections
        self._endpoint = endpoint_for(app)
        self._connections: set[Connection] = set()
        self._changed = Wakeup()

    async def accept(self, listener: Listener, nursery: trio.Nursery) -> None:
        """Accept clients. At the limit on open files, new clients wait."""
        while True:
            await self._changed.until(lambda: len(self._connections) < self._max_connections)
            try:
                stream = await listener.accept()
            except OSError as error:
                logger.error("A connection could not be accepted: %s", error.strerror)
                await trio.sleep(0.1)
            else:
                nursery.start_soon(self._serve, self._register(stream))

    async def serve_parent(self) -> None:
        await self._serve(self._register(StdioStream()))
        self._app.stop.set()

    async def stop_when_idle(self) -> None:
        while True:
            timeout = math.inf if self._connections else self._app.config.idle_exit_seconds
            with trio.move_on_after(timeout) as waiting:
                await self._changed.wait()
            if waiting.cancelled_caught:
                self._app.stop.set()

    async def quiesce(self) -> None:
        """Stop accepting requests, and wait for those in progress."""
        self._endpoint.stopping = True
        async with trio.open_nursery() as nursery:
            for connection in self._connections:
                nursery.start_soon(connection.quiesce)

    def finish_connections(self) -> None:
        for connection in self._connections:
            connection.finish(trio.current_time() + _LAST_REPLIES_SECONDS)

    def _register(self, stream: Stream) -> Connection:
        connection = Connection(stream, self._endpoint)
        self._connections.add(connection)
        self._count()
        return connection

    async def _serve(self, connection: Connection) -> None:
        try:
            await connection.serve()
        except Exception as error:
            log_bug(logger, "A connection", error)
        finally:
            self._connections.remove(connection)
            self._count()

    def _count(self) -> None:
        self._app.connections = len(self._connections)
        self._changed.wake()


async def _stop_on_signal(app: App, signals: AsyncIterator[int]) -> None:
    async for _ in signals:
        app.stop.set()
