"""Where DSH puts a log: `sessions/<project>/<id>/<file>`. Plain functions with no I/O.

A home must work on any system. Where DSH's name for a session's folder would not survive on
Windows or macOS, ours has a fallback name instead.
"""

import hashlib
import re
from collections.abc import Iterable

LOG_NAME = "session.jsonl.zstd"
LOCK_NAME = "session.lock"
ERASED_NAME = "erased"
"""Beside an empty log, says that it was deleted while another program held it open."""
MAX_NAME_BYTES = 255

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")
# DSH never writes two of these in a row.
_FALLBACK = "~~"
_UNSAFE_IN_FALLBACK = re.compile(r"[^a-z0-9_-]")
_LOST_ON_WINDOWS = re.compile(r"(?:CON|PRN|AUX|NUL|COM\d|LPT\d)(?:\..*)?|.*\.", re.IGNORECASE)
_ESCAPES = re.compile(r"(?:~[0-9A-F]{4})+")
_GENERATION = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?")


def session_folder(session_id: str) -> str:
    return "~002E" * len(session_id) if session_id in (".", "..") else _escape(session_id)


def fallback_folder(session_id: str) -> str:
    """Return a folder name that is no device, has no final dot, and is unique ignoring case."""
    name = _FALLBACK + _escape(session_id, _UNSAFE_IN_FALLBACK)
    if len(name) <= MAX_NAME_BYTES:
        return name
    return f"{_FALLBACK}~{hashlib.sha256(name.encode()).hexdigest()}"


def folder_names(session_id: str) -> list[str]:
    """Return the folder names under which a session may be stored."""
    names = [session_folder(session_id), fallback_folder(session_id)]
    return [name for name in names if len(name) <= MAX_NAME_BYTES]


def is_portable(name: str) -> bool:
    """Return whether every system can create a folder with exactly this name."""
    return len(name) <= MAX_NAME_BYTES and not _LOST_ON_WINDOWS.fullmatch(name)


def session_id_of(folder: str) -> str | None:
    """Return the id that has this among its `folder_names`, or None if it cannot be decoded."""
    session_id = _ESCAPES.sub(
        lambda run: bytes.fromhex(run[0].replace("~", "")).decode("utf-16-be", "replace"),
        folder.removeprefix(_FALLBACK),
    )
    return session_id if folder in folder_names(session_id) else None


def project_folder(cwd: str | None) -> str:
    """Return DSH's folder name for a `cwd`. It is lossy, so only a header has the real `cwd`."""
    if cwd is None:
        return "_no-cwd"
    slug = _escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{slug[:251]}--"


def newest_generation(names: Iterable[str]) -> tuple[int, str] | None:
    """Return the format version and name of the newest log among a session folder's files."""
    matches = filter(None, map(_GENERATION.fullmatch, names))
    return max(((int(match[1] or 0), match[0]) for match in matches), default=None)


def _escape(text: str, unsafe: re.Pattern[str] = _UNSAFE) -> str:
    return unsafe.sub(
        lambda char: "~" + char[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper(), text
    )
