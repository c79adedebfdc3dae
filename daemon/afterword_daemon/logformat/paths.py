"""Where DSH puts a log: `sessions/<project>/<id>/<file>`. Plain functions with no I/O."""

import re
from collections.abc import Iterable

LOG_NAME = "session.jsonl.zstd"
LOCK_NAME = "session.lock"
MAX_NAME_BYTES = 255

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")
_ESCAPES = re.compile(r"(?:~[0-9A-F]{4})+")
_GENERATION = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?")


def session_folder(session_id: str) -> str:
    return "~002E" * len(session_id) if session_id in (".", "..") else _escape(session_id)


def session_id_of(folder: str) -> str | None:
    """The id that `session_folder` turns into this name, if there is one."""
    session_id = _ESCAPES.sub(
        lambda run: bytes.fromhex(run[0].replace("~", "")).decode("utf-16-be", "replace"), folder
    )
    return session_id if session_folder(session_id) == folder else None


def project_folder(cwd: str | None) -> str:
    """Lossy: different folders can share one name, so only a header tells its `cwd`."""
    if cwd is None:
        return "_no-cwd"
    slug = _escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{slug[:251]}--"


def newest_generation(names: Iterable[str]) -> tuple[int, str] | None:
    """The format version and name of the log that counts among a session folder's files."""
    matches = filter(None, map(_GENERATION.fullmatch, names))
    return max(((int(match[1] or 0), match[0]) for match in matches), default=None)


def _escape(text: str) -> str:
    return _UNSAFE.sub(
        lambda char: "~" + char[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper(), text
    )
