"""Complaints that come again: those that could be a lesson, and those that a lesson answers.

Both are worked out from the notes when asked for, and nothing is stored, so an erased note leaves
no trace here. Remarks are never looked at, since what is suggested may end up before a model.
"""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from afterword_daemon.common import projects
from afterword_daemon.feedback.digest_text import one_line
from afterword_daemon.feedback.queries import Where, newest
from afterword_daemon.lessons import checkouts, revisions, similarity
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.lessons import (
    MAX_LESSON_CHARS,
    RatingLink,
    Suggestion,
    SuggestParams,
)

# How far back each looks, in complaints, so that neither takes much over a second.
_COUNTED, _GROUPED = 20_000, 3000
_SHOWN_ENTRIES, _MOST_LINKS, _WORDINGS = 20, 1000, 20


class _Complaint(NamedTuple):
    row_id: int
    session_id: str
    message_id: str | None
    """None for an observation."""
    time: int
    cwd: str
    note: str
    keywords: similarity.Keywords


def suggest(database: sqlite3.Connection, params: SuggestParams) -> list[Suggestion]:
    """Largest first. What a lesson answers is left out, and what a retired one did until then."""
    said = _complaints(database, params.cwd, _GROUPED, observations=True)
    for rule in revisions.current(database):
        answered = _answered_by(rule, _links(database, rule), said)
        settled = {each.row_id for each in answered if not rule.retired or each.time <= rule.ts}
        said = [each for each in said if each.row_id not in settled]
    groups = [[said[n] for n in group] for group in similarity.groups([c.keywords for c in said])]
    groups = [group for group in groups if len(group) >= (params.min_count or 2)]
    groups.sort(key=lambda group: (-len(group), -max(each.time for each in group)))
    return [_suggestion(database, group, params.cwd) for group in groups[: params.limit or 20]]


def _complaints(
    database: sqlite3.Connection, cwd: str | None, limit: int, *, observations: bool
) -> list[_Complaint]:
    where = Where(database)
    observed = " OR kind = 'observation' AND rating IS NOT 'positive'" if observations else ""
    where.add(f"folded IS NOT NULL AND (+kind = 'rating' AND rating = 'negative'{observed})")
    if cwd is not None:
        where.add_folder(cwd)
    rows = database.execute(
        "SELECT e.id, s.session_id, e.subject, ifnull(e.created_at, e.ts),"
        " ifnull(s.moved_to, s.cwd), e.note FROM entries e JOIN sessions s ON s.id = e.session"
        " WHERE e.id IN"
        f" (SELECT id FROM entries WHERE {where} ORDER BY ts DESC LIMIT ?) ORDER BY ts DESC",
        [*where.values, limit],
    )
    return [_Complaint._make((*row, similarity.keywords(row[-1]))) for row in rows]


def _links(database: sqlite3.Connection, rule: LessonRevision) -> dict[tuple[str, str], int]:
    rows = database.execute(
        "SELECT session_id, message_id, rated_at FROM lesson_ratings WHERE lesson = ?"
        " ORDER BY rated_at",
        (rule.id,),
    )
    return {(session_id, message_id): time for session_id, message_id, time in rows}


def _answered_by(
    rule: LessonRevision, links: dict[tuple[str, str], int], said: Sequence[_Complaint]
) -> list[_Complaint]:
    """Those behind the lesson, and those in its project that are like one of them or like it."""
    behind = [each for each in said if (each.session_id, each.message_id) in links]
    wordings = {similarity.keywords(rule.text), *(each.keywords for each in behind[:_WORDINGS])}
    vocabulary = frozenset[str]().union(*wordings)
    related = {each.keywords for each in said if not vocabulary.isdisjoint(each.keywords)}
    like = {
        keywords
        for keywords in related
        if any(similarity.similarity(keywords, w) for w in wordings)
    }
    found = [each for each in said if each.keywords in like]
    folders = {each.cwd for each in found}
    if rule.cwd is not None:
        folders = {cwd for cwd in folders if cwd and rule.holds_in(projects.spellings(cwd))}
    return behind + [each for each in found if each.cwd in folders]


def _suggestion(
    database: sqlite3.Connection, group: list[_Complaint], asked_cwd: str | None
) -> Suggestion:
    """A person's words are preferred to a model's."""
    rated = [each for each in group if each.message_id is not None]
    notes = [one_line(each.note) for each in rated or group]
    text = next((note for note in notes if len(note) <= MAX_LESSON_CHARS), notes[0])
    cwd = _common_project({each.cwd for each in group}) or asked_cwd
    where = Where(database)
    where.add("id IN (SELECT value FROM json_each(?))", json.dumps([c.row_id for c in group]))
    return Suggestion(
        id=f"r{min(each.row_id for each in group)}",
        source="ratings" if rated else "observations",
        sessions=len({each.session_id for each in group}),
        quotes=[],
        text=text[:MAX_LESSON_CHARS],
        scope="global" if cwd is None else "project",
        cwd=cwd,
        count=len(group),
        observations=len(group) - len(rated),
        ratings=[RatingLink(c.session_id, c.message_id or "") for c in rated[:_MOST_LINKS]],
        entries=[entry for _, entry in newest(database, where, _SHOWN_ENTRIES)],
    )


def _common_project(folders: set[str]) -> str | None:
    if "" in folders:
        return None
    root = checkouts.root_of(min(folders, key=len))
    inside = all(checkouts.covers(root, projects.spellings(folder)) for folder in folders)
    return root if inside else None
