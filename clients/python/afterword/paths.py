"""Makes a user's paths absolute, since the daemon has another working directory."""

import os
import re

Path = str | os.PathLike[str]

# A session may have been written elsewhere, and its folder is then matched as it is spelled.
_OF_ANOTHER_SYSTEM = re.compile(r"/" if os.name == "nt" else r"[A-Za-z]:[\\/]|\\\\")


def real(path: Path) -> str:
    return os.path.realpath(os.path.expanduser(path))


def folder_filter(path: Path | None) -> str | None:
    """Return an absolute path that keeps the shell's symlinks. The daemon tries both spellings."""
    if path is None:
        return None
    if _OF_ANOTHER_SYSTEM.match(os.fspath(path)):
        return os.fspath(path)
    spelled = os.path.normpath(os.path.join(os.environ.get("PWD", ""), os.path.expanduser(path)))
    return spelled if os.path.isabs(spelled) and real(spelled) == real(path) else real(path)
