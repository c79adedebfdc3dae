"""`merge --map`: records that a project's folder has moved, or undoes such a move."""

import sqlite3
from collections.abc import Sequence
from itertools import pairwise

from afterword_daemon.common import projects
from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.projects import Move, moved, relocated
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.identity import stored_moves
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.lessons import revisions
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas import maintenance as wire
from afterword_schemas.lessons import LessonAction
from afterword_schemas.maintenance import Merged


def move_projects(store: FeedbackStore, catalog: Catalog, wanted: Sequence[wire.Move]) -> Merged:
    """Record the moves in one transaction, apply them to the catalog, and count what moved."""
    tally = Merged()
    with store.transaction() as database:
        for each in wanted:
            _move_project(database, Move(each.old, each.new, now_ms()), tally)
        stored = stored_moves(database)
    tally.sessions = catalog.set_moves(stored)
    return tally


def _move_project(database: sqlite3.Connection, move: Move, tally: Merged) -> None:
    """Record a move. The reverse of an earlier move returns only what that one had moved."""
    undone = _reversed_by(move, stored_moves(database))
    database.executemany("DELETE FROM moves WHERE (old, new, until) = (?, ?, ?)", undone)
    if not undone:
        database.execute("INSERT INTO moves VALUES (NULL, ?, ?, ?)", move)
    _update_sessions(database, tally)
    suggestion_store.move_project(database, move)
    for lesson in revisions.current(database):
        cwd = relocated(lesson.cwd or "", move.old, move.new)
        if undone:
            cwd = _folder_before(database, lesson, undone[-1])
        if cwd:
            action: LessonAction = "retired" if lesson.retired else "edited"
            revisions.revise(database, lesson, action, lesson.text, cwd)
            tally.lessons += 1


def _reversed_by(move: Move, earlier: list[Move]) -> list[Move]:
    """Return the moves from `new` to `old` that no later move depends on, newest first."""
    old, new = projects.key(move.old), projects.key(move.new)
    found = []
    for each in reversed(earlier):
        if (projects.key(each.old), projects.key(each.new)) == (new, old):
            found.append(each)
        elif projects.is_under(each.old, [old]) or projects.is_under(old, [projects.key(each.old)]):
            break
    return found


def _update_sessions(database: sqlite3.Connection, tally: Merged) -> None:
    moves = stored_moves(database)
    rows = database.execute("SELECT id, cwd, ifnull(moved_to, cwd), created_at FROM sessions")
    for key, cwd, shown, created_at in rows.fetchall():
        if (folder := moved(cwd, created_at, moves)) != shown:
            query = "UPDATE sessions SET moved_to = nullif(?, cwd), project = ? WHERE id = ?"
            database.execute(query, (folder, projects.key(folder), key))
            query = "SELECT count(*) FROM entries WHERE session = ? AND kind = 'rating'"
            tally.ratings += database.execute(query, (key,)).fetchone()[0]


def _folder_before(database: sqlite3.Connection, lesson: LessonRevision, move: Move) -> str | None:
    """Return the lesson's earlier folder, if `move` took it to its present one."""
    for before, after in pairwise(revisions.history(database, lesson.id)):
        target = relocated(before.cwd or "", move.old, move.new)
        if after.ts >= move.until and target == after.cwd == lesson.cwd and target:
            return before.cwd
    return None
