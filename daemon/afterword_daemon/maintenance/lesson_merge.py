"""Merges another home's lessons and checkouts into this one. A merge can be repeated."""

import sqlite3
from collections.abc import Callable

from afterword_daemon.common import projects
from afterword_daemon.feedback import known_checkouts
from afterword_daemon.lessons import check_log, revisions
from afterword_daemon.lessons.revisions import LessonRevision


def merge_lessons(
    theirs: sqlite3.Connection, ours: sqlite3.Connection, moved: Callable[[str], str]
) -> int:
    """Join both homes' revisions in order of time, and return how many lessons changed.

    The same words for the same project are one lesson, though each home gave it an id of its own.
    """
    elsewhere = _merge_checkouts(theirs, moved)

    def folder_here(cwd: str) -> str:
        return elsewhere.get(projects.key(cwd)) or moved(cwd)

    changed, here, ids_here = 0, revisions.current(ours), {}
    for lesson in revisions.current(theirs):
        arrived = [
            each._replace(cwd=each.cwd and folder_here(each.cwd))
            for each in revisions.history(theirs, lesson.id)
        ]
        twin = next((each for each in here if each.id == lesson.id), None) or next(
            (each for each in here if _was_worded_as(ours, each, arrived[-1])), None
        )
        lesson_id = ids_here[lesson.id] = twin.id if twin else lesson.id
        changed += _join_histories(ours, lesson_id, arrived)
        for _, *link in theirs.execute(
            "SELECT * FROM lesson_ratings WHERE lesson = ?", (lesson.id,)
        ):
            ours.execute(
                "INSERT OR IGNORE INTO lesson_ratings VALUES (?, ?, ?, ?)", (lesson_id, *link)
            )
    check_log.merge(theirs, ours, ids_here)
    return changed


def _merge_checkouts(theirs: sqlite3.Connection, moved: Callable[[str], str]) -> dict[str, str]:
    """Remember the other home's checkouts, so that clones here share their sessions and lessons.

    A path may hold another repository here. Return, for each such path, a checkout of theirs.
    """
    elsewhere = {}
    for checkout in known_checkouts.stored_in(theirs):
        root = projects.key(moved(checkout.root))
        projects.checkout_of(root)
        ours = projects.known.by_root.get(root)
        if ours is None:
            git_dir = projects.key(moved(checkout.git_dir))
            # A git directory that is known here has the origin that was read here.
            same = (each for each in projects.known.by_root.values() if each.git_dir == git_dir)
            projects.known.add(next(same, checkout)._replace(root=root, git_dir=git_dir))
        elif root == checkout.root and checkout.origin and ours.origin != checkout.origin:
            elsewhere[root] = min(projects.known.roots_of(checkout.origin), default=root)
    return elsewhere


def _was_worded_as(ours: sqlite3.Connection, lesson: LessonRevision, other: LessonRevision) -> bool:
    return any(
        each.text == other.text and revisions.same_project(each.cwd, other.cwd)
        for each in revisions.history(ours, lesson.id)
    )


def _join_histories(
    ours: sqlite3.Connection, lesson_id: str, arrived: list[LessonRevision]
) -> bool:
    """Store the revisions that are new here, and return whether there were any."""
    known = revisions.history(ours, lesson_id)
    by_time = {(each.ts, each.action, each.text): each for each in (*arrived, *known)}
    if len(by_time) == len(known):
        return False
    ours.execute("DELETE FROM lesson_revisions WHERE lesson = ?", (lesson_id,))
    check_json = None
    for version, (_, revision) in enumerate(sorted(by_time.items()), 1):
        # Adding the same words in a second home does not remove the first home's check.
        if revision.check_json or revision.action != "added":
            check_json = revision.check_json
        revisions.store(
            ours, revision._replace(id=lesson_id, version=version, check_json=check_json)
        )
    return True
