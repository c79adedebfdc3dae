"""Merges another home's `feedback.db`. Nothing is counted twice, so a merge can be repeated.

Of two ratings of one answer the later change wins, a withdrawal included, and the versions settle a
tie, so two homes that merge each other agree. Consent to share and the other journal are not
merged.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from afterword_daemon.common import sql
from afterword_daemon.feedback import migrations
from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.session_feedback import OURS, Excerpt, SessionFeedback
from afterword_daemon.feedback.store import FILE_NAME
from afterword_schemas.errors import InvalidParams
from afterword_schemas.feedback import Item
from afterword_schemas.maintenance import Disagreement, Merged
from afterword_schemas.sessions import Header

_MAX_DISAGREEMENTS = 1000


def open_copy(home: str) -> sqlite3.Connection:
    """Return an upgraded temporary copy of a home's database, which is removed on close."""
    path = os.path.join(home, FILE_NAME)
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    try:
        with closing(sql.connect_read_only(path)) as original:
            original.backup(copy)
        if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")
        migrations.upgrade(copy, migrations.check_format(copy))
    except sqlite3.Error as error:
        copy.close()
        raise InvalidParams(f"{path} cannot be read: {error}. Nothing was merged.") from None
    return copy


def sessions_in(theirs: sqlite3.Connection) -> list[Identity]:
    """Return the sessions that have feedback or a withdrawn rating."""
    rows = theirs.execute(
        "SELECT session_id, created_at, cwd, agent FROM sessions"
        " WHERE id IN (SELECT session FROM entries UNION SELECT session FROM changes)"
    )
    return [
        Identity(Header(0, session_id, created_at, cwd or None), agent)
        for session_id, created_at, cwd, agent in rows
    ]


def note_merged(database: sqlite3.Connection, home: str, time: int) -> None:
    database.execute("REPLACE INTO settings VALUES (?, ?)", (f"merged {home}", time))


def merge_session(
    theirs: sqlite3.Connection,
    source: SessionFeedback,
    feedback_at: Callable[[int | None], SessionFeedback],
    ours: sqlite3.Connection,
    tally: Merged,
) -> None:
    """Merge a session's feedback. `feedback_at` maps their seq to our session that holds it."""
    excerpts = theirs.execute(
        "SELECT c.message_id, c.changed_at, e.branch, e.seq, e.model, e.prompt, e.answer"
        " FROM changes c LEFT JOIN entries e"
        " ON e.session = c.session AND e.kind = 'rating' AND e.subject = c.message_id"
        " WHERE c.session = ? ORDER BY e.id",
        (source.key,),
    )
    for message_id, time, branch, *excerpt in excerpts.fetchall():
        item = source.item(message_id)
        target = feedback_at(excerpt[0])
        if _theirs_is_later(target, message_id, item, time, tally):
            if item is None:
                target.delete(message_id, time, OURS)
            else:
                target.put(item, Excerpt(*excerpt), OURS, branch=branch)
                tally.ratings += 1
    _merge_words(theirs, source, feedback_at, ours)
    for table in ("taken", "consumed"):
        for _, *row in theirs.execute(f"SELECT * FROM {table} WHERE session = ?", (source.key,)):
            query = f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * len(row)})"
            ours.execute(query, (feedback_at(None).ensure_key(), *row))


def _theirs_is_later(
    target: SessionFeedback, message_id: str, theirs: Item | None, time: int, tally: Merged
) -> bool:
    current, (changed_at, _) = target.item(message_id), target.last_change(message_id)
    their_version, our_version = (item.version if item else "" for item in (theirs, current))
    if their_version == our_version:
        # A withdrawal that we did not know of must still beat an older rating from a third home.
        return theirs is None and time > changed_at
    # Within a millisecond, a withdrawal is what came after a rating.
    is_later = (time, not theirs, their_version) > (changed_at, not current, our_version)
    if changed_at >= 0 and len(tally.disagreements) < _MAX_DISAGREEMENTS:
        winner = theirs if is_later else current
        verdict = (winner.rating, winner.note) if winner else (None, None)
        tally.disagreements.append(Disagreement(target.session_id, message_id, is_later, *verdict))
    return is_later


def _merge_words(
    theirs: sqlite3.Connection,
    source: SessionFeedback,
    feedback_at: Callable[[int | None], SessionFeedback],
    ours: sqlite3.Connection,
) -> None:
    """Merge remarks and observations. They have no ids, so they are matched by time and text."""
    query = (
        "SELECT kind, ts, note, rating, scope, category, seq, subject, branch FROM entries"
        " WHERE session = ? AND kind != 'rating' ORDER BY id"
    )
    known: dict[SessionFeedback, Counter[tuple[str, int, str]]] = {}
    for kind, time, note, rating, scope, category, seq, subject, branch in theirs.execute(
        query, (source.key,)
    ):
        target = feedback_at(seq)
        if target not in known:
            known[target] = Counter(row[:3] for row in ours.execute(query, (target.key,)))
        if known[target][kind, time, note]:
            known[target][kind, time, note] -= 1
        elif kind == "remark":
            target.add_remark(time, note, category, seq=seq, subject=subject, branch=branch)
        else:
            target.add_observation(time, note, rating, scope, branch)
