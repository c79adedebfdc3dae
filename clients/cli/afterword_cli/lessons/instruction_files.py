"""`lesson write`: puts lessons in instruction files. No byte outside the block changes."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from afterword import Client
from afterword_cli.terminal import output
from afterword_cli.terminal.exits import Failure
from afterword_common import lesson_block
from afterword_common.files import replace_file
from afterword_schemas import methods
from afterword_schemas.lessons import BlockParams, Lesson, ListLessonsParams, MergedBlock


def run_write(client: Client, args: argparse.Namespace, project: str) -> None:
    """Merge the project's lessons into its files. If one cannot take them, none is changed."""
    paths = [Path(word).absolute() for word in args.words] or targets(Path(project))
    documents = {path: _read(path) for path in paths}
    for path, document in documents.items():
        if "\0" in document:
            raise Failure(f"{path} is not UTF-8 text, so it was left alone. Save it as UTF-8.")
    params = BlockParams(project, [str(path) for path in documents], args.everywhere)
    merged = client.request(methods.LESSON_BLOCK, params)
    changed = set()
    for (path, document), file in zip(documents.items(), merged.files, strict=True):
        if (updated := lesson_block.with_block(document, file.block)) != document:
            # A file that is shared through git gets the usual mode, not a private one.
            replace_file(path, updated.encode("utf-8", "surrogateescape"), private=False)
            changed.add(file.path)
    if changed:
        # The daemon notes what the files now hold, to recognise a teammate's change later.
        client.request(methods.LESSON_BLOCK, params)
    texts = list(dict.fromkeys(text for file in merged.files for text in file.lessons))
    if args.json:
        files = [{"path": file.path, "changed": file.path in changed} for file in merged.files]
        output.print_json({"lessons": texts, "files": files, "pending": merged.pending})
        return
    for file in merged.files:
        _print_changes(file, is_changed=file.path in changed)
    if merged.pending:
        changes = output.counted(merged.pending, "change")
        output.say(f"Kept {changes} by others. `afterword lesson suggest` lets you take them.")
    applying = client.request(methods.LESSON_LIST, ListLessonsParams(project)).lessons
    if left_out := sum(each.cwd is None and each.text not in texts for each in applying):
        lessons = output.counted(left_out, "global lesson")
        output.say(f"The hook still gives {lessons}. With --global the file takes those too.")


def targets(project: Path) -> list[Path]:
    """Return each file that exists, since each agent reads its own, or else a new `AGENTS.md`."""
    agents, claude = (project / name for name in lesson_block.FILE_NAMES)
    if not claude.exists():
        return [agents]
    if not agents.exists():
        return [claude]
    text = _read(claude)
    is_imported = lesson_block.imports_agents_file(text) and lesson_block.BEGIN not in text
    return [agents] if is_imported or claude.samefile(agents) else [agents, claude]


def warn_if_outdated(projects: Sequence[str], lesson: Lesson) -> None:
    """Name the files in these folders that have the lesson in an earlier wording, or retired."""
    outdated = {revision.text for revision in lesson.history}
    if lesson.retired_at is None:
        outdated.remove(lesson.text)
    for path in (Path(folder, name) for folder in projects for name in lesson_block.FILE_NAMES):
        if outdated and outdated & lesson_block.lessons_in(_read(path)):
            output.warn(f"{path} still has it as it was. `afterword lesson write` updates that.")


def _print_changes(file: MergedBlock, *, is_changed: bool) -> None:
    if is_changed:
        output.say(f"{file.path} now has {output.counted(len(file.lessons), 'lesson')}.")
    elif file.lessons:
        output.say(f"{file.path} is up to date.")
    else:
        output.say("This project has no lesson to write.")
    changes = {"Added": file.added, "Changed": file.changed, "Removed": file.removed}
    for verb, texts in changes.items():
        for text in texts:
            output.say(f"  {verb}: {text}")


def _read(path: Path) -> str:
    """Read a file so that line ends, and bytes that are not UTF-8, survive being written back."""
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""
