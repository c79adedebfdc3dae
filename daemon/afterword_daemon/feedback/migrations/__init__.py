"""The formats of `feedback.db`. The files `N-*.sql`, in order, turn format N - 1 into N.

A step is one transaction, so a crash leaves the old format or the new. A new database takes every
step too, so it cannot differ from an upgraded one. A step that has been released never changes.
"""

import sqlite3
from pathlib import Path

from afterword_daemon.common import projects, words
from afterword_daemon.platform import disk

_FILES = sorted(Path(__file__).parent.glob("*.sql"))
VERSION = max(int(path.name.split("-")[0]) for path in _FILES)


class NewerFormat(sqlite3.DatabaseError):
    pass


def check_format(database: sqlite3.Connection) -> int:
    """Return the format version. Raises `sqlite3.Error` if this release cannot use it."""
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise NewerFormat(
            f"a newer release of Afterword wrote it (format {version}, and this one reads "
            f"{VERSION}), so upgrade Afterword"
        )
    if version < 1:
        raise sqlite3.DatabaseError("it is not an Afterword database")
    return version


def upgrade(database: sqlite3.Connection, version: int) -> None:
    """Run the migrations after `version`, which is 0 for an empty database."""
    database.create_function("fold", 1, lambda text: text and words.fold(text), deterministic=True)
    database.create_function("project_key", 1, projects.key, deterministic=True)
    for step in range(version + 1, VERSION + 1):
        files = (path for path in _FILES if path.name.startswith(f"{step}-"))
        script = "\n".join(path.read_text("utf-8") for path in files)
        try:
            # `executescript` would commit a transaction that was opened before it.
            database.executescript(f"BEGIN IMMEDIATE; {script}\nPRAGMA user_version = {step};")
            disk.commit(database)
        finally:
            if database.in_transaction:
                database.execute("ROLLBACK")
