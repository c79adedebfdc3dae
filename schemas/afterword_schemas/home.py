"""Where a home and its socket are. The daemon and every client derive the same answer."""

import os

# `sun_path` holds 104 bytes on macOS and 108 on Linux, the final NUL included.
_MAX_SOCKET_BYTES = 103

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
