"""What `afterword learn` reads: a project's prompts, thumbs-down notes, instructions and lessons.

Every text is masked and shortened here, so a request and the check of its quotes see the same.
Remarks are never included.
"""

import hashlib
import itertools
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from afterword_common import lesson_block
from afterword_common.masking import Masker
from afterword_common.prompts import parse_rating
from afterword_daemon.common import projects
from afterword_daemon.index import fulltext
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.lessons import complaints, revisions, similarity
from afterword_schemas.checks import has_check

REQUEST_OPENING = "Afterword asks you to find lasting rules"

_MAX_FILE_CHARS = 30_000
# A long message keeps its start and its end, where people put their own words around a paste.
_HEAD_CHARS, _TAIL_CHARS = 1600, 800
_MIN_PASTED_LINES, _KEPT_LINE_CHARS = 4, 160
# Hosts and tools write these in the user's name. `/feedback` is a remark.
_NOT_TYPED = re.compile(
    rf"\s*(?:{REQUEST_OPENING}|Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:"
    r"|This session is being continued from|Operation stopped by hook:|Stop hook feedback:"
    r"|Base directory for this skill:"
    r"|\[Request interrupted by user|/feedback\b|!? ?afterword remark\b"
    r"|<(?P<tag>[a-z]+[-_][a-z_-]+)[ >](?s:.*)</(?P=tag)>\s*\Z)"
)
_PROSE = re.compile(r"[^\W\d_]|[ ,'’`?!，。]")
_SENTENCE_OR_LIST_ITEM = re.compile(r"\A(?:[-*]|\d+[.)]) \S|(?: [a-z'’]+){5}")
_BLOCK = re.compile(rf"(?s){lesson_block.BEGIN}.*?{lesson_block.END}")


class Item(NamedTuple):
    """One text. `source` is the agent of a prompt, or the name of a file."""

    kind: Literal["prompt", "note", "file", "lesson"]
    text: str
    source: str
    session_id: str = ""
    seq: int | None = None
    time: int = 0
    project: str = ""

    @property
    def id(self) -> str:
        """Hash the item. A fork's copy of a prompt has the same id as the original."""
        fields = json.dumps([self.kind, self.text, self.time, self.project])
        return hashlib.sha256(fields.encode()).hexdigest()[:14]


def typed_prompts(catalog: Catalog, cwd: str, masker: Masker) -> list[Item]:
    """Return what a person typed in the project's conversations, oldest first."""
    inside, values = projects.under_folder("project", cwd, nested=False)
    catalog.index.commit()
    with catalog.index.snapshot(catalog.index.epoch) as database:
        fulltext.prepare(database)
        rows = database.execute(
            "SELECT unpacked(text), agent, session_id, seq, time"
            " FROM logs CROSS JOIN passages p ON p.log = logs.id CROSS JOIN texts t ON t.id = p.id"
            f" WHERE listed AND NOT subagent AND role = 'user' AND {inside}"
            " ORDER BY time, logs.id, seq",
            values,
        ).fetchall()
    # A resumed or forked conversation repeats its parent's prompts, with their times.
    first: dict[tuple[int, str], Item] = {}
    for text, agent, session_id, seq, time in rows:
        if (time, text) not in first and not _NOT_TYPED.match(text) and not parse_rating(text):
            shown = shorten(masker.text(text))
            first[time, text] = Item("prompt", shown, agent, session_id, seq, time)
    return [item for item in first.values() if similarity.has_keywords(item.text)]


def notes_and_instructions(database: sqlite3.Connection, cwd: str, masker: Masker) -> list[Item]:
    """Return the instruction files, the lessons that have no check, and the thumbs-down notes."""
    project = projects.key(projects.main_checkout(cwd))
    files = [
        Item("file", masker.text(text), name, project=project)
        for text, name in _instructions(cwd).items()
    ]
    lessons = [
        Item("lesson", masker.text(lesson.text), "", project=project)
        for lesson in revisions.in_use(database, cwd)
        if not has_check(lesson.check)
    ]
    notes = [
        Item("note", shorten(masker.text(each.note)), "", each.session_id, each.seq, each.time)
        for each in complaints.newest(database, cwd)
    ]
    return [*files, *lessons, *notes]


def shorten(text: str) -> str:
    """Cut each run of pasted output down to its two ends, and then a long text too."""
    text = text.replace("\r\n", "\n").strip()
    text = "\n".join(_without_pasted(text.split("\n")))
    if len(text) > _HEAD_CHARS + _TAIL_CHARS:
        return f"{text[:_HEAD_CHARS]}\n[shortened]\n{text[-_TAIL_CHARS:]}"
    return text


def _without_pasted(lines: Iterable[str]) -> Iterator[str]:
    for is_pasted, group in itertools.groupby(filter(str.strip, lines), _looks_pasted):
        run = list(group)
        if is_pasted and len(run) >= _MIN_PASTED_LINES:
            run = [run[0][:_KEPT_LINE_CHARS], f"[{len(run) - 2} pasted lines]", run[-1]]
        yield from run


def _looks_pasted(line: str) -> bool:
    """Return whether a line is output or code, judging by its share of digits and symbols."""
    sample = line[:200].strip()
    is_symbolic = len(_PROSE.findall(sample)) <= 0.88 * len(sample)
    return is_symbolic and not _SENTENCE_OR_LIST_ITEM.search(sample)


def _instructions(cwd: str) -> dict[str, str]:
    """Map each instruction file's text to its name. Afterword's own block is left out."""
    found: dict[str, str] = {}
    root = Path(projects.checkout_root(cwd))
    for name in lesson_block.FILE_NAMES if projects.is_local(cwd) else ():
        try:
            path = (root / name).resolve()
            # A repository could link the name to one of the user's private files.
            is_own = path.is_relative_to(root.resolve()) and path.suffix == ".md"
            if not is_own or not path.is_file():
                continue
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = _BLOCK.sub("", file.read(10 * _MAX_FILE_CHARS))[:_MAX_FILE_CHARS].strip()
        except (OSError, RuntimeError):
            continue
        if text:
            found.setdefault(text, name)
    return found
