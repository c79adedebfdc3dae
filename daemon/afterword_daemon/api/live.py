"""Subscriptions. Each reads from storage by its own cursor, and only while its client keeps up."""

import math
from functools import partial
from typing import Any

import trio

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common import projects
from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.feedback import queries
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import blocking
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import SessionChange
from afterword_schemas import codec, methods
from afterword_schemas import sessions as s
from afterword_schemas.base import Result
from afterword_schemas.feedback import FeedbackChanged, Following, FollowParams

routes = Routes[App]()

_PORTION_BYTES = 256 * 1024
_PORTION_ROWS = 200
_COALESCE_SECONDS = 0.1
# A network mount sends no notices, and sweeps are rare. So another program's log is also polled.
_POLL_SECONDS = 1.0


@routes.task(methods.SESSION_SUBSCRIBE)
async def subscribe(app: App, caller: Caller, params: s.SubscribeParams) -> s.SubscribedToSession:
    log = await app.workers.run(params.session_id, app.sync.open)
    timeout = math.inf if log.writable else _POLL_SECONDS
    feed = partial(_feed_events, app, caller, params, log.lineage, timeout)
    return s.SubscribedToSession(caller.subscribe(feed), log.header.created_at, log.header.version)


async def _feed_events(
    app: App,
    caller: Caller,
    params: s.SubscribeParams,
    lineage: tuple[Any, ...],
    timeout: float,
    subscription_id: str,
) -> None:
    session_id, cursor = params.session_id, params.from_seq
    changed, removed = Wakeup(), False

    def on_change(change: SessionChange) -> None:
        nonlocal removed
        if change.session_id == session_id:
            removed = removed or change.kind == "removed"
            changed.wake()

    def next_portion(session: Session) -> list[bytes] | str:
        log = app.sync.sync_session(session)
        if log is None or removed:
            return "session-deleted"
        if log.lineage != lineage:
            return "log-replaced"
        return log.events(cursor, None, _PORTION_BYTES)

    async def send_portion() -> int | None:
        """How many events were sent, or None at the end. They are not held while we wait."""
        portion = await app.workers.run(session_id, next_portion)
        if isinstance(portion, str):
            caller.notify(methods.SUBSCRIPTION_ENDED, s.SubscriptionEnded(subscription_id, portion))
            return None
        if portion:
            events = codec.splice_array(portion)
            news = s.SessionEvents(subscription_id, session_id, events, cursor + len(portion))
            caller.notify(methods.SESSION_EVENTS, news)
        return len(portion)

    with app.shared.changes.listening(on_change), app.watcher.following():
        while True:
            await caller.wait_for_room()
            if (sent := await send_portion()) is None:
                return
            cursor += sent
            if not sent:
                with trio.move_on_after(timeout):
                    await changed.wait()


@routes.task(methods.SESSION_WATCH)
async def watch(app: App, caller: Caller, params: s.WatchParams) -> s.Subscribed:
    check_folder_filter(params.cwd)
    cwd = params.cwd
    folders = None if cwd is None else await blocking(partial(projects.spellings, cwd))
    return s.Subscribed(caller.subscribe(partial(_feed_changes, app, caller, folders)))


async def _feed_changes(
    app: App, caller: Caller, folders: list[str] | None, subscription_id: str
) -> None:
    waiting: dict[str, None] = {}
    changed = Wakeup()

    def on_change(change: SessionChange) -> None:
        if change.kind not in ("indexed", "removed"):
            return
        # A worktree may have been made since the subscription began.
        stems = folders and projects.known.in_all_checkouts(folders)
        if stems is None or projects.is_under(change.cwd, stems):
            waiting[change.session_id] = None
            changed.wake()

    with app.shared.changes.listening(on_change), app.watcher.following():
        while True:
            await changed.until(lambda: bool(waiting))
            await trio.sleep(_COALESCE_SECONDS)
            for session_id in list(waiting):
                await caller.wait_for_room()
                del waiting[session_id]
                summary = await blocking(partial(_listed_summary, app.catalog, session_id))
                news = s.SessionChanged(subscription_id, session_id, summary)
                caller.notify(methods.SESSION_CHANGED, news)


def _listed_summary(catalog: Catalog, session_id: str) -> s.Summary | None:
    record = catalog.listed(session_id)
    return catalog.summary(record) if record else None


@routes.task(methods.FEEDBACK_SUBSCRIBE)
async def follow(app: App, caller: Caller, params: FollowParams) -> Following:
    if params.session_id is not None:
        await app.catch_up(params.session_id)
    if params.after_cursor is None:
        position = await app.query(queries.journal_end)
    else:
        position = queries.journal_position(params.after_cursor)
    feed = partial(_feed_journal, app, caller, params.session_id, position)
    return Following(caller.subscribe(feed), queries.journal_cursor(position))


async def _feed_journal(
    app: App, caller: Caller, session_id: str | None, position: int, subscription_id: str
) -> None:
    committed = Wakeup()
    with app.store.committed.listening(committed.wake), app.watcher.following():
        while True:
            await caller.wait_for_room()
            rows, has_more = await app.query(
                queries.journal_after, position, session_id, _PORTION_ROWS, _PORTION_BYTES
            )
            for position, row in rows:
                cursor = queries.journal_cursor(position)
                news = FeedbackChanged(subscription_id, cursor, codec.splice(row))
                caller.notify(methods.FEEDBACK_CHANGED, news)
            if not has_more:
                await committed.wait()


@routes.task(methods.SUBSCRIPTION_CANCEL)
async def cancel(app: App, caller: Caller, params: s.CancelParams) -> Result:
    caller.unsubscribe(params.subscription_id)
    return Result()
