"""Which sessions a `cwd` filter takes in: those in that folder or below it.

Paths are compared by their `key`, which depends on the path alone and not on the system that we
run on, so that a home written on one system gives the same answers on another.
"""

import ntpath
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from afterword_daemon.common import projects
from afterword_schemas.text import well_formed

_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\|//")
_LONG_PATH_PREFIX = re.compile(r"\A//[?.]/(?:(?=.:)|(?P<share>unc/))")
# Composing takes quadratic time on a run of accents, and no working directory is this long.
_MAX_COMPOSED_CHARS = 4096


def key(path: str) -> str:
    """The one spelling that is stored and compared: NFC, with single slashes and none at the end.

    A Windows path, one with a drive or a share, also has its backslashes turned and is in lower
    case. Elsewhere a backslash is part of a name, and case tells folders apart.
    """
    if _WINDOWS_PATH.match(path):
        turned = path.replace("\\", "/").lower()
        plain = _LONG_PATH_PREFIX.sub(lambda prefix: "//" if prefix["share"] else "", turned)
        path = ntpath.normpath(plain).replace("\\", "/")
    elif path:
        path = posixpath.normpath(path)
    if len(path) <= _MAX_COMPOSED_CHARS:
        path = unicodedata.normalize("NFC", path)
    return path.rstrip("/") or path[:1]


def spellings(folder: str) -> list[str]:
    """The keys of a folder as given and without links, since hosts store either. The root is ""."""
    is_here = os.path.isabs(folder) and bool(os.path.splitdrive(folder)[0]) == (os.sep == "\\")
    real = well_formed(os.path.realpath(folder)) if is_here and "\0" not in folder else folder
    return sorted({key(folder).rstrip("/"), key(real).rstrip("/")})


def is_under(path: str | None, stems: list[str]) -> bool:
    """`stems` are a folder's `spellings`. `path` may be spelled in any way."""
    return path is not None and f"{key(path)}/".startswith(tuple(f"{stem}/" for stem in stems))


def under_folder(column: str, folder: str) -> tuple[str, list[str]]:
    """An SQL condition, and its arguments, for a column of keys: `folder` and all below it."""
    stems = spellings(folder)
    condition = " OR ".join([f"{column} = ? OR ({column} >= ? AND {column} < ?)"] * len(stems))
    # "0" is the character after "/".
    return f"({condition})", [stem + end for stem in stems for end in ("", "/", "0")]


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
