"""What checks have matched: `lesson.try`, `Lesson.results` and `session.actions`.

A replay finds the matching calls. The hooks' decisions say which of them were stopped, and add
those that no stored transcript has. Everything here blocks, and may raise `IndexLost`.
"""

import datetime
import itertools
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from afterword_daemon.chat.actions import Command
from afterword_daemon.common import projects
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.actions import Call, Prompt
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.lessons import check_log, checks, revisions
from afterword_daemon.lessons.check_log import Decision
from afterword_daemon.lessons.checks import Matcher, ScopedCheck
from afterword_daemon.lessons.project_files import ProjectFiles
from afterword_daemon.lessons.replay import Conversation, Hit, Replayer, located_calls, pair_up
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas import checks as wire
from afterword_schemas import errors
from afterword_schemas.checks import Check, has_check
from afterword_schemas.text import well_formed

_DEFAULT_LIMIT = 20
_YEAR_3000 = 32_503_680_000_000


class _Subject(NamedTuple):
    """A check to replay, and the project to search. `cwd` is None for all projects."""

    check: ScopedCheck
    cwd: str | None
    lesson_id: str | None = None
    added_at: int = 0
    patterns_since: int = 0
    """Decisions before this time were about other patterns."""


class Results:
    """Combines replays with the hooks' decisions. Thread-safe."""

    def __init__(self, catalog: Catalog, store: FeedbackStore) -> None:
        self._catalog = catalog
        self._store = store
        self._replayer = Replayer(catalog)

    def hits(self, wanted: Sequence[tuple[Check, str | None]]) -> list[list[Hit]]:
        """Replay valid checks, each in the project of a folder or else in all. Oldest hit first."""
        subjects = [_Subject(ScopedCheck(check, cwd is None), cwd) for check, cwd in wanted]
        return [hits for hits, _ in self._replay(subjects)]

    def of_lessons(self, lesson_ids: Sequence[str]) -> dict[str, wire.CheckResults]:
        """Return the results of those of the lessons that have a check."""

        def subjects_of(database: sqlite3.Connection) -> list[_Subject]:
            return [_subject(database, lesson_id) for lesson_id in lesson_ids]

        subjects = dict(zip(lesson_ids, self._store.read(subjects_of), strict=True))
        subjects = {key: s for key, s in subjects.items() if has_check(s.check.check)}
        replayed = zip(subjects.items(), self._replay(list(subjects.values())), strict=True)
        return {key: _results(subject.added_at, *found) for (key, subject), found in replayed}

    def try_check(self, params: wire.TryParams) -> wire.Replay:
        """Answer `lesson.try`."""
        after = None if params.cursor is None else read_cursor("t", params.cursor, 2)
        ((hits, conversations),) = self._replay([self._store.read(_subject_to_try, params)])
        since, until = params.since or 0, 2**63 if params.until is None else params.until
        hits = [
            hit
            for hit in reversed(hits)
            if since <= hit.time < until and params.outcome in (None, hit.outcome)
        ]
        matches = _matches(hits, conversations, since, until)
        # A cursor is a time, and how many hits of that time have been given.
        start = sum(hit.time > after[0] for hit in hits) + max(after[1], 0) if after else 0
        stop = start + (params.limit or _DEFAULT_LIMIT)
        page = hits[start:stop]
        records = {key: self._catalog.listed(key) for key in {hit.session_id for hit in page}}
        titles = {key: record.state.title for key, record in records.items() if record}
        replay = wire.Replay(
            total=matches.calls,
            hits=[_check_hit(hit, titles.get(hit.session_id)) for hit in page],
            sessions=matches.sessions,
            of_sessions=matches.of_sessions,
        )
        if stop < len(hits):
            time = page[-1].time
            replay.next_cursor = make_cursor("t", time, sum(h.time == time for h in hits[:stop]))
        return replay

    def actions_in(self, log: Log, message_id: str | None) -> list[wire.SessionAction]:
        """Answer `session.actions`."""
        header, record = log.header, log.record
        steps = self._replayer.steps(record.id, record.epoch or 0)
        first, last = 0, log.next_seq
        if message_id is not None:
            if (target := log.target(message_id)) is None:
                message = f"Session {header.id!r} has no answer {message_id!r}."
                raise errors.TargetNotFound(message, sessionId=header.id, messageId=message_id)
            prompts = [step.seq for step in steps if isinstance(step, Prompt)]
            first = max((seq for seq in prompts if seq < target.seq), default=first)
            last = min((seq for seq in prompts if seq > target.seq), default=last)
        lessons = self._store.read(revisions.in_use, self._catalog.folder_of(header) or "")
        matcher = Matcher([ScopedCheck(each.check, each.cwd is None) for each in lessons])
        main_id = (header.origin == "subagent" and header.parent_session) or header.id
        where = header.id, main_id, log.agent
        calls, located = [], []
        for step, given, actions in located_calls(steps, ProjectFiles(header.cwd or "/")):
            if isinstance(step, Call) and actions:
                identity = step.call_id, check_log.fingerprint(given), step.seq
                calls.append(Hit(*where, step.time, check_log.violation(actions[0], ""), *identity))
                located.append(actions)
        paired = pair_up(calls, self._store.read(check_log.load, header.id, well_formed(main_id)))
        return [
            _session_action(call, action, lessons, matcher, paired.get(position))
            for position, call in enumerate(calls)
            if first <= (call.seq or 0) < last
            for action in located[position]
        ]

    def _replay(self, subjects: list[_Subject]) -> list[tuple[list[Hit], list[Conversation]]]:
        """Return each subject's hits, and the conversations that were searched."""
        made = self._store.read(check_log.load) if subjects else []
        found = {}
        for cwd in {subject.cwd for subject in subjects}:
            conversations = self._replayer.conversations(cwd)
            here = {n: subject for n, subject in enumerate(subjects) if subject.cwd == cwd}
            replayed = self._replayer.hits([each.check for each in here.values()], conversations)
            made_here = _made_in(cwd, conversations, made)
            for (number, subject), hits in zip(here.items(), replayed, strict=True):
                hits = sorted(_with_outcomes(subject, hits, made_here), key=lambda hit: hit.time)
                found[number] = hits, conversations
        return [found[number] for number in range(len(subjects))]


def _subject(database: sqlite3.Connection, lesson_id: str) -> _Subject:
    history = revisions.history(database, lesson_id)
    lesson, patterns = history[-1], replace(history[-1].check, mode=None)
    *_, oldest = itertools.takewhile(
        lambda each: replace(each.check, mode=None) == patterns, reversed(history)
    )
    check = ScopedCheck(lesson.check, lesson.cwd is None)
    return _Subject(check, lesson.cwd, lesson_id, history[0].ts, oldest.ts)


def _subject_to_try(database: sqlite3.Connection, params: wire.TryParams) -> _Subject:
    subject = _Subject(ScopedCheck(Check(), params.cwd is None), None)
    if params.lesson_id is not None:
        subject = _subject(database, revisions.named(database, params.lesson_id).id)
    saved = subject.check.check
    check = checks.merged(saved, params)
    if not has_check(check):
        raise errors.InvalidParams(
            "There is no check to try. Give a command, adds, removes, edits or finish-with."
        )
    is_unchanged = replace(check, mode=None) == replace(saved, mode=None)
    return subject._replace(
        check=subject.check._replace(check=check),
        cwd=params.cwd or subject.cwd,
        lesson_id=subject.lesson_id if is_unchanged else None,
    )


def _made_in(
    cwd: str | None, conversations: list[Conversation], made: list[Decision]
) -> list[Decision]:
    """Return the decisions about a project's conversations, including those not stored."""
    if cwd is None or not made:
        return made
    stems = projects.spellings(projects.checkout_root(cwd))
    folders = {each for each in {d.cwd for d in made} if projects.is_under(each, stems)}
    stored = {each.session_id for each in conversations}
    return [each for each in made if each.cwd in folders or each.session_id in stored]


def _with_outcomes(subject: _Subject, hits: list[Hit], made: list[Decision]) -> Iterator[Hit]:
    """Combine a replay's hits with the hooks' decisions, so that each call counts once."""
    lesson_id = subject.lesson_id or ""
    # Each finish check is decided by itself, but a call is stopped for all checks or for none.
    made = [each for each in made if not each.is_finish or lesson_id in each.violations]
    paired = pair_up(hits, made)
    for position, hit in enumerate(hits):
        if (decision := paired.get(position)) is None:
            yield hit
            continue
        is_cleared = lesson_id in decision.cleared and decision.time >= subject.patterns_since
        if not (decision.superseded or is_cleared):
            yield replace(hit, outcome=decision.outcome)
    in_transcripts = {decision.id for decision in paired.values()}
    for each in made:
        is_current = lesson_id in each.violations and each.time >= subject.patterns_since
        if is_current and not each.superseded and each.id not in in_transcripts:
            where = each.session_id, each.session_id, each.agent, each.time
            call = each.violations[lesson_id], each.call_id, each.fingerprint
            yield Hit(*where, *call, outcome=each.outcome)


def _matches(
    hits: Sequence[Hit], conversations: Sequence[Conversation], since: int, until: int
) -> wire.Matches:
    """Count hits, and the sessions of a period. A subagent counts as part of its session."""
    with_hits = {hit.main_id for hit in hits}
    active = {c.main_id for c in conversations if c.created_at < until and c.updated_at >= since}
    return wire.Matches(len(hits), len(with_hits), len(active | with_hits))


def _results(added_at: int, hits: list[Hit], searched: list[Conversation]) -> wire.CheckResults:
    before = [hit for hit in hits if hit.time < added_at]
    since = hits[len(before) :]
    outcomes = Counter(hit.outcome for hit in since)
    days = []
    for day, group in itertools.groupby(hits, _local_day):
        start = round(datetime.datetime.combine(day, datetime.time()).timestamp() * 1000)
        of_day = Counter(hit.outcome for hit in group)
        days.append(wire.Day(start, of_day.total(), of_day["stopped"]))
    return wire.CheckResults(
        _matches(before, searched, 0, added_at),
        _matches(since, searched, added_at, 2**63),
        outcomes["stopped"],
        outcomes["retried"],
        days,
    )


def _local_day(hit: Hit) -> datetime.date:
    """Return the day of a hit. Windows cannot convert times near 1970 or after the year 3000."""
    return datetime.date.fromtimestamp(min(max(hit.time, 3 * 86_400_000), _YEAR_3000) / 1000)


def _check_hit(hit: Hit, title: str | None) -> wire.CheckHit:
    return wire.CheckHit(
        session_id=hit.session_id,
        agent=hit.agent,
        time=hit.time,
        kind=hit.violation.kind,
        text=hit.violation.text,
        outcome=hit.outcome,
        path=hit.violation.path,
        title=title,
        seq=hit.seq,
        message_id=hit.message_id,
        call_id=hit.call_id,
        match=hit.violation.match,
    )


def _session_action(
    call: Hit,
    action: Command | checks.FileChange,
    lessons: Sequence[LessonRevision],
    matcher: Matcher,
    decision: Decision | None,
) -> wire.SessionAction:
    broken = [lessons[number] for number in sorted(matcher.broken_by(action))]
    outcome, cleared = (decision.outcome, decision.cleared) if decision else ("ran", [])
    described = check_log.violation(action, "")
    return wire.SessionAction(
        kind="command" if isinstance(action, Command) else "edit",
        text=described.path or described.text,
        seq=call.seq or 0,
        call_id=call.call_id or "",
        check=checks.check_for(action),
        lessons=[wire.LessonMatch(e.id, e.text, outcome) for e in broken if e.id not in cleared],
        path=described.path,
    )
