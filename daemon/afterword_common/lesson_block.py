"""The marked block of lessons in an instruction file such as `AGENTS.md`. No I/O.

    - No panics
      - adds: `panic[(]`
      - path: `*.go`
      <!-- id: c41f09be -->

A marker is a whole line, and a lesson is one line behind a dash, so no lesson can pass for a
marker. The id lets a teammate tell a reworded lesson from a new one. Release 0.2.0 wrote only the
first line. Any other line that a person put in the block is kept.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

FILE_NAMES = ("AGENTS.md", "CLAUDE.md")
BEGIN, END = "<!-- afterword:lessons:begin -->", "<!-- afterword:lessons:end -->"

_HEADING = (
    "<!-- `afterword lesson write` adds to this list. `afterword lesson suggest` reads it. -->",
    "## Lessons",
)
_OLD_HEADING = "<!-- `afterword lesson write` replaces what is between these markers. -->"
_MARKER = re.compile(rf"^\ufeff?[ \t]*({BEGIN}|{END})[ \t]*(?=\r?$)", re.MULTILINE)
_ITEM = re.compile(r"[-*+]\s+(\S.*)")
_FIELD = re.compile(r"[-*+]\s+(command|adds|removes|edits|finish-with|path|mode):\s*(\S.*)")
_ID = re.compile(r"<!--\s*id:\s*(\w{1,40})\s*-->")
# Claude Code and Gemini CLI replace `@path` by that file's content, and a comment hides text.
_ACTIVE = re.compile(r"(?<!\\)(\\*)((?<![A-Za-z0-9])@|<!--)")
_ESCAPED = re.compile(r"(?<!\\)((?:\\\\)*)\\(@|<!--)")
_UNFIT_FOR_CODE = re.compile(r"\A\s|\s\Z|\s@|`|<!--")
_IMPORT = re.compile(r"(?<![^\s\ufeff])@(?:\./)?AGENTS\.md(?!\S)")
# Code and comments, in which Claude Code follows no import. One that is not closed runs to the end.
_NOT_PROSE = re.compile(
    r"(`++|~{3,}+).*?(?:\1|\Z)|<!--.*?(?:-->|\Z)|^(?: {4}|\t)[^\n]*", re.DOTALL | re.MULTILINE
)


@dataclass
class Entry:
    """One lesson. `check` has the fields of `Check` that are set, under their protocol names."""

    text: str
    check: dict[str, Any] = field(default_factory=dict)
    id: str | None = None
    other_lines: list[str] = field(default_factory=list)
    """What a person wrote under it."""
    source: list[str] = field(default_factory=list)
    """Its lines in the file that it was read from. If set, they are written back unchanged."""


def parse(document: str) -> list[Entry | str]:
    """Return the block's lessons and other lines, in order. Raises `ValueError`."""
    start, stop = _span(document) or (0, 0)
    parts: list[Entry | str] = []
    entry, entry_indent = None, 0
    for line in re.split(r"\r?\n", document[start:stop])[1:-1]:
        content, indent = line.strip(), len(line) - len(line.lstrip())
        if line.startswith("<<<<<<< "):
            raise ValueError("its block of lessons has a merge conflict")
        if entry and (not content or indent > entry_indent):
            _add_line(entry, line)
        elif item := _ITEM.match(content):
            entry, entry_indent = Entry(_unescape(item[1]), source=[line]), indent
            parts.append(entry)
        elif content not in (*_HEADING, _OLD_HEADING) and (content or parts):
            entry = None
            parts.append(line)
    return parts


def lessons_in(document: str) -> set[str]:
    """Return the texts of the block's lessons. A damaged block has none."""
    with contextlib.suppress(ValueError):
        return {part.text for part in parse(document) if isinstance(part, Entry)}
    return set()


def imports_agents_file(document: str) -> bool:
    """Return whether a `CLAUDE.md` is sure to import `AGENTS.md`."""
    return bool(_IMPORT.search(_NOT_PROSE.sub("x", document)))


def render(parts: Sequence[Entry | str]) -> str:
    """Return a block with its markers, or "" if it would be empty."""
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else _lines(part))]
    return "\n".join((BEGIN, *_HEADING, "", *lines, END)) if any(lines) else ""


def with_block(document: str, block: str) -> str:
    """Return `document` with its block added, replaced or removed. Raises `ValueError`."""
    newline = "\r\n" if "\r\n" in document else "\n"
    block, span = block.replace("\n", newline), _span(document)
    if span is None:
        gap = newline * (0 if not document else 1 if document.endswith("\n") else 2)
        return document + gap + block + newline if block else document
    before, after = document[: span[0]], document[span[1] :]
    if block:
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


def _add_line(entry: Entry, line: str) -> None:
    """Read a line that stands under a lesson's first line."""
    content = line.strip()
    entry.source.append(line)
    if found := _ID.fullmatch(content):
        entry.id = found[1]
    elif found := _FIELD.match(content):
        name, value = found[1].replace("-with", "With"), _read_value(found[2])
        if name == "mode":
            entry.check[name] = value
        elif name == "edits":
            entry.check[name] = value.lower() not in ("no", "false")
        else:
            entry.check.setdefault(name, []).append(value)
    elif content and not (entry.check or entry.id or entry.other_lines or _ITEM.match(content)):
        # A formatter has wrapped the text.
        entry.text += " " + _unescape(content)
    elif content:
        entry.other_lines.append(line)


def _lines(entry: Entry) -> Iterator[str]:
    if entry.source:
        yield from entry.source
        return
    yield f"- {_escape(entry.text)}"
    for name, value in entry.check.items():
        if isinstance(value, list):
            label = name.replace("With", "-with")
            yield from (f"  - {label}: {_write_value(each)}" for each in value)
        else:
            yield f"  - {name}: {'any' if value is True else value}"
    if entry.id:
        yield f"  <!-- id: {entry.id} -->"
    yield from entry.other_lines


def _escape(text: str) -> str:
    """Put a backslash before each `@` and `<!--`, except for an `@` that opens a code span."""
    has_plain_spans = "``" not in text and "\\" not in text and "<" not in text

    def escape(found: re.Match[str]) -> str:
        before = text[: found.start()]
        if has_plain_spans and before.endswith("`") and before.count("`") % 2:
            return found[0]
        return f"{found[1] * 2}\\{found[2]}"

    return _ACTIVE.sub(escape, text)


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: found[1][::2] + found[2], text)


def _write_value(value: str) -> str:
    """Write a pattern as a code span, or as a JSON string if a code span could not hold it."""
    if value and value.isprintable() and not _UNFIT_FOR_CODE.search(value):
        return f"`{value}`"
    return re.sub("[@`<]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value))


def _read_value(written: str) -> str:
    if len(written) > 2 and written[0] == written[-1] == "`":
        return written[1:-1]
    if written.startswith('"'):
        with contextlib.suppress(ValueError):
            return str(json.loads(written))
    return written
