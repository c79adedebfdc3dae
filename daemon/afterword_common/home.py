"""Where a home, its socket and its owner are. The daemon and its clients agree on this.

Every prompt's hook loads this module, so it delays the imports that only some callers need.
"""

import os
import sys

from afterword_common.locks import is_locked

# `sun_path` holds 104 bytes on macOS and 108 on Linux, the final NUL included.
_MAX_SOCKET_BYTES = 103

DEFAULT_HOME = "~/.afterword"
LOCK_NAME = "daemon.lock"
SOCKET_NAME = "daemon.sock"
PIPE_NOTE_NAME = "daemon.pipe"
"""On Windows, a file that holds the pipe's name. It cannot be written to while a daemon listens."""
EXIT_HOME_IN_USE = 3
"""The exit code of `afterword serve` when another daemon owns the home."""


def resolve_home(given: "str | os.PathLike[str] | None" = None) -> str:
    """Return the given folder, else `$AFTERWORD_HOME`, else `~/.afterword`, as a canonical path."""
    chosen = given or os.environ.get("AFTERWORD_HOME") or DEFAULT_HOME
    return os.path.realpath(os.path.expanduser(chosen))


def socket_path(home: str) -> str:
    """Return the socket of a canonical home, or on Windows its named pipe.

    It is computed rather than read from `daemon.lock`, because a copied home carries a lock
    file that names the original's socket. `$TMPDIR` is ignored: it differs between processes.
    """
    if sys.platform == "win32":
        return rf"\\.\pipe\afterword-{_digest(os.path.normcase(home))}"
    inside = os.path.join(home, SOCKET_NAME)
    if len(os.fsencode(inside)) <= _MAX_SOCKET_BYTES:
        return inside
    return f"/tmp/afterword-{os.geteuid()}/{_digest(home)}.sock"


def address_file(home: str) -> str:
    """Return the file that exists while a daemon listens. Only a killed one leaves it behind."""
    return os.path.join(home, PIPE_NOTE_NAME) if sys.platform == "win32" else socket_path(home)


def is_owned(home: str) -> bool:
    """Return whether a daemon holds the home's lock, though it may be starting or stopping."""
    return is_locked(os.path.join(home, LOCK_NAME))


def owner_pid(home: str) -> int | None:
    """Return the pid of the daemon that took the lock last."""
    import json

    try:
        with open(os.path.join(home, LOCK_NAME), "rb") as file:
            return int(json.load(file)["pid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _digest(home: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(home)).hexdigest()[:32]
