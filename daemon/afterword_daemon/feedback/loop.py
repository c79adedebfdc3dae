"""Closing the loop: what a session has not been told, and what it may look back on."""

import sqlite3
from collections.abc import Sequence

from afterword_daemon.common.clock import now_ms
from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback import wording
from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.ledger import Ledger
from afterword_daemon.feedback.queries import Where, newest
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.sessions.session import Session
from afterword_schemas import errors
from afterword_schemas.feedback import (
    MAX_OBSERVATION_CHARS,
    ConsumeParams,
    Digest,
    DigestItem,
    Entry,
    ObserveParams,
    RecentParams,
)
from afterword_schemas.sessions import Header
from afterword_schemas.text import is_well_formed, trim

_PROJECT_MS = 7 * 24 * 3600 * 1000
_RECENT_DEFAULT, _RECENT_MOST = 5, 20


def digest(
    database: sqlite3.Connection, asker: str, among: Sequence[str] | str, config: DigestConfig
) -> Digest:
    """`among` is session ids, or the folder of a project."""
    where = Where(database)
    where.add("kind = 'rating' AND rating = 'negative'")
    if isinstance(among, str):
        where.add_folder(among)
        where.add("ts >= ?", now_ms() - _PROJECT_MS)
    else:
        where.add_sessions(among)
    where.add(
        "NOT EXISTS (SELECT 1 FROM consumed c"
        " WHERE c.session = entries.session AND c.message_id = entries.subject"
        " AND c.version IN ('', entries.version) AND c.delivered_to IN ('', ?))",
        asker,
    )
    entries = [entry for _, entry in newest(database, where, config.max_items)]
    text, count = wording.compose(entries, config)
    items = [DigestItem(e.session_id, e.message_id or "", e.version or "") for e in entries[:count]]
    return Digest(text, items)


def consume(store: FeedbackStore, params: ConsumeParams) -> None:
    """Items that name no message that was ever rated are ignored."""
    if not all(is_well_formed(i.session_id + i.message_id + i.version) for i in params.items):
        raise errors.InvalidParams("An id in `items` holds half of a surrogate pair.")
    with store.changing() as database:
        for item in params.items:
            query = "SELECT created_at, cwd, agent FROM sessions WHERE session_id = ? AND present"
            for created_at, cwd, agent in database.execute(query, (item.session_id,)).fetchall():
                header = Header(0, item.session_id, created_at, cwd)
                ledger = Ledger(database, Identity(header, agent))
                if ledger.last_change(item.message_id)[0] >= 0:
                    ledger.consume(now_ms(), item.message_id, item.version, params.session_id)


def observe(store: FeedbackStore, session: Session, params: ObserveParams) -> Entry:
    note = trim(params.note)
    if not note:
        raise errors.InvalidParams("`note` is blank. Say what was observed.")
    if len(note) > MAX_OBSERVATION_CHARS:
        message = f"An observation may have {MAX_OBSERVATION_CHARS} characters. Shorten it."
        raise errors.TooLarge(message, limit=MAX_OBSERVATION_CHARS)
    log, time, scope = session.open(), now_ms(), params.scope or "session"
    with store.changing() as database:
        Ledger(database, log).add_observation(time, note, params.rating, scope)
    return Entry(
        "observation",
        session.id,
        time,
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
