"""Finds an edited file's path within its checkout, which is what a check's `path` is matched to."""

import ntpath
import os
import posixpath
import re
from collections.abc import Callable, Iterable

from afterword_daemon.chat.actions import Action, Command, joined
from afterword_daemon.common import projects
from afterword_daemon.lessons.checks import FileChange
from afterword_schemas.text import well_formed

_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\")
# Where agents keep worktrees: `.claude/worktrees/NAME`, `.worktrees/NAME`, `REPO.worktrees/NAME`.
_WORKTREE = re.compile(r"(.+?)(?:/\.claude/|/\.?|[._-]{1,2})worktrees/[^/]+")
_MAX_PATH_CHARS = 4096


class ProjectFiles:
    """The checkouts of the project in which a conversation works. Each folder is examined once."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self.root = projects.checkout_root(cwd)
        self._known_roots = set(projects.spellings(self.root))
        self._roots: dict[str, str | None] = {}

    def locate(
        self, actions: Iterable[Action], old_text: Callable[[str], str]
    ) -> list[Command | FileChange]:
        """Turn edits into changes. `old_text` is asked about files that are replaced or deleted."""
        located: list[Command | FileChange] = []
        for action in actions:
            if isinstance(action, Command):
                located.append(action)
                continue
            path = self.absolute(action.path)
            before = old_text(path) if action.removed is None else action.removed
            located.append(FileChange(*self._relative(path), before, action.added))
        return located

    def absolute(self, path: str) -> str:
        """Return a normalised path with forward slashes."""
        path = well_formed(path[:_MAX_PATH_CHARS])
        path = joined(self._cwd, os.path.expanduser(path) if path.startswith("~/") else path)
        if _WINDOWS_PATH.match(path):
            return ntpath.normpath(path).replace("\\", "/")
        return posixpath.normpath(path)

    def _relative(self, path: str) -> tuple[str, bool]:
        """Return the path within its checkout and True, or the whole path and False."""
        folder, _, name = path.rpartition("/")
        root = self._root_above(folder)
        if root is None and projects.is_local(folder):
            folder = self.absolute(os.path.realpath(folder))
            root = self._root_above(folder)
        return (path, False) if root is None else (f"{folder}/{name}"[len(root) + 1 :], True)

    def _root_above(self, folder: str) -> str | None:
        below, slash = [], "/"
        while slash and folder not in self._roots:
            if self._is_root(folder):
                self._roots[folder] = folder
            else:
                below.append(folder)
                folder, slash, _ = folder.rpartition("/")
        root = self._roots.get(folder)
        self._roots |= dict.fromkeys(below, root)
        return root

    def _is_root(self, folder: str) -> bool:
        if projects.key(folder) in self._known_roots:
            return True
        if projects.is_local(folder) and os.path.exists(f"{folder}/.git"):
            return projects.same_project(folder, self.root)
        # A worktree that was deleted before Afterword saw it is known only by its place.
        worktree = _WORKTREE.fullmatch(folder)
        return (
            worktree is not None
            and projects.key(worktree[1]) in self._known_roots
            and not os.path.exists(folder)
        )
