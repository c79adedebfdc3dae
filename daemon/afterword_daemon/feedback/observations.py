"""Observations that a model records, and the recent feedback that a model may read."""

import sqlite3
from collections.abc import Sequence

from afterword_common.masking import Masker
from afterword_daemon.common import projects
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
    """Validate and store an observation. A repeated request stores nothing new."""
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
    database: sqlite3.Connection, among: Sequence[str] | None, params: RecentParams, masker: Masker
) -> list[Entry]:
    """Return masked entries for a model, but never remarks. `among` is session ids, or None."""
    where = Where(database)
    where.add("kind != 'remark'")
    if among is not None:
        where.add_sessions(among, or_global=True)
    if params.rating is not None:
        where.add("rating = ?", params.rating)
    limit = min(params.limit or _RECENT_DEFAULT, _RECENT_MOST)
    entries = [entry for _, entry in newest(database, where, limit)]
    for entry in entries:
        if params.cwd is None:
            is_own = among is not None or entry.session_id == params.session_id
        else:
            is_own = entry.cwd is not None and projects.same_project(entry.cwd, params.cwd)
        if not is_own:
            entry.prompt = entry.answer = entry.better = None
        if not params.include_notes:
            entry.note = entry.better = None
        entry.prompt, entry.answer, entry.better, entry.note = masker.value(
            [entry.prompt, entry.answer, entry.better, entry.note]
        )
    return entries
