"""What a project's folder says about its lessons: how far they reach, and which it has in writing.

Only `.git` is looked for and only instruction files are read, so a folder that is gone, or is on
another machine, is simply a project by itself with nothing written.
"""

import contextlib
import os
from pathlib import Path

from afterword_daemon.common import projects
from afterword_schemas import lesson_block

# Which files an agent reads by itself. Any other is taken to read both.
_READS = {"codex": ("AGENTS.md",), "claude-code": ("CLAUDE.md",), "gemini": ("GEMINI.md",)}
_MAX_FILE_BYTES = 2**20


def root_of(folder: str) -> str:
    """The git checkout that `folder` is in, or else `folder`."""
    upward = _up_to_root(folder)
    return str(upward[-1]) if len(upward) > 1 else folder


def covers(project: str, stems: list[str]) -> bool:
    """Whether a folder with these `spellings` belongs to `project`.

    The user's home folder, and any above it, holds many projects and stands only for itself.
    """
    own = projects.spellings(project)
    if not any(projects.is_under(stem or "/", own) for stem in stems):
        return False
    return not projects.is_under(os.path.expanduser("~"), own) or not set(own).isdisjoint(stems)


def written_lessons(folder: str, agent: str | None) -> set[str]:
    """The lessons that `agent` reads for itself when it works in `folder`."""
    written: set[str] = set()
    for place in _up_to_root(folder):
        for name in _READS.get(agent or "", lesson_block.FILE_NAMES):
            document = _read(place / name)
            written |= _lessons_in(document)
            # Claude Code's way to share one file with other agents.
            if name == "CLAUDE.md" and (not document or "@AGENTS.md" in document):
                written |= _lessons_in(_read(place / "AGENTS.md"))
    return written


def _up_to_root(folder: str) -> list[Path]:
    """A checkout of the user's whole home folder, as for dotfiles, is no project."""
    start, user_home = Path(folder), Path(os.path.expanduser("~"))
    if not start.is_absolute():
        return []
    upward: list[Path] = []
    for place in (start, *start.parents):
        if place == user_home:
            break
        upward.append(place)
        if os.path.exists(place / ".git"):
            return upward
    return [start]


def _read(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text("utf-8", "replace")
    return ""


def _lessons_in(document: str) -> set[str]:
    with contextlib.suppress(ValueError):
        return lesson_block.lessons_in(document)
    return set()
