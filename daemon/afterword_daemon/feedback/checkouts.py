"""What a project's folder says about its lessons: how far they reach, and which it has in writing.

Only `.git` is looked for and only instruction files are read, so a folder that is gone, or is on
another machine, is simply a project by itself with nothing written.
"""

import contextlib
import os
from pathlib import Path

from afterword_daemon.common import projects
from afterword_schemas import lesson_block
from afterword_schemas.projects import project_of

# Which files an agent reads by itself. Any other is taken to read both.
_READS = {"codex": ("AGENTS.md",), "claude-code": ("CLAUDE.md",), "gemini": ("GEMINI.md",)}
_MAX_FILE_BYTES = 2**20


def root_of(folder: str) -> str:
    """The git checkout that `folder` is in, or else `folder`."""
    root = project_of(folder) if _is_here(folder) else None
    return folder if root is None or Path(root) == Path(folder) else root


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
            written |= lesson_block.lessons_in(document)
            # Claude Code's way to share one file with other agents.
            if name == "CLAUDE.md" and (not document or "@AGENTS.md" in document):
                written |= lesson_block.lessons_in(_read(place / "AGENTS.md"))
    return written


def _up_to_root(folder: str) -> list[Path]:
    if not _is_here(folder):
        return []
    start, root = Path(folder), Path(root_of(folder))
    return [place for place in (start, *start.parents) if place.is_relative_to(root)]


def _is_here(folder: str) -> bool:
    """False for a path of another system."""
    return Path(folder).is_absolute() and "\0" not in folder


def _read(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text("utf-8", "replace")
    return ""
