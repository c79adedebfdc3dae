"""Homes, session folders, and how to tell that a log has changed without reading it."""

import os
from typing import NamedTuple

from afterword_daemon.logformat import paths
from afterword_daemon.platform import disk

OWN = 0


class Home(NamedTuple):
    """When homes hold the same id the lowest `rank` wins. Our own home's is `OWN`."""

    rank: int
    path: str

    @property
    def sessions(self) -> str:
        return self.path + "/sessions"

    def probe(self, name: str) -> list["Folder"]:
        """Look for a session folder in every project."""
        folders = (Folder(self, project, name) for project in subfolders(self.sessions))
        return [folder for folder in folders if os.path.isdir(folder.path)]


class Stamp(NamedTuple):
    file: str
    inode: int
    size: int
    mtime: int


class Folder(NamedTuple):
    home: Home
    project: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.home.path}/sessions/{self.project}/{self.name}"

    def sync_names(self) -> None:
        """Make the path from the home down to this folder's files durable."""
        for path in (self.path, os.path.dirname(self.path), self.home.sessions):
            disk.sync_folder(path)

    def stamp(self) -> Stamp | None:
        """Of the log that counts here. None if there is no log."""
        path = self.path
        try:
            newest = paths.newest_generation(os.listdir(path))
            if newest is None:
                return None
            status = os.stat(f"{path}/{newest[1]}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            # Opening this name fails in the same way, and so reports the problem.
            return Stamp(paths.LOG_NAME, 0, 0, 0)
        return Stamp(newest[1], status.st_ino, status.st_size, status.st_mtime_ns)


def subfolders(path: str) -> list[str]:
    """The folders in `path`, apart from those with a name that is not text."""
    try:
        with os.scandir(path) as entries:
            return [entry.name for entry in entries if entry.is_dir() and entry.name.isprintable()]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
