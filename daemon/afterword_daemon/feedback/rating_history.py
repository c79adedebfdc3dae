"""Reads a rating's earlier states from the journal, for `feedback.rate` and `feedback.undo`."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from afterword_daemon.feedback.queries import journal_cursor, journal_position
from afterword_daemon.feedback.session_feedback import OURS
from afterword_schemas.feedback import JournalRow, Rating, UndoParams

_decode_row = msgspec.json.Decoder(JournalRow).decode


class UndoStep(NamedTuple):
    """A change to undo. `before` is the rating that it replaced, if there was one."""

    cursor: str
    session_id: str
    message_id: str
    before: JournalRow | None


def last_with_thumb(
    database: sqlite3.Connection, session_id: str, message_id: str, rating: Rating
) -> JournalRow | None:
    """Return the latest state in which the answer had this thumb, unless that was undone."""
    changes = _standing_changes(database, session_id, message_id)
    return next((row for _, row in changes if row.rating == rating), None)


def next_undo(database: sqlite3.Connection, params: UndoParams) -> UndoStep | None:
    """Find the latest change that a person made here, and that is still the rating's state."""
    for position, row in _standing_changes(database, params.session_id, params.message_id):
        if row.source == OURS and row.message_id is not None and _is_current(database, row):
            earlier = list(_changes(database, row.session_id, row.message_id, position))
            # The journal also has imported changes that lost to a later one.
            _, before = max(earlier, key=lambda each: (each[1].ts, each[0]), default=(0, None))
            before = before if before and before.kind == "rating" else None
            return UndoStep(journal_cursor(position), row.session_id, row.message_id, before)
    return None


def _standing_changes(
    database: sqlite3.Connection, session_id: str | None, message_id: str | None
) -> Iterator[tuple[int, JournalRow]]:
    """Yield the changes that are not undos and have not been undone, newest first."""
    undone = set()
    for position, row in _changes(database, session_id, message_id):
        if row.undoes is not None:
            undone.add(journal_position(row.undoes))
        elif position not in undone:
            yield position, row


def _changes(
    database: sqlite3.Connection,
    session_id: str | None,
    message_id: str | None,
    before: int = 2**62,
) -> Iterator[tuple[int, JournalRow]]:
    query = (
        "SELECT cursor, row FROM journal WHERE cursor < :before"
        + " AND session_id = :session" * (session_id is not None)
        + " AND json_extract(row, '$.messageId') = :message" * (message_id is not None)
        + " AND json_extract(row, '$.kind') IN ('rating', 'deleted') ORDER BY cursor DESC"
    )
    rows = database.execute(query, {"before": before, "session": session_id, "message": message_id})
    return ((position, _decode_row(row)) for position, row in rows)


def _is_current(database: sqlite3.Connection, row: JournalRow) -> bool:
    """Check that the row's session can be read, and that its rating is as the row left it."""
    current = database.execute(
        "SELECT e.rating, e.note, e.category, e.better FROM sessions s"
        " JOIN changes c ON c.session = s.id AND c.message_id = ?2"
        " LEFT JOIN entries e ON e.session = s.id AND e.kind = 'rating' AND e.subject = ?2"
        " WHERE s.session_id = ?1 AND s.present",
        (row.session_id, row.message_id),
    ).fetchone()
    return bool(current == (row.rating, row.note, row.category, row.better))
