"""Where a home, its socket and its owner are. The daemon and its clients agree on this."""

import json
import os

# `sun_path` holds 104 bytes on macOS and 108 on Linux, the final NUL included.
_MAX_SOCKET_BYTES = 103

LOCK_NAME = "daemon.lock"
EXIT_HOME_IN_USE = 3
"""The exit code of `afterword serve` when another daemon owns the home."""


def resolve_home(given: "str | os.PathLike[str] | None" = None) -> str:
    """The given folder, else `$AFTERWORD_HOME`, else `~/.afterword`, as a canonical path."""
    chosen = given or os.environ.get("AFTERWORD_HOME") or "~/.afterword"
    return os.path.realpath(os.path.expanduser(chosen))


def socket_path(home: str) -> str:
    """The socket of a canonical home.

    It is computed rather than read from `daemon.lock`, because a copied home carries a lock
    file that names the original's socket. `$TMPDIR` is ignored: it differs between processes.
    """
    inside = os.path.join(home, "daemon.sock")
    if len(os.fsencode(inside)) <= _MAX_SOCKET_BYTES:
        return inside
    import hashlib

    digest = hashlib.sha256(os.fsencode(home)).hexdigest()[:32]
    return f"/tmp/afterword-{os.geteuid()}/{digest}.sock"


def owner_pid(home: str) -> int | None:
    """The pid of the daemon that took the lock last."""
    try:
        with open(os.path.join(home, LOCK_NAME), "rb") as file:
            return int(json.load(file)["pid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
