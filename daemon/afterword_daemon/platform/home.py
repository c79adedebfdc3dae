"""Owning a home: its permissions, its lock and its socket.

This module imports little, so that a daemon that loses the race for the lock exits quickly.
"""

import contextlib
import json
import os
import socket
import stat
from collections.abc import Iterator

from afterword_daemon.platform import system
from afterword_schemas.home import EXIT_HOME_IN_USE, LOCK_NAME, owner_pid, socket_path


class CannotStart(Exception):
    """The daemon refuses to run. The message says why, and what to do."""

    exit_code = 1


class HomeInUse(CannotStart):
    exit_code = EXIT_HOME_IN_USE


def check_private(folder: str) -> None:
    """Raises `CannotStart` if someone else could plant files in the folder."""
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode):
        raise CannotStart(f"{folder} is not a folder.")
    if status.st_uid != os.geteuid():
        raise CannotStart(f"{folder} belongs to another user. Choose a home of your own.")
    if status.st_mode & 0o022:
        raise CannotStart(f"Other users may write to {folder}. Run: chmod 700 {folder}")


@contextlib.contextmanager
def own(home: str) -> Iterator[None]:
    """Create the home if need be, and hold its lock. The lock file is never removed."""
    os.umask(0o077)
    with contextlib.suppress(FileExistsError):
        os.makedirs(home)
    check_private(home)
    path = os.path.join(home, LOCK_NAME)
    lock = system.try_lock(path)
    if lock is None:
        raise HomeInUse(
            f"Another daemon (pid {owner_pid(home) or 'not yet known'}) owns {home}. "
            "Share it with `afterword connect`, or end it with `afterword stop`."
        )
    try:
        owner = json.dumps({"pid": os.getpid(), "socket": socket_path(home)}).encode() + b"\n"
        # It only informs, so a full disk must not stop the daemon from serving reads.
        with contextlib.suppress(OSError):
            os.pwrite(lock, owner, 0)
            os.ftruncate(lock, len(owner))
        yield
    finally:
        os.close(lock)


def listen(home: str) -> socket.socket:
    """Bind the home's socket. The caller holds the lock, so any socket that is there is stale."""
    path = socket_path(home)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    check_private(os.path.dirname(path))
    remove_socket(home)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(1024)
    listener.setblocking(False)
    return listener


def remove_socket(home: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(socket_path(home))
