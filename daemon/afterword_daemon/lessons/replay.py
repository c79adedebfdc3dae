"""Runs checks over the calls in the index, with the matcher that the hooks use.

What a check matches in a conversation is cached until that conversation grows.
Everything here blocks, and may raise `IndexLost`.
"""

import heapq
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from afterword_daemon.chat.actions import (
    Action,
    Command,
    Edit,
    actions_of,
)
from afterword_daemon.common import projects
from afterword_daemon.common.pacing import pace
from afterword_daemon.index.actions import Call, Finish, Prompt, Step, steps_of
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.lessons import check_log
from afterword_daemon.lessons.check_log import Decision, Violation
from afterword_daemon.lessons.checks import FileChange, Matcher, ScopedCheck
from afterword_daemon.lessons.project_files import ProjectFiles
from afterword_schemas import codec
from afterword_schemas.checks import Outcome
from afterword_schemas.text import well_formed

# About 50 MB of cached hits and scans.
_MAX_CACHED = 200_000
# A call without an id is matched to a decision about the same text that is this close in time.
_NEAR_MS = 10 * 60_000
# Providers' call ids are random and at least this long. Shorter ones may be counters.
_UNIQUE_ID_CHARS = 20


class Conversation(NamedTuple):
    log: int
    session_id: str
    main_id: str
    """Its own id, or for a subagent the id of the session that a person started."""
    agent: str
    cwd: str | None
    created_at: int
    updated_at: int
    version: tuple[int, int | None]
    """Changes when it gains steps."""


class Hit(Struct, gc=False):
    """A call that a check matches, or the end of a turn that lacks a required command."""

    session_id: str
    main_id: str
    agent: str
    time: int
    violation: Violation
    call_id: str | None
    fingerprint: int
    seq: int | None = None
    message_id: str | None = None
    outcome: Outcome = "ran"


class _Verified(NamedTuple):
    """A finish check's command succeeded."""

    time: int


class _Scan(NamedTuple):
    """What one check matched in one conversation."""

    version: tuple[int, int | None]
    hits: list[Hit]
    timeline: list[Hit | _Verified | Prompt | Finish]
    """For a finish check. Here a `Hit` is an edit after which its command is required."""


class Replayer:
    """Replays checks and caches what they match. Thread-safe."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._scans: dict[bytes, dict[int, _Scan]] = {}
        """By check and log, the most recently used check last."""

    def conversations(self, cwd: str | None) -> list[Conversation]:
        """List the conversations of a folder's project, or all. The oldest comes first."""
        where, values = "1", list[str]()
        if cwd is not None:
            root = projects.checkout_root(cwd)
            where, values = projects.under_folder("project", root, nested=False)
        epoch = self._catalog.index.epoch
        with self._catalog.index.reading(epoch) as database:
            rows = database.execute(
                "SELECT id, session_id, agent, header, updated_at, iif(subagent, parent, NULL),"
                " (SELECT max(id) FROM actions WHERE log = logs.id)"
                f" FROM logs WHERE listed AND {where}",
                values,
            ).fetchall()
        parents = {row[1]: row[5] for row in rows}
        found = []
        for log, session_id, agent, encoded, updated_at, _, last_row in rows:
            header, chain = codec.decode(encoded), [session_id]
            while (parent := parents.get(chain[-1])) and parent not in chain:
                chain.append(parent)
            folder = header.get("cwd") and well_formed(header["cwd"])
            times, version = (header["createdAt"], updated_at), (epoch, last_row)
            found.append(Conversation(log, session_id, chain[-1], agent, folder, *times, version))
        return sorted(found, key=lambda each: (each.created_at, each.log))

    def hits(
        self, checks: Sequence[ScopedCheck], conversations: Sequence[Conversation]
    ) -> list[list[Hit]]:
        """Return what each check matches. A call that a fork has copied counts once."""
        keys = [msgspec.json.encode((replace(c, mode=None), is_global)) for c, is_global in checks]
        with self._lock:
            for key in keys:
                self._scans[key] = self._scans.pop(key, {})
            scans = [self._scans[key] for key in keys]
        if self._update(checks, scans, [each for each in conversations if each.version[1]]):
            self._trim()
        return [_without_copies(_all_hits(by_log, conversations)) for by_log in scans]

    def steps(self, log: int, epoch: int, *, edits: bool = True) -> list[Step]:
        with self._catalog.index.reading(epoch) as database:
            return steps_of(database, log, edits=edits)

    def _update(
        self,
        checks: Sequence[ScopedCheck],
        scans: list[dict[int, _Scan]],
        conversations: list[Conversation],
    ) -> bool:
        """Scan each conversation once, for the checks that lack it. Return whether any did."""

        @cache
        def matcher_for(numbers: tuple[int, ...]) -> Matcher:
            return Matcher([checks[n] for n in numbers])

        files_in, scanned = cache(ProjectFiles), False
        for each in conversations:
            stale = tuple(
                number
                for number, by_log in enumerate(scans)
                if (scan := by_log.get(each.log)) is None or scan.version != each.version
            )
            if stale:
                matcher = matcher_for(stale)
                steps = self.steps(each.log, each.version[0], edits=matcher.reads_edits)
                new = _scan(each, steps, matcher, files_in(each.cwd or "/"))
                for number, scan in zip(stale, new, strict=True):
                    scans[number][each.log] = scan
                scanned = True
                pace()
        return scanned

    def _trim(self) -> None:
        with self._lock:
            size = 0
            for key, by_log in reversed(list(self._scans.items())):
                if size > _MAX_CACHED:
                    del self._scans[key]
                else:
                    size += sum(1 + len(s.hits) + len(s.timeline) for s in list(by_log.values()))


def located_calls(
    steps: Iterable[Step], files: ProjectFiles
) -> Iterator[tuple[Step, list[Action], list[Command | FileChange]]]:
    """Yield each step with its actions, as given and as located.

    The old text of a replaced file is known only if this conversation wrote that file.
    """
    texts: dict[str, str] = {}
    for step in steps:
        if not isinstance(step, Call):
            yield step, [], []
        else:
            actions = actions_of(step.tool, step.arguments.decode())
            yield step, actions, files.locate(actions, lambda path: texts.get(path, ""))
            for edit in actions:
                if isinstance(edit, Edit) and not step.failed:
                    path = files.absolute(edit.path)
                    if edit.removed is None:
                        texts[path] = edit.added
                    elif path in texts:
                        texts[path] = texts[path].replace(edit.removed, edit.added, 1)


def _scan(
    conversation: Conversation, steps: list[Step], matcher: Matcher, files: ProjectFiles
) -> list[_Scan]:
    def hit(call: Call, actions: list[Action], violation: Violation) -> Hit:
        where = conversation.session_id, conversation.main_id, conversation.agent, call.time
        fingerprint = check_log.fingerprint(actions)
        return Hit(*where, violation, call.call_id, fingerprint, call.seq, call.message_id)

    is_main = conversation.main_id == conversation.session_id
    scans = [_Scan(conversation.version, [], []) for _ in matcher.checks]
    for step, actions, located in located_calls(steps, files):
        if not isinstance(step, Call):
            for number in matcher.finishing if is_main else ():
                scans[number].timeline.append(step)
            continue
        broken: dict[int, Violation] = {}
        for action in located:
            for number, line in matcher.broken_by(action).items():
                broken.setdefault(number, check_log.violation(action, line))
            if step.failed or not matcher.finishing:
                continue
            if isinstance(action, Command):
                for number in matcher.satisfied_by(action):
                    scans[number].timeline.append(_Verified(step.time))
            else:
                for number in matcher.required_after(action):
                    missing = check_log.missing_command(matcher.checks[number].check, action.path)
                    scans[number].timeline.append(hit(step, actions, missing))
        for number, violation in broken.items():
            scans[number].hits.append(hit(step, actions, violation))
    return scans


def _all_hits(scans: dict[int, _Scan], conversations: Sequence[Conversation]) -> list[Hit]:
    """Gather the hits. As in a hook, a subagent's calls belong to the turn that started it."""
    hits: list[Hit] = []
    timelines = defaultdict(list)
    for conversation in conversations:
        if scan := scans.get(conversation.log):
            hits += scan.hits
            if scan.timeline:
                timelines[conversation.main_id].append(scan.timeline)
    for family in timelines.values():
        hits += _unverified_turns(heapq.merge(*family, key=lambda each: each.time))
    return hits


def _unverified_turns(timeline: Iterable[Hit | _Verified | Prompt | Finish]) -> Iterator[Hit]:
    edit: Hit | None = None
    for item in timeline:
        if isinstance(item, Hit):
            edit = edit or item
            continue
        if edit and isinstance(item, Finish):
            yield replace(edit, time=item.time)
        edit = None


def _without_copies(hits: list[Hit]) -> list[Hit]:
    """Keep the first of calls that are the same in several sessions."""
    owners: dict[tuple[object, ...], str] = {}
    kept = []
    for hit in hits:
        time = None if len(hit.call_id or "") >= _UNIQUE_ID_CHARS else hit.time
        key = hit.call_id, hit.fingerprint, hit.violation.kind, time
        if owners.setdefault(key, hit.session_id) == hit.session_id:
            kept.append(hit)
    return kept


def pair_up(hits: Sequence[Hit], made: Iterable[Decision]) -> dict[int, Decision]:
    """Find the decision about each hit's call, if there is one. Keys are positions in `hits`."""
    same_text = defaultdict(list)
    for position, hit in enumerate(hits):
        for session_id in {hit.session_id, hit.main_id}:
            same_text[session_id, hit.fingerprint, hit.violation.kind == "finish"].append(position)
    paired: dict[int, Decision] = {}
    for decision in made:
        key = decision.session_id, decision.fingerprint, decision.is_finish
        free = [n for n in same_text.get(key, ()) if n not in paired]
        by_id = [n for n in free if hits[n].call_id == decision.call_id]
        near = [n for n in free if abs(hits[n].time - decision.time) <= _NEAR_MS]
        if by_id or near:
            paired[min(by_id or near, key=lambda n: abs(hits[n].time - decision.time))] = decision
    return paired
