"""The marked block of lessons in a project's `AGENTS.md` or `CLAUDE.md`. No I/O.

The file itself says which lessons it holds, since git may add or drop the block at any time. A
marker is a whole line and a lesson is one line behind a dash, so no lesson can pass for a marker.
"""

import re
from collections.abc import Sequence

FILE_NAMES = ("AGENTS.md", "CLAUDE.md")
BEGIN, END = "<!-- afterword:lessons:begin -->", "<!-- afterword:lessons:end -->"

_HEADING = (
    "<!-- `afterword lesson write` replaces what is between these markers. -->",
    "## Lessons",
)
_MARKER = re.compile(rf"^\ufeff?[ \t]*({BEGIN}|{END})[ \t]*(?=\r?$)", re.MULTILINE)


def lessons_in(document: str) -> set[str]:
    """None, unless the markers are one pair."""
    try:
        start, stop = _span(document) or (0, 0)
    except ValueError:
        return set()
    lines = (line.strip() for line in document[start:stop].split("\n"))
    return {line[2:].strip() for line in lines if line.startswith(("- ", "* "))}


def with_lessons(document: str, lessons: Sequence[str]) -> str:
    """`document` with just these in its block, and no block for none. Raises `ValueError`."""
    newline = "\r\n" if "\r\n" in document else "\n"
    lines = (BEGIN, *_HEADING, "", *(f"- {lesson}" for lesson in lessons), END)
    block = newline.join(lines)
    span = _span(document)
    if span is None:
        gap = newline * (0 if not document else 1 if document.endswith("\n") else 2)
        return document + gap + block + newline if lessons else document
    before, after = document[: span[0]], document[span[1] :]
    if lessons:
        return before + block + after
    if before.endswith(newline * 2):
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline)


def _span(document: str) -> tuple[int, int] | None:
    markers = list(_MARKER.finditer(document))
    if not markers:
        return None
    if [marker[1] for marker in markers] != [BEGIN, END]:
        raise ValueError(f"it must have one line {BEGIN}, and after it one line {END}")
    return markers[0].start(1), markers[1].end()
