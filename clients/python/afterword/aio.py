"""The client for trio and asyncio: `Client`'s methods, each run in a worker thread.

Cancelling a call stops the wait for it, not the call: as on the wire, a write that was sent
takes effect.
"""

import contextlib
import functools
import itertools
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import anyio
from anyio import to_thread

from afterword.client import Client
from afterword.paths import Path
from afterword.subscriptions import Subscription
from afterword_schemas.base import Params
from afterword_schemas.feedback import DigestScope
from afterword_schemas.methods import Method

P = ParamSpec("P")
Q = TypeVar("Q", bound=Params)
T = TypeVar("T")

_ITEMS_PER_HOP = 50


class AsyncSubscription(Generic[T]):
    """A subscription for `async for`. A cancelled wait loses nothing."""

    def __init__(self, subscription: Subscription[T]) -> None:
        self._subscription = subscription
        # A separate limiter, so that idle subscriptions do not use up the threads that calls need.
        self._thread = anyio.CapacityLimiter(1)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        subscription = self._subscription
        while not subscription.closed:
            if subscription.ready:
                return subscription.ready.popleft()
            # The wait is bounded, so that an abandoned thread does not stay for good.
            await to_thread.run_sync(
                subscription.fill, 1.0, abandon_on_cancel=True, limiter=self._thread
            )
        raise StopAsyncIteration

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(self._subscription.close)


def _awaited(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def run(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda: method(self._client, *args, **kwargs))

    return run


def _iterated(
    method: Callable[Concatenate[Client, P], Iterator[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    @functools.wraps(method)
    def run(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        return _Pages(self, method(self._client, *args, **kwargs))

    return run


def _subscribed(
    method: Callable[Concatenate[Client, P], Subscription[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, AsyncSubscription[T]]]:
    @functools.wraps(method)
    async def run(
        self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncSubscription[T]:
        subscribe = functools.partial(method, self._client, *args, **kwargs)
        return AsyncSubscription(await to_thread.run_sync(subscribe))

    return run


class _Pages(Generic[T]):
    """An async iterator over pages. Unlike a generator, it needs no clean-up after a `break`."""

    def __init__(self, client: "AsyncClient", items: Iterator[T]) -> None:
        self._client = client
        self._items = items
        self._ready: deque[T] = deque()
        self._error: Exception | None = None
        # A cancelled wait leaves its fetch running.
        self._fetching = threading.Lock()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if not self._ready and self._error is None:
            await self._client._run(self._fetch)
        if self._ready:
            return self._ready.popleft()
        raise self._error or StopAsyncIteration

    def _fetch(self) -> None:
        with self._fetching:
            try:
                self._ready.extend(itertools.islice(self._items, _ITEMS_PER_HOP))
            except Exception as error:
                self._error = error


class AsyncClient:
    """The async client. Use it in `async with`: leaving the block makes its appends durable."""

    def __init__(
        self, home: Path | None = None, *, start: bool = True, timeout: float | None = None
    ) -> None:
        self._client = Client(home, start=start, timeout=timeout)
        self._turn = anyio.Lock()
        self.home = self._client.home

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._run(self._client.close)

    async def request(self, method: Method[Q, T], params: Q) -> T:
        return await self._run(lambda: self._client.request(method, params))

    @contextlib.asynccontextmanager
    async def digest(
        self,
        session_id: str,
        *,
        scope: DigestScope = "session",
        cwd: Path | None = None,
        lessons: bool = False,
    ) -> AsyncIterator[str | None]:
        """Yield the text for the model's next turn, or None. Consume it if the block succeeds."""
        digest = await self.preview_digest(session_id, scope=scope, cwd=cwd, lessons=lessons)
        yield digest.text
        await self.consume(session_id, digest.items, digest.lessons)

    async def _run(self, work: Callable[[], T]) -> T:
        """Run `work` in a thread. Concurrent calls run in the order in which they were made."""
        async with self._turn:
            return await to_thread.run_sync(work, abandon_on_cancel=True)

    call = _awaited(Client.call)
    info = _awaited(Client.info)
    agents = _awaited(Client.agents)
    attach = _awaited(Client.attach)
    find = _awaited(Client.find)
    detach = _awaited(Client.detach)
    backup = _awaited(Client.backup)
    import_log = _awaited(Client.import_log)
    wait_until_indexed = _awaited(Client.wait_until_indexed)
    create_session = _awaited(Client.create_session)
    record = _awaited(Client.record)
    history = _awaited(Client.history)
    record_turn = _awaited(Client.record_turn)
    append = _awaited(Client.append)
    append_ahead = _awaited(Client.append_ahead)
    flush = _awaited(Client.flush)
    fork = _awaited(Client.fork)
    delete_session = _awaited(Client.delete_session)
    session = _awaited(Client.session)
    sessions = _iterated(Client.sessions)
    events = _iterated(Client.events)
    messages = _iterated(Client.messages)
    ratings = _awaited(Client.ratings)
    rate = _awaited(Client.rate)
    change_rating = _awaited(Client.change_rating)
    undo_rating = _awaited(Client.undo_rating)
    unrate = _awaited(Client.unrate)
    remark = _awaited(Client.remark)
    search = _iterated(Client.search)
    stats = _awaited(Client.stats)
    journal = _iterated(Client.journal)
    preview_digest = _awaited(Client.preview_digest)
    consume = _awaited(Client.consume)
    observe = _awaited(Client.observe)
    recent = _awaited(Client.recent)
    check_tool = _awaited(Client.check_tool)
    report_tool = _awaited(Client.report_tool)
    check_finish = _awaited(Client.check_finish)
    subscribe = _subscribed(Client.subscribe)
    watch = _subscribed(Client.watch)
    subscribe_feedback = _subscribed(Client.subscribe_feedback)
