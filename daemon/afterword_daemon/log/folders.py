"""The folders of a home in DSH's layout, `sessions/<project>/<id>/`, and the log in each."""

import errno
import os
from typing import NamedTuple

from afterword_daemon.log import paths
from afterword_daemon.platform import disk


class Stamp(NamedTuple):
    """A fingerprint that changes whenever the conversation may have.

    It needs no read of content.
    """

    size: int
    """Bytes, or a guess at them."""
    modified_ns: int
    file: str = ""
    """Whatever else tells this copy from its replacement, such as an inode."""


def subfolders(path: str) -> list[str]:
    """Return the paths of the folders in `path`, except those whose names are not text."""
    try:
        with os.scandir(path) as entries:
            return [
                entry.path for entry in entries if _is_folder(entry) and entry.name.isprintable()
            ]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a folder. A link may loop, or lead to a failing disk."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def has_exact_name(folder: str) -> bool:
    """Return whether a folder exists as spelled, even where `A` or `a.` would open `a`."""
    parent, name = os.path.split(folder)
    return os.path.isdir(folder) and name in os.listdir(parent)


def newest_log(folder: str) -> tuple[str, Stamp] | None:
    """Return the path and stamp of the newest log in a session's folder, or None."""
    try:
        newest = paths.newest_generation(names := os.listdir(folder))
        if newest is None:
            return None
        path = os.path.join(folder, newest[1])
        stamp = stamp_of(os.stat(path))
        return None if not stamp.size and paths.ERASED_NAME in names else (path, stamp)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno != errno.ELOOP:
            raise
        # Opening this name fails in the same way, and so reports the problem.
        return os.path.join(folder, paths.LOG_NAME), Stamp(0, 0)


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns, str(status.st_ino))


def sync_names(log: str) -> None:
    """Make the path from the root down to a log durable."""
    for _ in range(3):
        disk.sync_folder(log := os.path.dirname(log))
