"""A home's permissions and its lock, which one process at a time holds.

This module imports little, so that a daemon that loses the race for the lock exits quickly.
"""

import contextlib
import json
import os
import stat
import time
from collections.abc import Iterator

from afterword_common.home import EXIT_HOME_IN_USE, LOCK_NAME, address_file, owner_pid, socket_path
from afterword_daemon.platform import system
from afterword_schemas import __version__

# A client that asks whether the lock is taken holds it for an instant.
_LOCK_TRIES = 5
_LOCK_PAUSE_SECONDS = 0.01


class CannotStart(Exception):
    """The daemon refuses to run. The message says why, and what to do."""

    exit_code = 1


class HomeInUse(CannotStart):
    exit_code = EXIT_HOME_IN_USE


def check_private(folder: str) -> None:
    """Raise `CannotStart` if another user could create files in the folder."""
    if not stat.S_ISDIR(os.lstat(folder).st_mode):
        raise CannotStart(f"{folder} is not a folder.")
    if exposure := system.permission_problem(folder):
        raise CannotStart(exposure)


class Ownership:
    """The lock on a home. Its file says who holds it, and we never remove that file."""

    def __init__(self, home: str) -> None:
        self.home = home
        self._path = os.path.join(home, LOCK_NAME)
        self._folder = system.identity(home)
        self._lock = self._take()

    def is_in_place(self) -> bool:
        """Return whether the home's path still leads to the folder that was locked."""
        return system.identity(self.home) == self._folder

    def renew(self) -> None:
        """Lock the home again if the lock's file was removed. Raises `HomeInUse` if too late."""
        if system.identity(self._path) != system.identity(self._lock):
            lost, self._lock = self._lock, self._take()
            os.close(lost)

    def release(self) -> None:
        os.close(self._lock)

    def _take(self) -> int:
        for _ in range(_LOCK_TRIES):
            if (lock := system.try_lock(self._path)) is not None:
                self._sign(lock)
                return lock
            time.sleep(_LOCK_PAUSE_SECONDS)
        raise HomeInUse(
            f"Another daemon (pid {owner_pid(self.home) or 'not yet known'}) owns {self.home}. "
            "Share it with `afterword connect`, or end it with `afterword stop`."
        )

    def _sign(self, lock: int) -> None:
        owner = {"pid": os.getpid(), "socket": socket_path(self.home), "version": __version__}
        line = json.dumps(owner).encode() + b"\n"
        # The content is only informational, so a full disk must not stop the daemon from serving
        # reads.
        with contextlib.suppress(OSError):
            system.write_at(lock, line, 0)
            os.ftruncate(lock, len(line))


@contextlib.contextmanager
def own(home: str) -> Iterator[Ownership]:
    """Create the home if need be, and hold its lock."""
    system.make_private_folder(home)
    check_private(home)
    ownership = Ownership(home)
    try:
        yield ownership
    finally:
        ownership.release()


def remove_socket(home: str) -> None:
    """Clear what a killed daemon left at its address. The caller holds the lock."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(address_file(home))
