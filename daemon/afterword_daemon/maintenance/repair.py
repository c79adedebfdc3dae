"""Repairs a home under its lock. No byte of a log or of `feedback.db` is ever destroyed."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence

import trio

from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.session_feedback import OURS, Excerpt, SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index import database as index
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import roots_of
from afterword_daemon.index.sweep import Sweeper
from afterword_daemon.log import creation
from afterword_daemon.log.wal import WriteAheadLog
from afterword_daemon.maintenance.log_check import (
    LOG_BEHIND,
    LOG_CORRUPT,
    TORN_TAIL,
    Finding,
    recovered_id,
)
from afterword_daemon.platform import home as homes
from afterword_daemon.sessions.forking import seed_rows
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sync.attachments import open_catalog
from afterword_schemas.errors import AfterwordError, SessionExists
from afterword_schemas.sessions import Header

Progress = Callable[[int, int], None]


def repair_home(home: str, findings: Sequence[Finding], progress: Progress) -> list[str]:
    """Repair a home and describe each step. Raises `CannotStart` if it cannot be locked."""

    async def with_a_trio_token() -> list[str]:
        return list(_repair(home, findings, progress))

    with homes.own(home):
        return trio.run(with_a_trio_token)


def _repair(home: str, findings: Sequence[Finding], progress: Progress) -> Iterator[str]:
    codes = {finding.code for finding in findings}
    homes.remove_socket(home)
    if "home-readable" in codes:
        os.chmod(home, 0o700)
        yield f"Only you can enter {home} now."
    with contextlib.ExitStack() as held:
        # Logs can be repaired without the ratings, but an index belongs to one feedback.db.
        store = None
        if codes & {"feedback-damaged", "feedback-newer"}:
            catalog = Catalog(index.Index(index.IN_MEMORY, ""), roots_of(home))
        else:
            store = held.enter_context(contextlib.closing(FeedbackStore(home)))
            index.remove_files(os.path.join(home, index.FILE_NAME))
            catalog = open_catalog(home, store)
        shared = Shared(catalog, Sweeper(catalog), WriteAheadLog(home), threading.Semaphore(0))
        held.callback(shared.close)
        creation.prepare_root(catalog.own.path)
        for session_id in list(shared.wal.left_over):
            with contextlib.suppress(AfterwordError):
                Session(session_id, shared).perform(Session.flush)
        if LOG_BEHIND in codes:
            yield "The logs are completed from the write-ahead log."
        for finding in findings:
            if finding.session_id is None:
                continue
            # The check that follows reports whatever could not be repaired.
            with contextlib.suppress(AfterwordError):
                if finding.code == TORN_TAIL:
                    yield from _cut_tail(finding.session_id, shared)
                elif finding.code == LOG_CORRUPT:
                    yield from _save_prefix(finding.session_id, shared, store)
        if store is not None:
            yield _index_everything(shared, progress)


def _cut_tail(session_id: str, shared: Shared) -> Iterator[str]:
    """Cut off a torn tail by appending no events: every append first saves and cuts the tail."""
    Session(session_id, shared).perform(lambda session: session.append([], flush=True))
    yield f"The torn tail of session {session_id} is cut off, and saved beside its log."


def _save_prefix(session_id: str, shared: Shared, store: FeedbackStore | None) -> Iterator[str]:
    """Copy a damaged log's intact events, with their feedback, to a new session."""
    log = _open(session_id, shared)
    if not log.writable or not log.next_seq:
        return
    new_id = recovered_id(session_id)
    header = creation.fork_header(log.header, new_id, log.next_seq)

    def create(session: Session) -> None:
        rows = seed_rows(log, log.next_seq, between_turns=False)
        staged = creation.stage(shared.catalog.own.path, header, rows)
        try:
            session.create(header, staged)
        finally:
            creation.discard(staged)

    with contextlib.suppress(SessionExists):
        Session(new_id, shared).perform(create)
        yield f"The first {log.next_seq} events of session {session_id} are saved as {new_id}."
    copy = _open(new_id, shared).header
    if store is not None and copy.parent_session == session_id:
        with store.transaction() as database:
            copy_feedback(database, log.header, copy, copy.seed_length or 0)


def _open(session_id: str, shared: Shared) -> Log:
    return Session(session_id, shared).perform(lambda each: each.require(each.update_index()))


def _index_everything(shared: Shared, progress: Progress) -> str:
    stale = index.retrying(shared.sweeper.everything)
    for done, session_id in enumerate(stale, 1):
        Session(session_id, shared).index_quietly()
        progress(done, len(stale))
    return "The index is rebuilt."


def copy_feedback(database: sqlite3.Connection, damaged: Header, copy: Header, end: int) -> None:
    """Copy the feedback on the events below `end`, unless the copy already has feedback."""
    source, target = (
        SessionFeedback(database, Identity(damaged)),
        SessionFeedback(database, Identity(copy)),
    )
    if target.key is not None:
        return
    items = {item.message_id: item for item in source.items()}
    rows = database.execute(
        "SELECT kind, subject, ts, note, rating, category, scope, seq, model, prompt, answer"
        " FROM entries WHERE session = ? AND ifnull(seq, 0) < ? ORDER BY id",
        (source.key, end),
    )
    for kind, subject, time, note, rating, category, scope, *excerpt in rows.fetchall():
        if kind == "rating":
            target.put(items[subject], Excerpt(*excerpt), OURS)
        elif kind == "remark":
            target.add_remark(time, note, category, seq=excerpt[0], subject=subject)
        else:
            target.add_observation(time, note, rating, scope)
