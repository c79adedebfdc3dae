"""Reads instruction files such as `AGENTS.md`, and finds the lessons that an agent gets from them.

A lesson counts as read only when that is certain, because a missing lesson costs more than a
repeated one.
"""

import contextlib
import os
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from afterword_common import lesson_block
from afterword_daemon.common import projects

_CODEX_FILES = ("AGENTS.override.md", "AGENTS.md")
# The default of its `project_doc_max_bytes`.
_CODEX_BYTES = 32 * 1024
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_MAX_FILE_BYTES = 2**20


def written_lessons(folder: str, agent: str | None) -> set[str]:
    """Return the lessons that `agent` reads for itself when it works in `folder`."""
    if not projects.is_local(folder):
        return set()
    start, root = Path(folder), Path(projects.checkout_root(folder))
    places = [place for place in (start, *start.parents) if place.is_relative_to(root)]
    documents: Iterable[bytes]
    match agent:
        case "codex":
            documents = _codex_reads(places, _codex_budget(folder))
        case "claude-code":
            documents = _claude_reads(places)
        case "pi":
            documents = (_first(place, *_CODEX_FILES, "CLAUDE.md") for place in places)
        case "gemini":
            documents = (_first(place, "GEMINI.md") for place in places)
        case _:
            documents = ()
    texts = (document.decode(errors="replace") for document in documents)
    return set().union(*map(lesson_block.lessons_in, texts))


def read(path: Path) -> bytes | None:
    """Return a file's content, or None if it is missing, unreadable or too large."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_bytes()
    return None


def _codex_budget(folder: str) -> int:
    """Return how many bytes of instructions Codex reads here: none in an untrusted project."""
    home = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    stems = projects.spellings(folder)
    try:
        config = tomllib.loads(_first(Path(home), "config.toml").decode("utf-8-sig"))
        for path, settings in config.get("projects", {}).items():
            is_untrusted = settings.get("trust_level") == "untrusted"
            if is_untrusted and any(projects.is_under(s, [projects.key(path)]) for s in stems):
                return 0
        return min(max(0, int(config.get("project_doc_max_bytes", _CODEX_BYTES))), _CODEX_BYTES)
    except (ValueError, TypeError, AttributeError):
        return 0


def _codex_reads(places: list[Path], budget: int) -> Iterator[bytes]:
    """Yield files from the root down, until the budget is spent. A cut block has no lessons."""
    for place in reversed(places):
        yield (document := _first(place, *_CODEX_FILES)[:budget])
        budget -= len(document)


def _claude_reads(places: list[Path]) -> Iterator[bytes]:
    """Yield its own files, and `AGENTS.md` if that is imported or there are no such files."""
    above = (places[0], *places[0].parents) if places else ()
    own = {place / name for place in above for name in _CLAUDE_FILES}
    own.discard(Path(os.path.expanduser("~"), ".claude/CLAUDE.md"))
    has_own = any(map(os.path.exists, own))
    for place in places:
        documents = {name: _first(place, name) for name in _CLAUDE_FILES}
        yield from documents.values()
        text = documents["CLAUDE.md"].decode(errors="replace")
        if not has_own or lesson_block.imports_agents_file(text):
            yield _first(place, "AGENTS.md")


def _first(place: Path, *names: str) -> bytes:
    """Read the first of these files that exists."""
    existing = (place / name for name in names if os.path.isfile(place / name))
    return next(map(read, existing), None) or b""
