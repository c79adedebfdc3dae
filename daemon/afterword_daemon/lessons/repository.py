"""Lessons that a team shares through the block in a repository's instruction files.

Nothing in a block takes effect by itself. Each file is compared with this home's lessons, and with
what the file held on this branch when the two last agreed. If our lesson changed since, `merge`
updates the block. If the block changed, `pending` suggests that change, and `merge` leaves it.
"""

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from afterword_common import lesson_block
from afterword_common.lesson_block import Entry
from afterword_daemon.common import git_files, projects
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.digest_text import flatten
from afterword_daemon.lessons import checks, instruction_files, revisions
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.checks import Check, has_check
from afterword_schemas.errors import InvalidParams
from afterword_schemas.lessons import MergedBlock, Quote, Suggestion
from afterword_schemas.text import well_formed

_FILE_NAMES = (*lesson_block.FILE_NAMES, "GEMINI.md")
_BEGIN = lesson_block.BEGIN.encode()


class Agreement(NamedTuple):
    """A row of `written_lessons`."""

    file: str
    branch: str
    lesson: str
    entry_id: str | None
    content: str | None


def pending(database: sqlite3.Connection, cwd: str | None) -> list[Suggestion]:
    """Return the lessons that teammates added, changed or removed, unless they were dismissed.

    Without `cwd`, look in every checkout that is known.
    """
    found: dict[str, Suggestion] = {}
    for folder in projects.known.by_root if cwd is None else [cwd]:
        for block in _blocks_of(database, folder):
            for each in (*block.changed_by_others(), *block.removed_by_others()):
                found.setdefault(each.id, each)
    return list(found.values())


def new_agreements(
    database: sqlite3.Connection, cwd: str, paths: list[str] | None = None
) -> list[Agreement]:
    """Return the places where a block now agrees with our lessons, and this is not yet stored."""
    return [each for block in _blocks_of(database, cwd, paths) for each in block.new_agreements()]


def store_agreements(database: sqlite3.Connection, agreements: list[Agreement]) -> None:
    database.executemany("REPLACE INTO written_lessons VALUES (?, ?, ?, ?, ?)", agreements)


def record_accepted(
    database: sqlite3.Connection, suggestion: Suggestion, lesson: LessonRevision
) -> None:
    """Tie a teammate's entry to the lesson that was made from it, even if that was reworded."""
    if suggestion.source != "repository" or suggestion.cwd is None:
        return
    accepted = [
        block.agreement(lesson, entry)
        for block in _blocks_of(database, suggestion.cwd)
        for entry, _ in block.entries
        if block.suggestion_id(entry) == suggestion.id
    ]
    store_agreements(database, accepted + new_agreements(database, suggestion.cwd))


def merge(
    database: sqlite3.Connection, cwd: str, path: str, *, include_global: bool
) -> MergedBlock:
    """Return the block that a file should have. No line is dropped but that of a retired lesson."""
    try:
        block = _Block(database, projects.checkout_root(cwd), path)
    except ValueError as error:
        raise InvalidParams(f"{path} was left alone: {error}. Fix that first.") from None
    merged = MergedBlock(path, "", [], [], [], [])
    parts: list[Entry | str] = []
    seen, written = {lesson.id for _, lesson in block.entries if lesson}, set()
    for part in block.parts:
        lesson = None if isinstance(part, str) else block.lesson_of(part)
        if isinstance(part, str) or lesson is None or not block.is_ours(part, lesson):
            parts.append(part)
        elif lesson.retired or lesson.id in written:
            merged.removed.append(part.text)
            parts += part.other_lines
        else:
            written.add(lesson.id)
            entry = _entry_of(lesson)
            parts.append(replace(entry, id=part.id or lesson.id, other_lines=part.other_lines))
            if _content(part) != _content(entry):
                merged.changed.append(lesson.text)
    seen.update(each.lesson_id or "" for each in block.removed_by_others())
    for lesson in block.lessons:
        is_wanted = lesson.id in block.own_ids or (include_global and lesson.cwd is None)
        if is_wanted and not lesson.retired and lesson.id not in seen:
            parts.append(replace(_entry_of(lesson), id=block.entry_ids.get(lesson.id, lesson.id)))
            merged.added.append(lesson.text)
    merged.lessons = [part.text for part in parts if isinstance(part, Entry)]
    merged.block = lesson_block.render(parts)
    return merged


def _blocks_of(
    database: sqlite3.Connection, cwd: str, paths: list[str] | None = None
) -> list["_Block"]:
    """Read the usual files of a checkout, any that were written before, and `paths`."""
    root = projects.checkout_root(cwd)
    if not projects.is_local(root) or not os.path.isdir(root):
        return []
    usual = [os.path.join(root, name) for name in _FILE_NAMES]
    inside = projects.path_spellings(root)
    written = [
        file
        for (file,) in database.execute("SELECT DISTINCT file FROM written_lessons")
        if projects.is_under(file, inside) and projects.same_project(os.path.dirname(file), root)
    ]
    blocks = []
    for path in dict.fromkeys(map(os.path.realpath, [*usual, *written, *(paths or ())])):
        # A damaged block says nothing, and `merge` names the damage.
        with contextlib.suppress(ValueError):
            document = instruction_files.read(Path(path))
            if document is not None and (path in written or _BEGIN in document):
                blocks.append(_Block(database, root, path))
    return blocks


class _Block:
    """One file's block, with the lesson that each entry stands for. Raises `ValueError`."""

    def __init__(self, database: sqlite3.Connection, root: str, path: str) -> None:
        self._database, self._root, self._file = database, root, well_formed(os.path.realpath(path))
        document = instruction_files.read(Path(path))
        if document is None and os.path.exists(path):
            raise ValueError("it cannot be read, or is larger than 1 MiB")
        self.parts = lesson_block.parse((document or b"").decode("utf-8", "surrogateescape"))
        self._branch = git_files.read_branch(root)
        checkout = projects.checkout_of(root)
        self._project = checkout.repository if checkout else projects.key(root)
        rows = [Agreement(*row) for row in database.execute("SELECT * FROM written_lessons")]
        self.entry_ids = {row.lesson: row.entry_id for row in rows if row.entry_id}
        self._agreed = {
            row.lesson: row
            for row in rows
            if document is not None and (row.file, row.branch) == (self._file, self._branch)
        }
        self._decisions = {
            key: each.state for key, each in suggestion_store.decisions(database).items()
        }
        self.lessons = revisions.applying_in(revisions.current(database), root)
        folders = {lesson.cwd for lesson in self.lessons}
        own = {folder for folder in folders if revisions.same_project(folder, root)}
        self.own_ids = {lesson.id for lesson in self.lessons if lesson.cwd in own}
        self._by_id, self._by_text = self._index_lessons()
        self.entries = [(p, self.lesson_of(p)) for p in self.parts if isinstance(p, Entry)]

    def lesson_of(self, entry: Entry) -> LessonRevision | None:
        """Find our lesson by its present text, or else by the entry's id or an earlier text."""
        named = self._by_text.get(text := _text_of(entry))
        if named and named.text == text and not named.retired and named.id in self.own_ids:
            return named
        return self._by_id.get(entry.id or "") or named

    def is_ours(self, entry: Entry, lesson: LessonRevision) -> bool:
        """Return whether an entry is our lesson, as it is now or before we changed it."""
        content, agreed = _content(entry), self._agreed.get(lesson.id)
        decision = self._decisions.get(self.suggestion_id(entry))
        if content == _content(_entry_of(lesson)) and not lesson.retired:
            return True
        if decision == "undone":
            return False
        if agreed and agreed.content == content:
            return True
        if agreed and decision != "dismissed":
            return False
        earlier = [_entry_of(each) for each in revisions.history(self._database, lesson.id)]
        return content in map(_content, [*earlier, Entry(lesson.text)])

    def changed_by_others(self) -> Iterator[Suggestion]:
        for entry, lesson in self.entries:
            suggestion_id = self.suggestion_id(entry)
            is_dismissed = self._decisions.get(suggestion_id) == "dismissed"
            if is_dismissed or not _text_of(entry) or (lesson and self.is_ours(entry, lesson)):
                continue
            suggestion = self._suggestion(suggestion_id, entry)
            # A repository may not change a lesson that also applies outside it.
            if lesson and not lesson.retired and lesson.id in self.own_ids:
                suggestion.change, suggestion.lesson_id = "edit", lesson.id
                suggestion.mode = suggestion.mode or (lesson.check.mode and "remind")
                if has_check(lesson.check) and not has_check(suggestion):
                    suggestion.quotes.append(Quote("Accepting removes its check.", path=self._file))
            yield suggestion

    def removed_by_others(self) -> Iterator[Suggestion]:
        present = {lesson.id for _, lesson in self.entries if lesson}
        for lesson in self.lessons:
            agreed = self._agreed.get(lesson.id)
            if (
                lesson.retired
                or lesson.id in present
                or lesson.id not in self.own_ids
                or not agreed
            ):
                continue
            suggestion_id = self._make_id("retire", lesson.id)
            decision = self._decisions.get(suggestion_id)
            if decision == "undone" or (agreed.content and decision != "dismissed"):
                suggestion = self._suggestion(suggestion_id, _entry_of(lesson))
                suggestion.change, suggestion.lesson_id = "retire", lesson.id
                yield suggestion

    def new_agreements(self) -> list[Agreement]:
        present = {lesson.id for _, lesson in self.entries if lesson}
        same = {
            lesson.id: self.agreement(lesson, entry)
            for entry, lesson in self.entries
            if lesson and not lesson.retired and _content(entry) == _content(_entry_of(lesson))
        }
        gone = {
            lesson.id: self._agreed[lesson.id]._replace(content=None)
            for lesson in self.lessons
            if lesson.retired and lesson.id in self._agreed and lesson.id not in present
        }
        return [row for key, row in (same | gone).items() if row != self._agreed.get(key)]

    def agreement(self, lesson: LessonRevision, entry: Entry) -> Agreement:
        return Agreement(self._file, self._branch, lesson.id, entry.id, _content(entry))

    def suggestion_id(self, entry: Entry) -> str:
        return self._make_id(_content(entry))

    def _make_id(self, *parts: str) -> str:
        return "t" + hashlib.sha256(json.dumps([self._project, *parts]).encode()).hexdigest()[:7]

    def _index_lessons(self) -> tuple[dict[str, LessonRevision], dict[str, LessonRevision]]:
        """Map ids and texts to lessons. Lessons in use win, then the project's own."""
        ranked = sorted(
            self.lessons, key=lambda lesson: (not lesson.retired, lesson.id in self.own_ids)
        )
        by_id = {key: r for r in ranked for key in (r.id, self.entry_ids.get(r.id, r.id))}
        by_text = {
            each.text: lesson
            for lesson in ranked
            for each in revisions.history(self._database, lesson.id)
        }
        return by_id, by_text | {lesson.text: lesson for lesson in ranked if not lesson.retired}

    def _suggestion(self, suggestion_id: str, entry: Entry) -> Suggestion:
        text = _text_of(entry)
        quotes = [Quote(text, path=self._file)]
        try:
            check = msgspec.convert(entry.check, Check)
            checks.validate(check)
        except (ValueError, msgspec.ValidationError, InvalidParams) as error:
            check = Check()
            quotes.append(Quote(flatten(f"Its check is left out. {error}"), path=self._file))
        return Suggestion(
            **msgspec.structs.asdict(check),
            id=suggestion_id,
            source="repository",
            sessions=0,
            quotes=quotes,
            text=text,
            scope="project",
            cwd=self._root,
            count=0,
            observations=0,
            ratings=[],
            entries=[],
        )


def _entry_of(lesson: LessonRevision) -> Entry:
    return Entry(lesson.text, json.loads(lesson.check_json or "{}"))


def _text_of(entry: Entry) -> str:
    """Return an entry's text as a lesson would store it."""
    return flatten(well_formed(entry.text))


def _content(entry: Entry) -> str:
    """Return what two equal lessons have in common, however each is written."""
    check = {name: value for name, value in entry.check.items() if value and value != "remind"}
    return json.dumps([_text_of(entry), check], sort_keys=True)
