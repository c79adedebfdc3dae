"""Which folders are one project, and which sessions a `cwd` filter includes.

A project is a repository: the worktrees of one git directory, and the clones of one origin. Outside
git it is a folder. Every checkout that is read is remembered in `known`, which still identifies a
deleted worktree or for a checkout on another machine. A path belongs to the repository that was
seen there last.

Paths are compared by their `key`, which depends on the path alone and not on the system that we
run on, so that a home written on one system gives the same answers on another.

A function that takes a folder may read the disk. One that takes `stems` or keys does not.
"""

import ntpath
import os
import posixpath
import re
import threading
import time
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from afterword_common.projects import contains_home, find_checkout
from afterword_daemon.common import git_files
from afterword_daemon.common.broadcast import Broadcast
from afterword_schemas.text import well_formed

_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\|//")
_LONG_PATH_PREFIX = re.compile(r"\A//[?.]/(?:(?=.:)|(?P<share>unc/))")
# Composing takes quadratic time on a run of accents, and no working directory is this long.
_MAX_COMPOSED_CHARS = 4096


def key(path: str) -> str:
    """Return the spelling that is stored and compared: NFC, single slashes, none at the end.

    A Windows path, one with a drive or a share, also has its backslashes replaced by slashes and is
    in lower case. Elsewhere a backslash is part of a name, and case tells folders apart.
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


class Checkout(NamedTuple):
    """A working tree. `root` and `git_dir` are keys."""

    root: str
    git_dir: str
    origin: str | None

    @property
    def repository(self) -> str:
        """Return what all worktrees and clones of one project have in common."""
        return self.origin or self.git_dir


class KnownCheckouts:
    """Every checkout that the daemon's home has seen. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.reset((), None)

    def reset(self, checkouts: Iterable[Checkout], changed: Broadcast[None] | None) -> None:
        """Start from these checkouts, and send to `changed` when there are others."""
        self.by_root = {checkout.root: checkout for checkout in checkouts}
        """Replaced, never changed, so that a reader needs no lock."""
        self._changed = changed
        self._folders: dict[str, str] = {}

    def add(self, checkout: Checkout) -> None:
        """Record a checkout. The other worktrees of its git directory take its origin."""
        if self.by_root.get(checkout.root) == checkout:
            return
        with self._lock:
            worktrees = {
                root: other._replace(origin=checkout.origin)
                for root, other in self.by_root.items()
                if other.git_dir == checkout.git_dir and other.origin != checkout.origin
            }
            self.by_root = {**self.by_root, **worktrees, checkout.root: checkout}
            self._folders = {}
        if self._changed:
            self._changed.send(None)

    def containing(self, path_key: str) -> Checkout | None:
        return next(filter(None, map(self.by_root.get, _upward(path_key))), None)

    def roots_of(self, repository: str) -> list[str]:
        return [root for root, each in self.by_root.items() if each.repository == repository]

    def in_all_checkouts(self, stems: list[str]) -> list[str]:
        """Add to a folder's keys those of the same folder in its repository's other checkouts."""
        found = set(stems)
        for stem in stems:
            if checkout := self.containing(stem):
                below = stem.removeprefix(checkout.root)
                found.update(root + below for root in self.roots_of(checkout.repository))
        return sorted(found)

    def repository_folder(self, path_key: str) -> str | None:
        """Return the one folder by which statistics name a key's repository: its main checkout."""
        if (checkout := self.containing(path_key)) is None:
            return None
        folders, repository = self._folders, checkout.repository
        if repository not in folders:
            root = min(
                self.roots_of(repository) or [checkout.root],
                key=lambda root: (self.by_root[root].git_dir != f"{root}/.git", len(root), root),
            )
            folders[repository] = well_formed(os.path.realpath(root)) if is_local(root) else root
        return folders[repository]


known = KnownCheckouts()


def checkout_of(folder: str) -> Checkout | None:
    """Read the checkout that a folder is in. If the folder is gone, use what was remembered."""
    root = find_checkout(folder) if is_local(folder) else None
    if root is None and is_local(folder) and os.path.isdir(folder):
        root = find_checkout(os.path.realpath(folder))
        if root is None:
            return None
    if root is None:
        return known.containing(key(folder))
    git_dir, origin = git_files.read_repository(root)
    origin = key(origin) if origin and is_local(origin) else origin
    checkout = Checkout(key(well_formed(root)), key(git_dir), origin)
    for spelling in path_spellings(root):
        known.add(checkout._replace(root=spelling))
    return checkout if os.path.isdir(folder) else known.containing(key(folder))


def remember(folder: str) -> None:
    """Record a session's checkout. A folder is read at most once a second, so scans stay fast."""
    _remember_once(folder, int(time.monotonic()))


@lru_cache(maxsize=4096)
def _remember_once(folder: str, second: int) -> None:
    if checkout := checkout_of(folder):
        _remember_worktrees(checkout.git_dir, checkout.origin, second)


@lru_cache(maxsize=4096)
def _remember_worktrees(git_dir: str, origin: str | None, second: int) -> None:
    """Add the worktrees that git still lists, which includes some that were deleted unseen."""
    for root in git_files.read_worktrees(git_dir) if is_local(git_dir) else ():
        if key(root) not in known.by_root and not os.path.exists(root):
            known.add(Checkout(key(root), git_dir, origin))


def checkout_root(folder: str) -> str:
    """Return the root of the checkout that `folder` is in, or else `folder`.

    A lesson's path globs are relative to it. It is spelled as `folder` is.
    """
    checkout, folder_key = checkout_of(folder), key(folder)
    if checkout is None or checkout.root == folder_key:
        return folder
    if not is_under(folder, [checkout.root]):
        return find_checkout(os.path.realpath(folder)) or folder
    paths = ntpath if _WINDOWS_PATH.match(folder) else posixpath
    depth = folder_key.count("/") - checkout.root.count("/")
    return str(paths.normpath(paths.join(folder, *[".."] * depth)))


def main_checkout(folder: str) -> str:
    """Return `checkout_root`, but for a worktree the checkout that it was made from."""
    root, checkout = checkout_root(folder), checkout_of(folder)
    if checkout and is_local(root) and os.path.isfile(os.path.join(root, ".git")):
        main, name = os.path.split(git_files.read_repository(root)[0])
        if name == ".git" and find_checkout(main) == main:
            return main
    return root


def same_project(one: str, other: str) -> bool:
    """Return whether two folders are in one repository, or are the same folder outside git."""
    first, second = checkout_of(one), checkout_of(other)
    if first and second:
        return first.repository == second.repository
    return not set(path_spellings(one)).isdisjoint(path_spellings(other))


def covers(project: str, stems: list[str]) -> bool:
    """Return whether the lessons of `project` apply in the folder that has these `spellings`.

    The user's home folder, and any above it, holds many projects and stands only for itself.
    """
    own = path_spellings(project)
    if not any(is_under(stem or "/", own) for stem in stems):
        return False
    is_home = is_local(project) and contains_home(project)
    return not is_home or not set(own).isdisjoint(stems)


def belongs_to(project: str | None, folder: str) -> bool:
    """Return whether `folder` is in `project`, where None stands for every project."""
    return project is None or bool(folder and covers(project, spellings(folder)))


def is_local(path: str) -> bool:
    """Return whether a path is absolute and in this system's form."""
    has_drive = bool(os.path.splitdrive(path)[0])
    return os.path.isabs(path) and has_drive == (os.sep == "\\") and "\0" not in path


def path_spellings(folder: str) -> list[str]:
    """Return a folder's keys with and without links, since hosts store either. The root is ""."""
    real = os.path.realpath(folder) if is_local(folder) else folder
    return sorted({key(well_formed(path)).rstrip("/") for path in (folder, real)})


def spellings(folder: str) -> list[str]:
    """Return the keys of a folder, and of the same folder in its repository's other checkouts."""
    stems = path_spellings(folder)
    return known.in_all_checkouts(stems) if checkout_of(folder) else stems


def is_under(path: str | None, stems: list[str]) -> bool:
    """Return whether `path`, spelled in any way, is in the folder that has these `spellings`."""
    return path is not None and f"{key(path)}/".startswith(tuple(f"{stem}/" for stem in stems))


def under_folder(column: str, folder: str, *, nested: bool = True) -> tuple[str, list[str]]:
    """Return an SQL condition on a column of keys, and its arguments: `folder` and all below it.

    The same folder in the repository's other checkouts is included. Checkouts of other
    repositories below it are included only if `nested`.
    """
    stems = spellings(folder)
    included = dict.fromkeys(stems, True)
    if not nested:
        own = checkout_of(folder)
        for root, checkout in known.by_root.items():
            if not own or checkout.repository != own.repository:
                included.setdefault(root, False)
    return _binary_search(f"{column} || '/'", _bounds(included), 0)


def _bounds(included: Mapping[str, bool]) -> list[str]:
    """Return the sorted strings at which `key + "/"` enters and leaves the included folders.

    The nearest folder above a key decides. "0" is the character after "/".
    """
    bounds: list[str] = []
    for bound in sorted({stem + end for stem in included for end in "/0"}):
        above = _upward(bound.rpartition("/")[0]) if "/" in bound else ()
        is_in = next((included[stem] for stem in above if stem in included), False)
        if is_in != bool(len(bounds) % 2):
            bounds.append(bound)
    return bounds


def _binary_search(value: str, bounds: list[str], passed: int) -> tuple[str, list[str]]:
    """Build SQL that is true past an odd number of bounds. It stays fast with many worktrees."""
    if not bounds:
        return str(passed % 2), []
    middle = len(bounds) // 2
    low, low_values = _binary_search(value, bounds[:middle], passed)
    high, high_values = _binary_search(value, bounds[middle + 1 :], passed + middle + 1)
    condition = f"CASE WHEN {value} < ? THEN {low} ELSE {high} END"
    return condition, [bounds[middle], *low_values, *high_values]


def _upward(path_key: str) -> Iterator[str]:
    """Yield a key, and then the key of each folder above it."""
    path_key, slash = path_key[:_MAX_COMPOSED_CHARS], "/"
    while slash:
        yield path_key
        path_key, slash, _ = path_key.rpartition("/")


class Move(NamedTuple):
    old: str
    new: str
    until: int
    """Unix milliseconds."""


def moved(folder: str, created_at: int, moves: Iterable[Move]) -> str:
    """Return `folder` after each of the moves in turn."""
    for move in moves:
        if created_at <= move.until:
            folder = relocated(folder, move.old, move.new) or folder
    return folder


def relocated(folder: str, old: str, new: str) -> str | None:
    """Return the new path of a folder in `old`, or else None. Paths may be of another system."""
    if not folder or not _is_under(folder, old):
        return None
    # Otherwise a project that moved into its own subfolder would be nested deeper each time.
    if _is_under(new, old) and _is_under(folder, new):
        return None
    depth = len(_names(key(folder))) - len(_names(key(old)))
    slash = "/" if new.startswith("/") or "\\" not in new else "\\"
    below = _names(folder)[-depth:] if depth else []
    return slash.join([new.rstrip("/\\"), *below]) if below else new


def _is_under(path: str, folder: str) -> bool:
    return is_under(path, [key(folder).rstrip("/")])


def _names(path: str) -> list[str]:
    """Split a path. In one that starts with a slash, a backslash is part of a name."""
    return list(filter(None, re.split("/" if path.startswith("/") else r"[/\\]", path)))
