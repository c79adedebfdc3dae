"""Observations, which a model records, and what it may look back on. Never a remark."""

import sqlite3
from collections.abc import Sequence

from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback.identity import Identified
from afterword_daemon.feedback.queries import Where, newest
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_schemas import errors
from afterword_schemas.feedback import MAX_OBSERVATION_CHARS, Entry, ObserveParams, RecentParams
from afterword_schemas.text import trim

_RECENT_DEFAULT, _RECENT_MOST = 5, 20


def observe(store: FeedbackStore, log: Identified, params: ObserveParams) -> Entry:
    note = trim(params.note)
    if not note:
        raise errors.InvalidParams("`note` is blank. Say what was observed.")
    if len(note) > MAX_OBSERVATION_CHARS:
        message = f"An observation may have {MAX_OBSERVATION_CHARS} characters. Shorten it."
        raise errors.TooLarge(message, limit=MAX_OBSERVATION_CHARS)
    time, scope = now_ms(), params.scope or "session"
    with store.transaction() as database:
        feedback = SessionFeedback(database, log)
        if (first := feedback.first_sent(params, time)) is None:
            feedback.add_observation(time, note, params.rating, scope)
    return Entry(
        "observation",
        log.header.id,
        first or time,
        rating=params.rating,
        note=note,
        cwd=log.header.cwd,
        agent=log.agent,
        scope=scope,
    )


def recent(
    database: sqlite3.Connection, among: Sequence[str] | None, params: RecentParams
) -> list[Entry]:
    """`among` is session ids, or None for all. Remarks are never among the entries."""
    where = Where(database)
    where.add("kind != 'remark'")
    if among is not None:
        where.add_sessions(among, or_global=True)
    if params.rating is not None:
        where.add("rating = ?", params.rating)
    limit = min(params.limit or _RECENT_DEFAULT, _RECENT_MOST)
    entries = [entry for _, entry in newest(database, where, limit)]
    if not params.include_notes:
        for entry in entries:
            entry.note = None
    return entries
