"""Gives the copy of a damaged log's intact start the feedback that was on that part."""

import sqlite3

from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.ledger import OURS, Excerpt, Ledger
from afterword_schemas.sessions import Header


def copy_feedback(database: sqlite3.Connection, damaged: Header, copy: Header, end: int) -> None:
    """Feedback on the events below `end`. A copy that has any already is left alone."""
    source, target = Ledger(database, Identity(damaged)), Ledger(database, Identity(copy))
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
