"""Decides which session a piece of feedback belongs to. A file's path plays no part.

A session is identified by its id and its header's `createdAt`, so a later session that reuses an id
is a different session. The working directory is only a property, since agents move sessions between
workspaces. Afterword's own logs never move, and their hosts may choose both id and time, so for
those the working directory must match too.
"""

import sqlite3
from typing import NamedTuple, Protocol

from afterword_daemon.common.projects import Move
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.sessions import Header
from afterword_schemas.text import well_formed


class Identified(Protocol):
    """A `Log`, or an `Identity` where there is no log."""

    @property
    def header(self) -> Header: ...

    @property
    def agent(self) -> str: ...


class Identity(NamedTuple):
    header: Header
    agent: str = OWN_AGENT


NO_SESSION = Identity(Header(0, "", 0))
"""Holds the global observations that no stored session made. No session can have its id."""


class SessionRow(NamedTuple):
    key: int
    cwd: str
    """'' for none."""
    agent: str
    side_mark: str | None


def folder_of(session: Identified) -> str:
    return well_formed(session.header.cwd or "")


def stored_moves(database: sqlite3.Connection) -> list[Move]:
    """Return the recorded folder moves. A move changes a session's folder, never its identity."""
    return [Move(*row) for row in database.execute("SELECT old, new, until FROM moves ORDER BY id")]


def find_row(database: sqlite3.Connection, session: Identified) -> SessionRow | None:
    """Return the session's row of the `sessions` table, or None."""
    cwd = folder_of(session)
    rows = database.execute(
        "SELECT id, cwd, agent, side_mark FROM sessions WHERE session_id = ? AND created_at = ?"
        " ORDER BY cwd = ? DESC, present DESC, id DESC",
        (session.header.id, session.header.created_at, cwd),
    )
    for row in map(SessionRow._make, rows.fetchall()):
        if row.cwd == cwd or not row.agent == session.agent == OWN_AGENT:
            return row
    return None


def has_had_feedback(database: sqlite3.Connection, session_id: str) -> bool:
    """Return whether any session with this id, present or not, has ever had feedback."""
    query = "SELECT 1 FROM sessions WHERE session_id = ?"
    return database.execute(query, (session_id,)).fetchone() is not None


def show_only(store: FeedbackStore, session_id: str, log: Log | None) -> None:
    """Mark `log`'s session as present, and every other session with this id as absent."""
    condition = "session_id = ?1 AND present != (id IS ?2)"
    with store.locked_read() as database:
        row = find_row(database, log) if log else None
        values = (session_id, row and row.key)
        wrong = database.execute(f"SELECT 1 FROM sessions WHERE {condition}", values).fetchone()
    if wrong:
        with store.transaction() as database:
            database.execute(f"UPDATE sessions SET present = id IS ?2 WHERE {condition}", values)
