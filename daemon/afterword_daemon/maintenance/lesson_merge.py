"""Merging another home's lessons into this one. A merge can be repeated."""

import sqlite3
from collections.abc import Callable

from afterword_daemon.lessons import revisions


def merge_lessons(
    theirs: sqlite3.Connection, ours: sqlite3.Connection, moved: Callable[[str], str]
) -> int:
    """The revisions of both homes, in order of time. Returns how many lessons changed.

    The same words for the same project are one lesson, though each home gave it an id of its own.
    """
    changed, here = 0, revisions.current(ours)
    for rule in revisions.current(theirs):
        arrived = [
            r._replace(cwd=r.cwd and moved(r.cwd)) for r in revisions.history(theirs, rule.id)
        ]
        twin = next((r for r in here if r.id == rule.id), None) or next(
            (r for r in here if _shares_a_revision(ours, r, arrived)), None
        )
        lesson_id = twin.id if twin else rule.id
        known = revisions.history(ours, lesson_id)
        history = {(r.ts, r.action, r.text): r for r in (*arrived, *known)}
        if len(history) > len(known):
            ours.execute("DELETE FROM lesson_revisions WHERE lesson = ?", (lesson_id,))
            for version, key in enumerate(sorted(history), 1):
                revisions.store(ours, history[key]._replace(id=lesson_id, version=version))
            changed += 1
        for _, *link in theirs.execute("SELECT * FROM lesson_ratings WHERE lesson = ?", (rule.id,)):
            ours.execute(
                "INSERT OR IGNORE INTO lesson_ratings VALUES (?, ?, ?, ?)", (lesson_id, *link)
            )
    return changed


def _shares_a_revision(
    ours: sqlite3.Connection,
    rule: revisions.LessonRevision,
    arrived: list[revisions.LessonRevision],
) -> bool:
    wordings = {(r.text, r.cwd) for r in revisions.history(ours, rule.id)}
    return (arrived[-1].text, arrived[-1].cwd) in wordings
