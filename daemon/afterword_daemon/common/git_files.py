"""Reads which repository a checkout belongs to, from git's own files. No program is run."""

import contextlib
import os
import re
from urllib.parse import unquote

from afterword_schemas.text import well_formed

_MAX_FILE_BYTES = 2**20
# A clone of a local clone is followed this many times, which also ends a cycle.
_MAX_LOCAL_CLONES = 4
_SECTION = re.compile(r"\s*\[([^\]]*)\](.*)")
_ORIGIN_SECTION = re.compile(r'(?i:remote)(?:\s+"origin"|\.origin)')
_URL_SETTING = re.compile(r'\s*url\s*=((?:"[^"]*"|[^#;"])*)', re.IGNORECASE)
_URL = re.compile(r"[\w+.-]+://(?:[^/]*@)?(?P<host>[^/]+?)(?::\d*)?/(?P<path>.*)")
# `git@host:path`. A single letter before the colon is a Windows drive.
_SCP_ADDRESS = re.compile(r"(?:[^/]*@)?(?P<host>[^/\\:]{2,}):(?P<path>.*)")


def read_repository(root: str) -> tuple[str, str | None]:
    """Return the git directory that all worktrees of a checkout share, and its origin.

    The origin is `host/path` in lower case, without scheme, credentials, port or `.git`. A clone
    of a local repository has that repository's origin, or else its git directory as the origin.
    """
    git_dir = source = _common_dir(os.path.join(root, ".git"))
    for _ in range(_MAX_LOCAL_CLONES):
        url = _origin_url(_read(os.path.join(source, "config")))
        if not url:
            break
        if url.startswith("file://"):
            url = re.sub(r"\A/(?=.:)", "", unquote(url.removeprefix("file://")))
        elif remote := _URL.match(url) or _SCP_ADDRESS.match(url):
            path = remote["path"].lower().strip("/").removesuffix(".git")
            return git_dir, f"{remote['host'].lower()}/{path}"
        local = _resolve(os.path.dirname(source), url)
        dot_git = os.path.join(local, ".git")
        source = _common_dir(dot_git) if os.path.exists(dot_git) else local
    return git_dir, None if source == git_dir else source


def read_branch(root: str) -> str:
    """Return what a checkout's `HEAD` names: a branch, a commit, or "" outside git."""
    return _read(os.path.join(_git_dir(os.path.join(root, ".git")), "HEAD")).strip()[:1000]


def read_worktrees(git_dir: str) -> list[str]:
    """Return the roots of a git directory's linked worktrees. A deleted one stays until pruned."""
    folder = os.path.join(git_dir, "worktrees")
    try:
        entries = [os.path.join(folder, name) for name in os.listdir(folder)]
    except (OSError, ValueError):
        return []
    pointers = ((entry, _read(os.path.join(entry, "gitdir")).strip()) for entry in entries)
    return [os.path.dirname(_resolve(entry, path)) for entry, path in pointers if path]


def _git_dir(dot_git: str) -> str:
    """Follow the `.git` file of a worktree or submodule."""
    pointer = _read(dot_git).strip()
    if not pointer.startswith("gitdir:"):
        return dot_git
    return _resolve(os.path.dirname(dot_git), pointer.removeprefix("gitdir:").strip())


def _common_dir(dot_git: str) -> str:
    git_dir = _git_dir(dot_git)
    return _resolve(git_dir, _read(os.path.join(git_dir, "commondir")).strip())


def _origin_url(config: str) -> str | None:
    in_origin = False
    for line in config.splitlines():
        section = _SECTION.match(line)
        if section:
            in_origin = bool(_ORIGIN_SECTION.fullmatch(section[1]))
        if in_origin and (setting := _URL_SETTING.match(section[2] if section else line)):
            return setting[1].strip().replace('"', "").replace("\\\\", "\\")
    return None


def _resolve(folder: str, path: str) -> str:
    return well_formed(os.path.realpath(os.path.join(folder, path.replace("\0", ""))))


def _read(path: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_MAX_FILE_BYTES).decode("utf-8-sig", "replace")
    return ""
