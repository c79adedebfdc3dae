"""Finds the thumbs-downs that made a person regenerate an answer by forking its session.

These are the parent's thumbs-downs, made before the fork, on the turn that the fork repeats. If an
agent does not record the fork point, any of the parent's may be the reason. A subagent is not a
fork.
"""

import sqlite3
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import trio

from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.messages import speaker_of
from afterword_schemas.sessions import Header, MessagesParams

# These agents also name a parent for sessions that share none of its history.
_MARK_THEIR_FORKS = (OWN_AGENT, "dsh")


class Reason(NamedTuple):
    row_id: int
    seq: int


async def find_reasons(
    store: FeedbackStore, workers: Workers, header: Header, agent: str | None
) -> list[int]:
    """Return the rows of the parent's thumbs-downs that led to this session, if it is a fork."""
    if (parent := _parent_of_fork(header, agent)) is None:
        return []
    reasons = await trio.to_thread.run_sync(store.read, _possible_reasons, header)
    if reasons and header.seed_length is not None:
        narrow = partial(_in_redone_turn, reasons, header.seed_length)
        reasons = await workers.run(parent, narrow)
    return [reason.row_id for reason in reasons]


def _parent_of_fork(header: Header, agent: str | None) -> str | None:
    """Return the parent's id if the session is a fork, otherwise None."""
    seeded = header.seed_length is not None or header.is_seeded or agent not in _MARK_THEIR_FORKS
    return header.parent_session if seeded and header.origin is None else None


def _possible_reasons(database: sqlite3.Connection, fork: Header) -> list[Reason]:
    """Return the parent's undelivered thumbs-downs after the fork point, in order of seq."""
    rows = database.execute(
        "SELECT id, seq FROM entries e"
        " WHERE session IN (SELECT id FROM sessions WHERE session_id = ?) AND kind = 'rating'"
        " AND rating = 'negative' AND created_at <= ? AND seq >= ? AND NOT EXISTS"
        " (SELECT 1 FROM consumed c WHERE c.session = e.session AND c.message_id = e.subject"
        " AND c.version = e.version AND c.delivered_to = ?) ORDER BY seq",
        (fork.parent_session, fork.created_at, fork.seed_length or 0, fork.id),
    )
    return [Reason(*row) for row in rows]


def _in_redone_turn(reasons: Sequence[Reason], cut: int, parent: Session) -> list[Reason]:
    """Keep the reasons that are on the turn which the fork redoes. Runs in the parent's worker."""
    log = parent.update_index()
    for number, reason in enumerate(reasons):
        if log is None or _turn_ends_between(log, cut, reason.seq):
            return list(reasons[:number])
    return list(reasons)


def _turn_ends_between(log: Log, start: int, stop: int) -> bool:
    """Return whether a person's prompt follows an answer between these seqs."""
    params = MessagesParams(log.header.id, order="desc", before_seq=stop, limit=50)
    prompted = False
    while True:
        try:
            page = log.messages(params)
        except LogCorrupt:
            return True
        for each in page.messages:
            speaker = speaker_of(each.message)
            if each.seq < start or (prompted and speaker == "assistant"):
                return each.seq >= start
            prompted = prompted or speaker == "user"
        if page.next_cursor is None:
            return False
        params.cursor = page.next_cursor
