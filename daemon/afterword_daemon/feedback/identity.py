"""Which session feedback belongs to. This is the one place that decides it, and never by a path.

A session is its id together with its header's `createdAt`, so a later one that reuses the id is
another. Its folder is only a property, since agents move sessions between workspaces. Our own
logs never move, and their hosts may choose both id and time, so there the folder must agree too.
"""

import sqlite3
from typing import NamedTuple, Protocol

from afterword_daemon.common.projects import Move
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_schemas.sessions import Header
from afterword_schemas.text import well_formed

OWN_AGENT = "afterword"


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
    """They change where a session is shown, and never which session it is."""
    return [Move(*row) for row in database.execute("SELECT old, new, until FROM moves ORDER BY id")]


def find_row(database: sqlite3.Connection, session: Identified) -> SessionRow | None:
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
    """Whether any session with this id has, shown or not."""
    query = "SELECT 1 FROM sessions WHERE session_id = ?"
    return database.execute(query, (session_id,)).fetchone() is not None


def show_only(store: FeedbackStore, session_id: str, log: Log | None) -> None:
    """Of the sessions that have had this id, only the one that `log` is."""
    condition = "session_id = ?1 AND present != (id IS ?2)"
    with store.lookup() as database:
        row = find_row(database, log) if log else None
        values = (session_id, row and row.key)
        wrong = database.execute(f"SELECT 1 FROM sessions WHERE {condition}", values).fetchone()
    if wrong:
        with store.transaction() as database:
            database.execute(f"UPDATE sessions SET present = id IS ?2 WHERE {condition}", values)
