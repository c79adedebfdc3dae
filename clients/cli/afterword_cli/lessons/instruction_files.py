"""Lessons in a project's instruction files. No byte outside the marked block changes."""

from collections.abc import Sequence
from pathlib import Path

from afterword_cli.terminal.exits import Failure
from afterword_common import lesson_block
from afterword_common.files import replace_file


def targets(project: Path) -> list[Path]:
    """Each file that is there, since each agent reads its own; with none, a new `AGENTS.md`."""
    agents, claude = (project / name for name in lesson_block.FILE_NAMES)
    if not claude.exists():
        return [agents]
    if not agents.exists():
        return [claude]
    text = _read(claude)
    shared = claude.samefile(agents) or ("@AGENTS.md" in text and lesson_block.BEGIN not in text)
    return [agents] if shared else [agents, claude]


def write(paths: Sequence[Path], lessons: Sequence[str]) -> list[Path]:
    """Returns those that changed. If one cannot take the block, none is touched."""
    changed: dict[Path, str] = {}
    for path in paths:
        document = _read(path)
        if "\0" in document:
            raise Failure(f"{path} is not UTF-8 text, so it was left alone. Save it as UTF-8.")
        try:
            updated = lesson_block.with_lessons(document, lessons)
        except ValueError as error:
            raise Failure(f"{path} was left alone: {error}. Put the markers right.") from None
        if updated != document:
            changed[path] = updated
    for path, updated in changed.items():
        # A file that is shared through git gets the usual mode, not a private one.
        replace_file(path, updated.encode("utf-8", "surrogateescape"), private=False)
    return list(changed)


def holding(project: Path, lesson: str) -> list[Path]:
    """The files whose block has this wording."""
    paths = (project / name for name in lesson_block.FILE_NAMES)
    return [path for path in paths if lesson in lesson_block.lessons_in(_read(path))]


def _read(path: Path) -> str:
    """Line ends, and bytes that are not UTF-8, survive being written back."""
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""
