"""Feedback is shown only while a log with its session's identity answers to the id.

It is hidden, never removed, when that log goes: the log may be on a disk that comes back.
"""

import sqlite3

from afterword_daemon.feedback.identity import OWN_AGENT
from afterword_daemon.feedback.ledger import Excerpt, Ledger
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log

# These keep a session's time of creation in its header, where it never changes.
_WITH_HEADERS = (OWN_AGENT, "dsh")


def has_had_feedback(database: sqlite3.Connection, session_id: str) -> bool:
    """Whether any session with this id has, shown or not."""
    query = "SELECT 1 FROM sessions WHERE session_id = ?"
    return database.execute(query, (session_id,)).fetchone() is not None


def show_only(store: FeedbackStore, session_id: str, log: Log | None) -> None:
    """Of the sessions that have had this id, only the one that `log` is."""
    condition = "session_id = ?1 AND present != (id IS ?2)"
    with store.looking_up() as database:
        values = (session_id, log and Ledger(database, log).key)
        wrong = database.execute(f"SELECT 1 FROM sessions WHERE {condition}", values).fetchone()
    if wrong:
        with store.changing() as database:
            database.execute(f"UPDATE sessions SET present = id IS ?2 WHERE {condition}", values)


def recognise_rewritten(store: FeedbackStore, log: Log) -> None:
    """Give a transcript that now starts at another time the feedback that it had.

    Its time is that of its first record, which an agent may drop or rewrite. It is still the same
    conversation if it has an answer that was rated, with the same id and the same words.
    """
    if log.agent in _WITH_HEADERS:
        return
    with store.looking_up() as database:
        if Ledger(database, log).key is not None:
            return
        rated = database.execute(
            "SELECT s.id, e.subject, e.answer FROM sessions s JOIN entries e ON e.session = s.id"
            " WHERE s.session_id = ? AND s.agent = ? AND e.kind = 'rating'",
            (log.header.id, log.agent),
        ).fetchall()
    targets = log.targets([message_id for _, message_id, _ in rated])
    for key, message_id, answer in rated:
        if message_id in targets and Excerpt.of(targets[message_id]).answer == answer:
            with store.changing() as database:
                query = "UPDATE sessions SET created_at = ? WHERE id = ?"
                database.execute(query, (log.header.created_at, key))
            return
