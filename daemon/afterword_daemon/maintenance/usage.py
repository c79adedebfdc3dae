"""What a home holds and what takes its space, read from its files whether or not a daemon runs.

It changes nothing. Sessions are counted as the index last knew them. Without an index that can be
read, as in a backup or just after an upgrade, the home's own are counted by their folders.
"""

import contextlib
import heapq
import os
import sqlite3
from collections import Counter
from pathlib import Path
from typing import Any

from afterword_daemon.common import sql
from afterword_daemon.log import paths
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.base import Result

_LARGEST = 5
_PARTS = {
    "sessions": "sessions",
    "kept": "kept",
    "feedback.db": "feedback",
    "index.db": "index",
    "wal": "wal",
}


class LargeSession(Result):
    session_id: str
    bytes: int


class Usage(Result, omit_defaults=False):
    """`sessions` are by agent. `space` is bytes by part: the values of `_PARTS`, and `other`."""

    sessions: dict[str, int]
    kept: int
    ratings: int
    remarks: int
    observations: int
    lessons: int
    bytes: int
    space: dict[str, int]
    largest: list[LargeSession]


def usage_of(home: str) -> Usage:
    space = dict.fromkeys([*_PARTS.values(), "other"], 0)
    for entry in os.scandir(home):
        name = entry.name.removesuffix("-wal").removesuffix("-shm")
        if name not in ("sessions", "kept"):
            space[_PARTS.get(name, "other")] += _size(entry)
    sizes: list[tuple[int, str]] = []
    folders = {part: list(Path(home, part).glob("*/*")) for part in ("sessions", "kept")}
    for part, found in folders.items():
        for folder in found:
            sizes.append((size := folder_bytes(str(folder)), folder.name))
            space[part] += size
    largest = [
        LargeSession(paths.session_id_of(name) or name, size)
        for size, name in heapq.nlargest(_LARGEST, sizes)
    ]
    index, feedback = os.path.join(home, "index.db"), os.path.join(home, "feedback.db")
    sessions = _rows(index, "SELECT agent, count(*) FROM logs WHERE listed GROUP BY agent")
    if not sessions and folders["sessions"]:
        sessions = [(OWN_AGENT, len(folders["sessions"]))]
    kinds = Counter(dict(_rows(feedback, "SELECT kind, count(*) FROM entries GROUP BY kind")))
    revisions = _rows(feedback, "SELECT action, max(version) FROM lesson_revisions GROUP BY lesson")
    return Usage(
        sessions=dict(sessions),
        kept=len(folders["kept"]),
        ratings=kinds["rating"],
        remarks=kinds["remark"],
        observations=kinds["observation"],
        lessons=sum(action != "retired" for action, _ in revisions),
        bytes=sum(space.values()),
        space=space,
        largest=largest,
    )


def folder_bytes(folder: str) -> int:
    """Return a folder's size, without following links. Files that vanish meanwhile count as 0."""
    try:
        with os.scandir(folder) as entries:
            return sum(map(_size, entries))
    except OSError:
        return 0


def _size(entry: os.DirEntry[str]) -> int:
    try:
        if entry.is_dir(follow_symlinks=False):
            return folder_bytes(entry.path)
        return entry.stat(follow_symlinks=False).st_size
    except OSError:
        return 0


def _rows(path: str, query: str) -> list[Any]:
    """Run a query. Return no rows if the database is missing, damaged or in another format."""
    try:
        with contextlib.closing(sql.connect_read_only(path)) as database:
            return database.execute(query).fetchall()
    except sqlite3.Error:
        return []
