"""Finds lessons that a new one seems to repeat or contradict, by their words alone."""

import re
import sqlite3

from afterword_daemon.lessons import revisions, similarity
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.lessons import RelatedLesson

_MIN_SIMILARITY = 0.6
_SHOWN = 3
_CLAUSE_END = re.compile(r"[.,:;!?](?:\s|\Z)|[。，；！？]|\b(?:but|unless)\b", re.IGNORECASE)
_NEGATION = re.compile(
    r"(?<![\w-])(?:never|not|no|don['’]?t|avoid|without|instead of|rather than|over)(?![\w-])"
    r"|不要|不用|不得|不准|禁止|避免|而不是|别",
    re.IGNORECASE,
)


def find(database: sqlite3.Connection, lesson: LessonRevision) -> list[RelatedLesson]:
    """Return the most similar lessons in use that apply in the same place as `lesson`."""
    others = [r for r in revisions.current(database) if not r.retired and r.id != lesson.id]
    own = similarity.keywords(lesson.text)
    found = []
    for other in others if lesson.cwd is None else revisions.applying_in(others, lesson.cwd):
        score = similarity.similarity(own, similarity.keywords(other.text))
        if score >= _MIN_SIMILARITY:
            is_opposite = are_opposite(lesson.text, other.text)
            related = RelatedLesson(
                other.id, other.text, "opposite" if is_opposite else "duplicate"
            )
            found.append((score, related))
    return [related for _, related in sorted(found, key=lambda pair: -pair[0])[:_SHOWN]]


def are_opposite(one: str, other: str) -> bool:
    """Return whether at least half of their shared keywords are negated in only one of them."""
    first, second = _negated(one), _negated(other)
    shared = first.keys() & second.keys()
    differing = sum(first[word] != second[word] for word in shared)
    return differing > 0 and 2 * differing >= len(shared)


def _negated(text: str) -> dict[str, bool]:
    """Map each keyword to whether an odd number of negations precede it in its clause."""
    return {
        word: bool(negations % 2)
        for clause in _CLAUSE_END.split(text)
        for negations, phrase in enumerate(_NEGATION.split(clause))
        for word in similarity.keywords(phrase)
    }
