"""The one list of suggestions: repeated complaints, `learn`'s proposals and teammates' lessons.

Groups of complaints are worked out from the notes on each request. A group's id comes from its
first member, so it stays the same as the group grows.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict

from afterword_daemon.common import projects
from afterword_daemon.common.projects import belongs_to
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.digest_text import flatten
from afterword_daemon.feedback.suggestion_store import StoredProposal
from afterword_daemon.lessons import complaints, related, repository, revisions, similarity
from afterword_daemon.lessons.complaints import Complaint, resembling
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.checks import has_check
from afterword_schemas.lessons import MAX_LESSON_CHARS, Quote, RatingLink, Suggestion

_MAX_QUOTES, _MAX_LINKS = 20, 1000


def make_id(*parts: str) -> str:
    """Hash `parts` to an id. It starts with a letter, so that nothing takes it for a number."""
    return "s" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:7]


def _group_id(group: Sequence[Complaint]) -> str:
    first = group[0]
    return make_id(first.session_id, first.message_id or f"{first.time} {first.note}")


def suggest(
    database: sqlite3.Connection, cwd: str | None, min_count: int, id_start: str = ""
) -> list[Suggestion]:
    """Return the open suggestions: teammates' lessons, then those repeated in most sessions.

    `id_start` saves the work of describing groups with other ids.
    """
    history = _History(database)
    proposed = list(_proposals(history, cwd))
    groups = history.open_groups(complaints.newest(database, cwd, observations=True))
    found = []
    for suggestion in proposed:
        # The model's wording stands for a group of notes that it quotes.
        quoted = {(quote.session_id, quote.time) for quote in suggestion.quotes}
        own = [group for group in groups if any((c.session_id, c.time) in quoted for c in group)]
        groups = [group for group in groups if group not in own]
        _add_complaints(database, suggestion, [each for group in own for each in group])
        found.append(suggestion)
    found += [
        _from_group(database, group, cwd)
        for group in groups
        if len(group) >= min_count and _group_id(group).startswith(id_start)
    ]
    found.sort(key=lambda each: (-each.sessions, -each.count, -_last_said(each.quotes), each.id))
    for suggestion in found:
        del suggestion.quotes[_MAX_QUOTES:]
    return [*repository.pending(database, cwd), *found]


def proposals_in(database: sqlite3.Connection, cwd: str) -> list[StoredProposal]:
    """Return the project's proposals, the decided ones included."""
    return [each for each in suggestion_store.proposals(database) if belongs_to(each.cwd, cwd)]


def same_proposal(one: StoredProposal, other: StoredProposal) -> bool:
    same_check = one.check_json is not None and one.check_json == other.check_json
    return same_check or _same_rule(one.text, other.text)


def _same_rule(one: str, other: str) -> bool:
    """Compare two rules. The opposite of a known rule is new: the person changed their mind."""
    return similarity.same_rule(one, other) and not related.are_opposite(one, other)


class _History:
    """The lessons and decisions that make a suggestion unnecessary."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.proposals = suggestion_store.proposals(database)
        self.quotes = suggestion_store.quotes(database)
        every = suggestion_store.decisions(database).values()
        self.decisions = {each.suggestion: each for each in every if each.state != "undone"}
        self.dismissed = [each for each in every if each.state == "dismissed"]
        undone = {(each.lesson, each.after) for each in every if each.state == "undone"}
        self.lessons = [
            lesson
            for lesson in revisions.current(database)
            if not (lesson.retired and (lesson.id, lesson.ts) in undone)
        ]
        self._by_id = {each.id: each for each in self.proposals}

    def texts_of(self, suggestion_id: str) -> list[str]:
        """Return the wordings of a stored suggestion: the model's, and the person's."""
        texts = [quote.text for quote in self.quotes[suggestion_id][:_MAX_QUOTES]]
        proposed = self._by_id.get(suggestion_id)
        return [proposed.text, *texts] if proposed else texts

    def open_groups(self, said: list[Complaint]) -> list[list[Complaint]]:
        """Group the complaints that no lesson answers.

        Leave out a group that was dismissed, or in which most notes are like dismissed ones.
        """
        for lesson in self.lessons:
            answered = self._answered_by(lesson, said)
            said = [each for each in said if each not in answered]
        dismissed: set[tuple[str | None, int | None]] = set()
        similar: set[Complaint] = set()
        for decision in self.dismissed:
            dismissed.update((q.session_id, q.time) for q in self.quotes[decision.suggestion])
            similar |= resembling(self.texts_of(decision.suggestion), decision.cwd, said)
        positions = similarity.groups([each.keywords for each in said])
        groups = [[said[position] for position in group] for group in positions]
        return [
            group
            for group in groups
            if (group[0].session_id or None, group[0].time) not in dismissed
            and 2 * sum(each in similar for each in group) <= len(group)
        ]

    def is_dismissed(self, proposal: StoredProposal) -> bool:
        """Return whether the same rule was dismissed under another id, or as a group of notes."""
        own = self.texts_of(proposal.id)
        for decision in self.dismissed:
            # One quote can state two rules, so two proposals are compared without their quotes.
            if other := self._by_id.get(decision.suggestion):
                is_same = same_proposal(proposal, other)
            else:
                notes = self.texts_of(decision.suggestion)
                is_same = any(similarity.same_rule(text, note) for text in own for note in notes)
            if is_same and belongs_to(decision.cwd, proposal.cwd):
                return True
        return False

    def _answered_by(self, lesson: LessonRevision, said: list[Complaint]) -> set[Complaint]:
        """Find the complaints linked or similar to a lesson, up to the time that it was retired."""
        query = "SELECT session_id, message_id FROM lesson_ratings WHERE lesson = ?"
        links = set(self.database.execute(query, (lesson.id,)))
        linked = [each for each in said if (each.session_id, each.message_id) in links]
        texts = [lesson.text, *(each.note for each in linked[:_MAX_QUOTES])]
        for decision in self.decisions.values():
            if decision.lesson == lesson.id:
                texts += self.texts_of(decision.suggestion)
        in_time = [each for each in said if each.time <= lesson.ts] if lesson.retired else said
        return resembling(texts, lesson.cwd, in_time) | set(linked)


def _proposals(history: _History, cwd: str | None) -> Iterator[Suggestion]:
    """Yield the undecided proposals. One that repeats a lesson is kept only if it adds a check."""
    for proposal in history.proposals:
        if proposal.id in history.decisions or not (cwd is None or belongs_to(proposal.cwd, cwd)):
            continue
        quotes = history.quotes[proposal.id]
        sessions = {quote.session_id for quote in quotes if quote.session_id}
        suggestion = Suggestion(
            **asdict(proposal.check),
            id=proposal.id,
            source="learn",
            sessions=len(sessions),
            quotes=list(quotes),
            text=proposal.text,
            scope="project",
            cwd=proposal.cwd,
            count=len({(quote.session_id, quote.seq) for quote in quotes if quote.session_id}),
            observations=0,
            ratings=[],
            entries=[],
        )
        same = [
            lesson
            for lesson in history.lessons
            if _same_rule(lesson.text, proposal.text)
            and (not lesson.retired or lesson.ts >= _last_said(quotes))
            and belongs_to(lesson.cwd, proposal.cwd)
        ]
        if same:
            lesson = min(same, key=lambda lesson: (lesson.retired, lesson.text != proposal.text))
            if lesson.retired or has_check(lesson.check) or not has_check(suggestion):
                continue
            suggestion.change, suggestion.lesson_id = "edit", lesson.id
            suggestion.text = lesson.text
            suggestion.scope, suggestion.cwd = "project" if lesson.cwd else "global", lesson.cwd
            suggestion.path = suggestion.path or lesson.check.path
        if not history.is_dismissed(proposal):
            yield suggestion


def _from_group(
    database: sqlite3.Connection, group: list[Complaint], asked_cwd: str | None
) -> Suggestion:
    """Describe a group by its most typical note, preferring a person's words to a model's."""
    rated = [each for each in group if each.message_id is not None]
    notes = [flatten(each.note) for each in (rated or group)[:_MAX_QUOTES]]
    cwd = _common_project({each.cwd for each in group}) or asked_cwd
    quotes = {(c.session_id, flatten(c.note)[:MAX_LESSON_CHARS]): c for c in group}
    suggestion = Suggestion(
        id=_group_id(group),
        source="ratings" if rated else "observations",
        sessions=0,
        quotes=[
            Quote(text, c.session_id or None, c.seq, c.time) for (_, text), c in quotes.items()
        ],
        needs_wording=True,
        text=similarity.most_typical(notes)[:MAX_LESSON_CHARS],
        scope="global" if cwd is None else "project",
        cwd=cwd,
        count=0,
        observations=0,
        ratings=[],
        entries=[],
    )
    _add_complaints(database, suggestion, group)
    return suggestion


def _add_complaints(
    database: sqlite3.Connection, suggestion: Suggestion, group: Sequence[Complaint]
) -> None:
    """Fill in a suggestion's ratings, entries and counts from a group of complaints."""
    links = [RatingLink(each.session_id, each.message_id) for each in group if each.message_id]
    suggestion.ratings, suggestion.observations = links[:_MAX_LINKS], len(group) - len(links)
    suggestion.entries = complaints.entries_of(database, group)
    suggestion.sessions = max(suggestion.sessions, len({each.session_id for each in group}))
    suggestion.count = max(suggestion.count, len(group))


def _last_said(quotes: Iterable[Quote]) -> int:
    return max((quote.time or 0 for quote in quotes), default=0)


def _common_project(folders: set[str]) -> str | None:
    if "" in folders:
        return None
    root = projects.main_checkout(min(folders, key=len))
    return root if all(belongs_to(root, folder) for folder in folders) else None
