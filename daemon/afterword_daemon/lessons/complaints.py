"""Reads the notes of thumbs-downs and observations, and finds those that resemble a text.

Remarks are never read here, because a complaint may end up in a model's context.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from afterword_daemon.common import projects
from afterword_daemon.feedback import queries
from afterword_daemon.lessons import similarity
from afterword_schemas.feedback import Entry

# Grouping this many takes about a second.
_MAX_COMPLAINTS = 3000
_MAX_ENTRIES = 20


@dataclass(eq=False)
class Complaint:
    """The note of a thumbs-down, or of a model's observation, which has no `message_id`."""

    row_id: int
    session_id: str
    message_id: str | None
    seq: int | None
    time: int
    cwd: str
    note: str

    @cached_property
    def keywords(self) -> similarity.Keywords:
        return similarity.keywords(self.note)


def newest(
    database: sqlite3.Connection,
    cwd: str | None,
    *,
    observations: bool = False,
    limit: int = _MAX_COMPLAINTS,
) -> list[Complaint]:
    """Return the newest complaints, in the order in which they reached this home."""
    where = queries.Where(database)
    observed = " OR kind = 'observation' AND rating IS NOT 'positive'" if observations else ""
    where.add(f"folded IS NOT NULL AND (+kind = 'rating' AND rating = 'negative'{observed})")
    if cwd is not None:
        where.add_folder(cwd)
    rows = database.execute(
        "SELECT e.id, s.session_id, e.subject, e.seq, ifnull(e.created_at, e.ts),"
        " ifnull(s.moved_to, s.cwd), e.note FROM entries e JOIN sessions s ON s.id = e.session"
        f" WHERE e.id IN (SELECT id FROM entries WHERE {where} ORDER BY ts DESC LIMIT ?)"
        " ORDER BY e.id",
        [*where.values, limit],
    )
    return [Complaint(*row) for row in rows]


def resembling(
    texts: Iterable[str], project: str | None, among: Sequence[Complaint]
) -> set[Complaint]:
    """Return the complaints in `project`, or in any for None, that are like one of `texts`."""
    wordings = set(map(similarity.keywords, texts))
    vocabulary = frozenset[str]().union(*wordings)
    sharing = {each.keywords for each in among if not vocabulary.isdisjoint(each.keywords)}
    similar = {each for each in sharing if any(similarity.similarity(each, w) for w in wordings)}
    found = [each for each in among if each.keywords in similar]
    folders = {cwd for cwd in {each.cwd for each in found} if projects.belongs_to(project, cwd)}
    return {each for each in found if each.cwd in folders}


def entries_of(database: sqlite3.Connection, complaints: Iterable[Complaint]) -> list[Entry]:
    """Return the newest 20 of these complaints as the protocol shows them."""
    where = queries.Where(database)
    where.add("id IN (SELECT value FROM json_each(?))", json.dumps([c.row_id for c in complaints]))
    return [entry for _, entry in queries.newest(database, where, _MAX_ENTRIES)]
