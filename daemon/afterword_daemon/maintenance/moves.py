"""`merge --map`: recording that a project's folder has moved."""

import sqlite3

from afterword_daemon.common import projects
from afterword_daemon.common.projects import Move, moved, relocated
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.lessons import revisions
from afterword_schemas.maintenance import Merged


def move_project(database: sqlite3.Connection, move: Move, tally: Merged) -> None:
    database.execute("INSERT INTO moves VALUES (NULL, ?, ?, ?)", move)
    suggestion_store.move_project(database, move)
    rows = database.execute("SELECT id, ifnull(moved_to, cwd), created_at FROM sessions")
    for key, folder, created_at in rows.fetchall():
        if (new := moved(folder, created_at, [move])) != folder:
            query = "UPDATE sessions SET moved_to = ?, project = ? WHERE id = ?"
            database.execute(query, (new, projects.key(new), key))
            query = "SELECT count(*) FROM entries WHERE session = ? AND kind = 'rating'"
            tally.ratings += database.execute(query, (key,)).fetchone()[0]
    for rule in revisions.current(database):
        if cwd := relocated(rule.cwd or "", move.old, move.new):
            revisions.revise(
                database, rule, "retired" if rule.retired else "edited", rule.text, cwd
            )
            tally.lessons += 1
