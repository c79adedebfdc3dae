"""Connects to a home's daemon, starting one if there is none and replacing an older one.

The prompt hook imports this, so whatever only a start or an upgrade needs is imported late.
"""

import os
import sys
import time

from afterword.errors import DaemonUnavailable
from afterword.platform import Link, spawn_options, try_connect
from afterword_common.home import EXIT_HOME_IN_USE, LOCK_NAME, is_owned, owner_pid, socket_path
from afterword_schemas import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import CompletedProcess

__all__ = ["START_SECONDS", "Link", "connect", "daemon_answers"]

# A first start compiles every module, and on Windows a virus scanner reads each as well.
START_SECONDS = 60.0 if sys.platform == "win32" else 20.0
_ANSWER_SECONDS = 5.0
_PAUSE_SECONDS = 0.02
# The clients of another, older installation may be quicker to start theirs again.
_MAX_REPLACEMENTS = 3


def connect(home: str, *, start: bool = True, timeout: float = START_SECONDS) -> Link:
    """Connect to the daemon of a canonical home. Raises `DaemonUnavailable`.

    A home may be locked while nothing listens: its daemon is starting, stopping, or about to
    restore a removed socket. This waits for that to end, even without `start`.
    """
    deadline = time.monotonic() + timeout
    replacements = _MAX_REPLACEMENTS if start else 0
    while (left := deadline - time.monotonic()) > 0:
        if link := try_connect(socket_path(home), left):
            if not replacements or not _may_be_of_another_version(home):
                return link
            from afterword.upgrading import stop_if_older

            if not stop_if_older(link, deadline):
                return link
            replacements -= 1
        elif is_owned(home):
            time.sleep(_PAUSE_SECONDS)
        elif start:
            _spawn(home, left)
        else:
            raise DaemonUnavailable(f"No daemon is running on {home}.")
    if not is_owned(home):
        raise DaemonUnavailable(f"No daemon started on {home} within {timeout:g} s.")
    raise DaemonUnavailable(
        f"A daemon (pid {owner_pid(home)}) owns {home} but did not answer within {timeout:g} s. "
        "If it is suspended, resume it or end it."
    )


def daemon_answers(home: str) -> bool:
    """Return whether a daemon replies. A suspended or just killed one still accepts connections."""
    try:
        with connect(home, start=False, timeout=_ANSWER_SECONDS) as probe:
            probe.send(b'{"jsonrpc":"2.0","id":0,"method":"daemon.info"}\n', _ANSWER_SECONDS)
            return bool(probe.receive(_ANSWER_SECONDS))
    except (OSError, DaemonUnavailable):
        return False


def _may_be_of_another_version(home: str) -> bool:
    """Check the version in the lock file, which saves nearly every connection a request."""
    try:
        with open(os.path.join(home, LOCK_NAME), "rb") as lock:
            return f'"version": "{__version__}"'.encode() not in lock.read()
    except OSError:
        return False


def _spawn(home: str, timeout: float) -> None:
    """Start a daemon. Several clients may do so at once, and only one daemon gets the lock."""
    import subprocess

    try:
        starter = _run_starter(home, timeout)
    except subprocess.TimeoutExpired:
        return
    if starter.returncode not in (0, EXIT_HOME_IN_USE):
        reason = starter.stderr.decode(errors="replace").strip().removeprefix("afterword: ")
        raise DaemonUnavailable(reason or f"The daemon exited with code {starter.returncode}.")


def _run_starter(home: str, timeout: float) -> "CompletedProcess[bytes]":
    import subprocess

    # -P keeps a file in the caller's folder from standing in for one of our modules.
    command = [sys.executable, "-P", "-m", "afterword_cli", "serve", "--detach", "--home", home]
    return subprocess.run(  # type: ignore[call-overload,no-any-return]
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        timeout=timeout,
        **spawn_options(),
    )
