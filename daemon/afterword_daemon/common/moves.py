"""Where a project is now, for sessions that name the folder it had. No I/O.

Transcripts are not ours to rewrite, so a move is laid over them. It holds only for sessions begun
before it, since another project may later take the old folder.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from afterword_daemon.common import projects


class Move(NamedTuple):
    old: str
    new: str
    until: int
    """Unix milliseconds."""


def moved(folder: str, created_at: int, moves: Iterable[Move]) -> str:
    """`folder` after each of the moves in turn."""
    for move in moves:
        if created_at <= move.until:
            folder = relocated(folder, move.old, move.new) or folder
    return folder


def relocated(folder: str, old: str, new: str) -> str | None:
    """None unless `folder` is `old` or lies below it. Either may be a path of another system."""
    if not folder or not _is_under(folder, old):
        return None
    # Else a project that moved into a folder of its own would sink further each time.
    if _is_under(new, old) and _is_under(folder, new):
        return None
    depth = len(_names(projects.key(folder))) - len(_names(projects.key(old)))
    slash = "/" if new.startswith("/") or "\\" not in new else "\\"
    below = _names(folder)[-depth:] if depth else []
    return slash.join([new.rstrip("/\\"), *below]) if below else new


def _is_under(path: str, folder: str) -> bool:
    return projects.is_under(path, [projects.key(folder).rstrip("/")])


def _names(path: str) -> list[str]:
    """A backslash is part of a name in a path that starts with a slash."""
    return list(filter(None, re.split("/" if path.startswith("/") else r"[/\\]", path)))
