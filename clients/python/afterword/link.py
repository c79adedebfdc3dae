"""Reaching a home's daemon, and starting one if there is none. Standard library only."""

import os
import socket
import sys
import time

from afterword.errors import DaemonUnavailable
from afterword_schemas.home import EXIT_HOME_IN_USE, socket_path

START_SECONDS = 20.0


def connect(home: str, *, start: bool = True, patience: float = START_SECONDS) -> socket.socket:
    """A blocking socket to the daemon of a canonical home. Raises `DaemonUnavailable`.

    A stopping daemon removes its socket first and releases its lock last, and several clients
    may be starting one at once, so this goes between connecting and spawning.
    """
    deadline = time.monotonic() + patience
    while True:
        if connected := _try_connect(socket_path(home), deadline):
            return connected
        if not start:
            raise DaemonUnavailable(f"No daemon is running on {home}.")
        if time.monotonic() >= deadline:
            raise DaemonUnavailable(
                f"A daemon owns {home} but did not answer within {patience:g} s. "
                "Its pid is in daemon.lock there."
            )
        if not _spawn(home, deadline):
            time.sleep(0.05)


def _try_connect(path: str, deadline: float) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        folder = os.stat(os.path.dirname(path))
        # Another user could have put that socket there. A starting daemon explains the refusal.
        if folder.st_uid != os.geteuid() or folder.st_mode & 0o022:
            raise ConnectionRefusedError
        connection.settimeout(max(deadline - time.monotonic(), 0.1))
        connection.connect(path)
    except OSError as error:
        connection.close()
        absent = (FileNotFoundError, NotADirectoryError, ConnectionError, BlockingIOError)
        if isinstance(error, (*absent, TimeoutError)):
            return None
        raise DaemonUnavailable(f"Cannot connect to {path}: {error.strerror}.") from None
    connection.settimeout(None)
    return connection


def _spawn(home: str, deadline: float) -> bool:
    """Whether a new daemon is listening. False if another one has the lock."""
    import subprocess

    # -P keeps a file in the caller's folder from standing in for one of our modules.
    command = [sys.executable, "-P", "-m", "afterword_cli", "serve", "--detach", "--home", home]
    try:
        starter = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            timeout=max(deadline - time.monotonic(), 0.1),
        )
    except subprocess.TimeoutExpired:
        return False
    if starter.returncode in (0, EXIT_HOME_IN_USE):
        return starter.returncode == 0
    reason = starter.stderr.decode(errors="replace").strip().removeprefix("afterword: ")
    raise DaemonUnavailable(reason or f"The daemon exited with code {starter.returncode}.")
