"""What a project's folder says about its lessons: how far they reach, and which it has in writing.

Only `.git` is looked for and only instruction files are read, so a folder that is gone, or is on
another machine, is simply a project by itself with nothing written.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from afterword_common import lesson_block
from afterword_common.projects import contains_home
from afterword_daemon.common import projects

_CODEX_FILES = ("AGENTS.override.md", "AGENTS.md")
# The default of its `project_doc_max_bytes`.
_CODEX_BYTES = 32 * 1024
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT = re.compile(rb"(?<!\S)@(?:\./)?AGENTS\.md\b")
_MAX_FILE_BYTES = 2**20


def covers(project: str, stems: list[str]) -> bool:
    """Tell whether the lessons of `project` apply in the folder that has these `spellings`.

    The user's home folder, and any above it, holds many projects and stands only for itself.
    """
    own = projects.path_spellings(project)
    if projects.is_local(project) and contains_home(project):
        return not set(own).isdisjoint(stems)
    return any(projects.is_under(stem or "/", own) for stem in stems)


root_of = projects.checkout_root


def written_lessons(folder: str, agent: str | None) -> set[str]:
    """The lessons that `agent` reads for itself when it works in `folder`."""
    places = _up_to_root(folder)
    documents: Iterable[bytes]
    match agent:
        case "codex":
            documents = _codex_reads(places)
        case "claude-code":
            documents = _claude_reads(places)
        case "pi":
            documents = (_first(place, *_CODEX_FILES, "CLAUDE.md") for place in places)
        case "gemini":
            documents = (_read(place / "GEMINI.md") for place in places)
        case _:
            documents = (_read(p / name) for p in places for name in lesson_block.FILE_NAMES)
    texts = (document.decode(errors="replace") for document in documents)
    return set().union(*map(lesson_block.lessons_in, texts))


def _codex_reads(places: list[Path]) -> Iterator[bytes]:
    """From the root down, until its budget is spent. A block that this cuts holds no lessons."""
    room = _CODEX_BYTES
    for place in reversed(places):
        yield (document := _first(place, *_CODEX_FILES)[:room])
        room -= len(document)


def _claude_reads(places: list[Path]) -> Iterator[bytes]:
    """`AGENTS.md` only where that is imported, or if no folder up from here has a file for it."""
    above = (places[0], *places[0].parents) if places else ()
    own = {place / name for place in above for name in _CLAUDE_FILES}
    own.discard(Path(os.path.expanduser("~"), ".claude/CLAUDE.md"))
    has_own = any(map(os.path.exists, own))
    for place in places:
        documents = {name: _read(place / name) for name in _CLAUDE_FILES}
        yield from documents.values()
        if not has_own or _IMPORT.search(documents["CLAUDE.md"]):
            yield _read(place / "AGENTS.md")


def _first(place: Path, *names: str) -> bytes:
    return next((_read(place / name) for name in names if os.path.isfile(place / name)), b"")


def _up_to_root(folder: str) -> list[Path]:
    if not projects.is_local(folder):
        return []
    start, root = Path(folder), Path(root_of(folder))
    return [place for place in (start, *start.parents) if place.is_relative_to(root)]


def _read(path: Path) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_bytes()
    return b""
