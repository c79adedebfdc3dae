"""Subscriptions. Each reads from storage by its own cursor, and only while its client keeps up."""

import math
import zlib
from functools import partial

import trio

from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common import projects
from afterword_daemon.common.broadcast import Wakeup
from afterword_daemon.feedback import queries
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import blocking
from afterword_daemon.index.log import Log
from afterword_daemon.log.folders import Stamp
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


class _EventCursor:
    """A subscriber's place in a log. Its methods block, and run in the session's worker.

    Of the events that a subscriber has, only the last answer can change, when its agent adds to it.
    So that one event is read again whenever the transcript has changed.
    """

    def __init__(self, log: Log, params: s.SubscribeParams) -> None:
        self.next_seq = params.from_seq
        self._lineage = log.lineage
        self._answers_grow = not log.record.root.source.keeps_history
        self._wants_revisions = bool(params.revisions)
        self._stamp: Stamp | None = None
        self._answer: tuple[int, int | None] | None = None
        """The seq of the subscriber's last answer, and its checksum if that is known."""
        self._note_last_answer(log)
        if self._answer and self._wants_revisions:
            # It may have grown since the subscriber read it, so it is sent once in any case.
            self._answer = self._answer[0], None

    def advance(self, log: Log) -> tuple[bytes | None, list[bytes]] | None:
        """Return a revised answer and the next events, or None if the subscriber must reload."""
        if log.lineage != self._lineage:
            return None
        revised = None
        if self._answer and log.state.stamp != self._stamp:
            (answer,) = log.events(self._answer[0], 1)
            if zlib.crc32(answer) != self._answer[1]:
                revised = answer
        if revised and not self._wants_revisions:
            return None
        events = log.events(self.next_seq, None, _PORTION_BYTES)
        if revised or events:
            self._note_last_answer(log, len(events))
        self.next_seq, self._stamp = self.next_seq + len(events), log.state.stamp
        return revised, events

    def _note_last_answer(self, log: Log, more: int = 0) -> None:
        if self._answers_grow and (seq := log.last_answer_seq(self.next_seq + more)) is not None:
            self._answer = seq, zlib.crc32(log.events(seq, 1)[0])


@routes.task(methods.SESSION_SUBSCRIBE)
async def subscribe(app: App, caller: Caller, params: s.SubscribeParams) -> s.SubscribedToSession:
    def open_cursor(session: Session) -> tuple[Log, _EventCursor]:
        log = app.sync.open(session)
        return log, _EventCursor(log, params)

    log, cursor = await app.workers.run(params.session_id, open_cursor)
    timeout = math.inf if log.writable else _POLL_SECONDS
    feed = partial(_feed_events, app, caller, params.session_id, cursor, timeout)
    return s.SubscribedToSession(caller.subscribe(feed), log.header.created_at, log.header.version)


async def _feed_events(
    app: App,
    caller: Caller,
    session_id: str,
    cursor: _EventCursor,
    timeout: float,
    subscription_id: str,
) -> None:
    changed, removed = Wakeup(), False

    def on_change(change: SessionChange) -> None:
        nonlocal removed
        if change.session_id == session_id:
            removed = removed or change.kind == "removed"
            changed.wake()

    def next_portion(session: Session) -> tuple[bytes | None, list[bytes]] | str:
        log = app.sync.sync_session(session)
        if log is None or removed:
            return "session-deleted"
        return cursor.advance(log) or "log-replaced"

    async def send_portion() -> int | None:
        """Send the next events, and return their number, or None if the subscription has ended."""
        portion = await app.workers.run(session_id, next_portion)
        if isinstance(portion, str):
            caller.notify(methods.SUBSCRIPTION_ENDED, s.SubscriptionEnded(subscription_id, portion))
            return None
        revised, events = portion
        if revised or events:
            news = s.SessionEvents(
                subscription_id, session_id, codec.splice_array(events), cursor.next_seq
            )
            news.revised = codec.splice(revised) if revised else None
            caller.notify(methods.SESSION_EVENTS, news)
        return len(events)

    with app.shared.changes.listening(on_change), app.watcher.following():
        while True:
            await caller.wait_for_room()
            if (sent := await send_portion()) is None:
                return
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
        await app.refresh(params.session_id)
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
