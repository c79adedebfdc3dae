"""Consent to share: the ranges of events that may be uploaded. Nothing outside them is sent.

A range is opened in two ways only: by a host's append while the mode is `full`, from that event
on, and by a person's remark while the mode is `feedback-only`, up to that remark. Such a range
leaves out the session's earlier remarks, which were not made under that mode.
"""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.config import uploads
from afterword_daemon.feedback.identity import Identity
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.log.receipts import Origin
from afterword_daemon.sessions.session import Session
from afterword_schemas.sessions import Appended, Header, NewEvent
from afterword_schemas.sharing import SharingMode

logger = logging.getLogger(__name__)

_UNSENT = "(until IS NULL OR cursor < until)"


NO_STEP = -1


class Share(NamedTuple):
    """A range of events, from `cursor` up to `until`, that may be sent. `id` is 0 if unstored.

    If a remark released the range, `remark` is its seq, and no other feedback in it is sent.
    """

    id: int
    start: int
    cursor: int
    until: int
    step: int
    remark: int | None = None


class Consent:
    """Records which events may be shared. Thread-safe. Every method blocks."""

    def __init__(self, store: FeedbackStore, mode: SharingMode) -> None:
        self._store = store
        self.mode = mode
        self.released: Broadcast[str] = Broadcast()
        """The ids of sessions that a remark has released."""
        current = mode if uploads(mode) else "off"
        previous = store.setting("sharing")
        self._has_been_on = previous is not None or uploads(mode)
        if (previous or "off") != current:
            with store.transaction() as database:
                if (previous, current) != ("feedback-only", "full"):
                    withdraw(database)
                database.execute("REPLACE INTO settings VALUES ('sharing', ?)", (current,))

    def append(
        self,
        session: Session,
        events: Sequence[NewEvent],
        *,
        flush: bool,
        origin: Origin | None = None,
        history: bool = False,
    ) -> Appended:
        """Record whether these events may be shared, and then append them.

        `history` marks events that happened elsewhere, such as imported ones, and are never shared.
        """
        if self._has_been_on and events:
            self._before_append(session.prepare_append(), history)
        return session.append(events, flush=flush, origin=origin, history=history)

    def _before_append(self, log: Log, history: bool) -> None:
        with self._store.transaction() as database:
            feedback = SessionFeedback(database, log)
            _end_at(database, feedback.key, log.next_seq, open_too=history)
            if self.mode == "full" and not history:
                key = feedback.ensure_key()
                query = "SELECT 1 FROM shares WHERE session = ? AND until IS NULL"
                if not database.execute(query, (key,)).fetchone():
                    _add(database, key, log.next_seq, None, NO_STEP, None)

    def before_import(self, header: Header) -> None:
        """End the ranges of a log with this header that was shared, and then left the home."""
        if self._has_been_on:
            with self._store.transaction() as database:
                _end_at(database, SessionFeedback(database, Identity(header)).key, 0, open_too=True)

    def on_remark(self, log: Log, seq: int) -> None:
        """Release the events up to a remark. It is stored already, so a failure is only logged."""
        if self.mode == "disabled":
            logger.warning("Session sharing is disabled, so this remark stays on this machine")
        if self.mode != "feedback-only":
            return
        try:
            with self._store.transaction() as database:
                key = SessionFeedback(database, log).ensure_key()
                for gap in list(_gaps(_shares(database, key, seq + 1), seq + 1)):
                    _add(database, key, gap.start, gap.until, gap.step, seq)
        except (OSError, sqlite3.Error) as error:
            logger.error("A remark was kept but could not be released for sharing: %s", error)
        self.released.send(log.header.id)

    def unsent(self, log: Log, *, with_remark: bool = False) -> list[Share]:
        """Return what may be sent now, in order. `with_remark` adds what a remark would release."""
        if not log.writable or not uploads(self.mode):
            return []
        with self._store.locked_read() as database:
            shares = _shares(database, SessionFeedback(database, log).key, log.next_seq)
        if with_remark and self.mode == "feedback-only":
            shares += [gap._replace(remark=log.next_seq) for gap in _gaps(shares, log.next_seq)]
        waiting = (share for share in shares if share.cursor < share.until)
        return sorted(waiting, key=lambda share: share.start)

    def maybe_unsent(self) -> list[tuple[str, int, int | None]]:
        """Return the session id, cursor and end of every range that is not known to be sent."""
        with self._store.snapshot() as database:
            return database.execute(
                "SELECT session_id, cursor, until FROM shares"
                f" JOIN sessions ON sessions.id = session WHERE present AND {_UNSENT}"
            ).fetchall()

    def advance(self, share: Share, cursor: int, step: int, skipped: int) -> None:
        """Record that the collector has taken a batch, except for `skipped` refused records."""
        with self._store.transaction() as database:
            query = "UPDATE shares SET cursor = ?, step = ? WHERE id = ?"
            database.execute(query, (cursor, step, share.id))
            if skipped:
                database.execute(
                    "INSERT INTO settings VALUES ('skipped_records', ?1)"
                    " ON CONFLICT (key) DO UPDATE SET value = value + ?1",
                    (skipped,),
                )

    def skipped_records(self) -> int:
        return int(self._store.setting("skipped_records") or 0)


def withdraw(database: sqlite3.Connection) -> None:
    """End every range at what has been sent."""
    database.execute(f"UPDATE shares SET until = cursor WHERE {_UNSENT}")
    database.execute("DELETE FROM shares WHERE until = start")


def _end_at(database: sqlite3.Connection, key: int | None, end: int, *, open_too: bool) -> None:
    """Cut the ranges at `end`: consent to events that a restored log lost covers no others."""
    values = (key, end)
    if open_too:
        database.execute(
            "UPDATE shares SET until = ?2 WHERE session = ?1 AND until IS NULL", values
        )
    database.execute(
        "UPDATE shares SET start = min(start, ?2), cursor = min(cursor, ?2), until = min(until, ?2)"
        " WHERE session = ?1 AND ifnull(until, cursor) > ?2",
        values,
    )
    database.execute("DELETE FROM shares WHERE session = ? AND until <= start", (key,))


def _shares(database: sqlite3.Connection, key: int | None, end: int) -> list[Share]:
    rows = database.execute(
        "SELECT id, start, cursor, min(ifnull(until, ?2), ?2), step, remark FROM shares"
        " WHERE session = ?1 AND start < ?2 ORDER BY start",
        (key, end),
    )
    return [Share(*row) for row in rows]


def _gaps(shares: list[Share], end: int) -> Iterator[Share]:
    """Yield the ranges below `end` that none of `shares` covers."""
    covered = Share(0, 0, 0, 0, NO_STEP)
    for share in [*shares, Share(0, end, end, end, NO_STEP)]:
        if covered.until < share.start:
            yield Share(0, covered.until, covered.until, share.start, covered.step)
        covered = share


def _add(
    database: sqlite3.Connection,
    key: int,
    start: int,
    until: int | None,
    step: int,
    remark: int | None,
) -> None:
    query = "INSERT INTO shares VALUES (NULL, ?1, ?2, ?2, ?3, ?4, ?5)"
    database.execute(query, (key, start, until, step, remark))
