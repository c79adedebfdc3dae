"""Decides whether a tool call, or the end of a turn, breaks a lesson.

Decisions are made on the event loop, from lessons that are compiled in advance. `run` saves them
afterwards, so a hook never waits for a write. A restart costs one repeated reminder. A finish check
survives a stop, since the daemon exits when idle, as during a long build. It is lost in a crash.
"""

import contextlib
import json
import logging
import os
import sqlite3
import stat
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import trio
from msgspec.structs import replace

from afterword_daemon.chat import shell
from afterword_daemon.chat.actions import Action, Command, actions_of, joined
from afterword_daemon.common.broadcast import Broadcast, Wakeup
from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.lessons import check_log, checks, hook_state, revisions
from afterword_daemon.lessons.check_log import Decision, Violation
from afterword_daemon.lessons.checks import FileChange, Matcher
from afterword_daemon.lessons.project_files import ProjectFiles
from afterword_daemon.lessons.refusals import PREFIX, refusal
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.checks import has_check
from afterword_schemas.errors import StorageFailed
from afterword_schemas.hooks import (
    HookParams,
    HookReply,
    PromptParams,
    StopParams,
    ToolParams,
    ToolResultParams,
)
from afterword_schemas.lessons import LessonChanged
from afterword_schemas.text import well_formed

T = TypeVar("T")

logger = logging.getLogger(__name__)

_MAX_TURNS, _MAX_FOLDERS = 1000, 200
_MAX_FILE_BYTES = 4 * 2**20
_OPEN_TURN_MS = 24 * 3600 * 1000


class _Checks(NamedTuple):
    """The lessons with checks that apply in one folder, in the order of `matcher`."""

    folder: str
    version: int
    lessons: tuple[LessonRevision, ...]
    matcher: Matcher
    files: ProjectFiles


class _UnverifiedEdit(NamedTuple):
    """The first edit since a finish check's command last succeeded."""

    cwd: str
    path: str
    call_id: str | None
    fingerprint: int
    time: int


_OpenTurns = dict[str, dict[str, _UnverifiedEdit]]
"""By session id and lesson id."""


@dataclass
class _Turn:
    reminders: dict[tuple[str | None, str, str], Decision] = field(default_factory=dict)
    """By subagent, lesson id, and command or path."""
    unverified: dict[str, _UnverifiedEdit] = field(default_factory=dict)
    """By lesson id."""
    sent_back: dict[str, Decision] = field(default_factory=dict)
    """By lesson id."""


class Enforcer:
    """Enforces checks, on the event loop only. Call `invalidate` when lessons change."""

    def __init__(self, store: FeedbackStore, changes: Broadcast[LessonChanged]) -> None:
        self._store = store
        self._lessons_version = 0
        self._changes = changes
        self._checks: dict[str, _Checks] = {}
        self._turns = {key: _Turn(unverified=edits) for key, edits in _take_turns(store).items()}
        self._first_folders: dict[str, str] = {}
        self._folders_to_load: set[str] = set()
        self._unsaved: list[tuple[Decision, list[LessonChanged]]] = []
        self._saving = trio.Lock()
        self._work = Wakeup()

    async def run(self) -> None:
        """Save decisions and compile lessons until cancelled, and then save what is left."""
        try:
            while True:
                await self._work.wait()
                await self.flush()
                while self._folders_to_load:
                    with contextlib.suppress(sqlite3.Error):
                        await self._load(self._folders_to_load.pop())
        finally:
            await self.flush()
            _save_turns(self._store, {key: turn.unverified for key, turn in self._turns.items()})

    async def flush(self) -> None:
        """Save the decisions made so far, and notify subscribers. It cannot be cancelled."""
        with trio.CancelScope(shield=True):
            async with self._saving:
                batch, self._unsaved = self._unsaved, []
                try:
                    if decisions := [decision for decision, _ in batch]:
                        await trio.to_thread.run_sync(self._store.write, check_log.save, decisions)
                except (StorageFailed, sqlite3.Error, OSError) as error:
                    logger.error("%d results of checks could not be saved: %s", len(batch), error)
                for change in (change for _, changes in batch for change in changes):
                    self._changes.send(change)

    def invalidate(self) -> None:
        """Mark all compiled lessons as stale, including those that are being loaded."""
        self._lessons_version += 1

    def forget(self, session_id: str) -> None:
        """Drop a deleted session's turn, so that nothing of it is saved later."""
        self._turns.pop(session_id, None)

    def begin_turn(self, params: HookParams) -> None:
        """Forget the last turn's reminders and edits, and prepare for this turn's calls."""
        turn = self._turns.get(params.session_id)
        prompt = params.prompt if isinstance(params, PromptParams) else None
        # Gemini CLI reports the text that sent the agent back as a prompt.
        is_own_text = turn and turn.sent_back and (prompt is None or prompt.startswith(PREFIX))
        is_mid_turn = isinstance(params, PromptParams) and params.mid_turn
        if not (is_own_text or is_mid_turn or params.subagent_id):
            self._turns.pop(params.session_id, None)
        # The folder may have become part of another project since it was last loaded.
        self._folders_to_load.add(params.cwd)
        self._work.wake()

    async def before_call(self, params: ToolParams) -> HookReply:
        """Decide whether a tool call may run, and record any match."""
        if not (actions := actions_of(params.tool, params.input)):
            return HookReply()
        found, cleared = [], []
        for compiled, handled in await self._checks_for(params):
            if compiled.lessons:
                find = partial(_violations, compiled, _from(params.cwd, actions))
                reads_disk = compiled.matcher.reads_text and any(map(_is_rewrite, actions))
                matches, suspected = await trio.to_thread.run_sync(find) if reads_disk else find()
                found += [each for each in matches if each[0].id not in handled]
                cleared += [each for each in suspected if each not in handled]
        if not found and not cleared:
            return HookReply()

        decision = _decision(params, params.call_id, check_log.fingerprint(actions))
        decision.cleared = cleared
        reminders = self._turn(params).reminders
        stopping: dict[LessonRevision, Violation] = {}
        new_reminders, earlier = {}, []
        for lesson, subject, violation in found:
            decision.violations.setdefault(lesson.id, violation)
            mode, key = lesson.check.mode or "remind", (params.subagent_id, lesson.id, subject)
            if mode == "remind" and key in reminders:
                earlier.append(reminders[key])
            elif mode != "watch" and not _is_late(params):
                stopping.setdefault(lesson, violation)
                new_reminders[key] = decision
        if stopping:
            reminders |= new_reminders
            decision.outcome = "stopped"
        elif retried := [stop for stop in earlier if not stop.superseded]:
            decision.outcome = "retried"
            for stop in retried:
                stop.superseded = True
                self._unsaved.append((stop, []))
        self._record(decision, [lesson for lesson, _, _ in found], stopping)
        return refusal(stopping) if stopping else HookReply()

    async def after_call(self, params: ToolResultParams) -> None:
        """Note which finish checks a successful call makes necessary, or satisfies."""
        if params.failed or not (actions := actions_of(params.tool, params.input)):
            return
        for compiled, handled in await self._checks_for(params):
            if not compiled.matcher.finishing:
                continue
            unverified = self._turn(params).unverified
            for action in compiled.files.locate(_from(params.cwd, actions), lambda path: ""):
                if isinstance(action, Command):
                    for number in compiled.matcher.satisfied_by(action):
                        unverified.pop(compiled.lessons[number].id, None)
                    continue
                call = params.call_id, check_log.fingerprint(actions), now_ms()
                edit = _UnverifiedEdit(compiled.folder, action.path, *call)
                for number in compiled.matcher.required_after(action):
                    if (lesson_id := compiled.lessons[number].id) not in handled:
                        unverified.setdefault(lesson_id, edit)

    async def before_stop(self, params: StopParams) -> HookReply:
        """Send the agent back if a required command is missing, but only once in a turn."""
        turn = self._turns.get(params.session_id)
        if turn is None or params.subagent_id:
            return HookReply()
        may_stop = not (params.again or turn.sent_back)
        stopping: dict[LessonRevision, Violation] = {}
        for lesson_id, edit in list(turn.unverified.items()):
            lessons = (await self._checks_in(edit.cwd)).lessons
            lesson = next((each for each in lessons if each.id == lesson_id), None)
            if lesson is None or not lesson.check.finish_with:
                continue
            if decision := turn.sent_back.get(lesson_id):
                decision.outcome = "retried"
            else:
                decision = _decision(params, edit.call_id, edit.fingerprint)
                violation = check_log.missing_command(lesson.check, edit.path)
                decision.is_finish, decision.violations = True, {lesson_id: violation}
                if may_stop and lesson.check.mode != "watch" and not _is_late(params):
                    decision.outcome = "stopped"
                    stopping[lesson], turn.sent_back[lesson_id] = violation, decision
                else:
                    turn.unverified.pop(lesson_id, None)
            self._record(decision, [lesson], stopping)
        if stopping:
            return refusal(stopping)
        self._turns.pop(params.session_id, None)
        return HookReply()

    def _turn(self, params: HookParams) -> _Turn:
        turn = self._turns.get(params.session_id) or _Turn()
        return _cache_put(self._turns, params.session_id, turn, _MAX_TURNS)

    async def _checks_for(self, params: HookParams) -> list[tuple[_Checks, Container[str]]]:
        """Return the checks of the conversation's first folder and of its present one.

        An agent that changes to a submodule or out of the project keeps the project's lessons.
        With each folder come the ids of the lessons that the first one has already judged.
        """
        session_id = params.session_id
        if (folder := self._first_folders.get(session_id)) is None:
            load = partial(self._store.read, hook_state.load, well_formed(session_id), None)
            state = await trio.to_thread.run_sync(load)
            folder = state.first_cwd if state else params.cwd
        _cache_put(self._first_folders, session_id, folder, _MAX_TURNS)
        first, present = await self._checks_in(folder), await self._checks_in(params.cwd)
        if present.files.root == first.files.root and present.lessons == first.lessons:
            return [(first, ())]
        # A global lesson's paths are relative to each checkout, so it is judged in both.
        return [(first, ()), (present, {each.id for each in first.lessons if each.cwd})]

    async def _checks_in(self, cwd: str) -> _Checks:
        compiled = self._checks.get(cwd)
        if compiled is None or compiled.version != self._lessons_version:
            compiled = await self._load(cwd)
        return compiled

    async def _load(self, cwd: str) -> _Checks:
        def load(version: int) -> _Checks:
            in_use = self._store.read(revisions.in_use, cwd)
            lessons = tuple(each for each in in_use if each.check_json)
            return _Checks(cwd, version, *_compiled(lessons), ProjectFiles(cwd))

        compiled = await trio.to_thread.run_sync(load, self._lessons_version)
        return _cache_put(self._checks, cwd, compiled, _MAX_FOLDERS)

    def _record(
        self,
        decision: Decision,
        matched: Sequence[LessonRevision],
        stopping: Container[LessonRevision],
    ) -> None:
        changes = [
            LessonChanged(
                "",
                "stopped" if lesson in stopping else "matched",
                lesson.id,
                lesson.text,
                decision.session_id,
                decision.cwd,
            )
            for lesson in dict.fromkeys(matched)
        ]
        self._unsaved.append((decision, changes))
        self._work.wake()


@lru_cache(maxsize=16)
def _compiled(lessons: tuple[LessonRevision, ...]) -> tuple[tuple[LessonRevision, ...], Matcher]:
    """Return the lessons that have a check, and their matcher."""
    lessons = tuple(each for each in lessons if has_check(each.check))
    if any(each.check.command or each.check.finish_with for each in lessons):
        shell.invocations("")  # Loads the parser here, and not on the event loop.
    return lessons, Matcher([checks.ScopedCheck(each.check, each.cwd is None) for each in lessons])


def _save_turns(store: FeedbackStore, turns: _OpenTurns) -> None:
    """Store the edits that still need a command, for the next start of the daemon."""
    oldest = now_ms() - _OPEN_TURN_MS
    turns = {
        key: edits for key, edits in turns.items() if any(e.time > oldest for e in edits.values())
    }
    if turns:
        with (
            contextlib.suppress(StorageFailed, sqlite3.Error, OSError),
            store.transaction() as database,
        ):
            database.execute("REPLACE INTO settings VALUES ('open_turns', ?)", (json.dumps(turns),))


def _take_turns(store: FeedbackStore) -> _OpenTurns:
    """Return what `_save_turns` stored, and delete it so that it is used only once."""
    with contextlib.suppress(StorageFailed, sqlite3.Error, OSError, ValueError):
        if saved := store.setting("open_turns"):
            with store.transaction() as database:
                database.execute("DELETE FROM settings WHERE key = 'open_turns'")
            turns: _OpenTurns = msgspec.convert(json.loads(saved), _OpenTurns)
            return turns
    return {}


def _from(cwd: str, actions: list[Action]) -> list[Action]:
    """Make the paths of edits absolute."""
    return [
        each if isinstance(each, Command) else replace(each, path=joined(cwd, each.path))
        for each in actions
    ]


def _violations(
    compiled: _Checks, actions: list[Action]
) -> tuple[list[tuple[LessonRevision, str, Violation]], list[str]]:
    """Return each match with its command or path, and the ids for `Decision.cleared`."""
    matcher, found, suspected = compiled.matcher, [], set[int]()
    located = compiled.files.locate(
        actions, _text_on_disk if matcher.reads_text else lambda path: ""
    )
    for given, action in zip(actions, located, strict=True):
        subject = action.text.strip() if isinstance(action, Command) else action.path
        for number, line in matcher.broken_by(action).items():
            found.append((compiled.lessons[number], subject, check_log.violation(action, line)))
        if _is_rewrite(given) and isinstance(action, FileChange) and action.before:
            suspected.update(matcher.broken_by(action._replace(before="")))
    cleared = {compiled.lessons[n].id for n in suspected} - {lesson.id for lesson, _, _ in found}
    return found, sorted(cleared)


def _is_rewrite(action: Action) -> bool:
    return not isinstance(action, Command) and action.removed is None


def _text_on_disk(path: str) -> str:
    """Return a file's text, or "" if it is missing, too large or not a regular file."""
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_FILE_BYTES:
            return Path(path).read_bytes().decode(errors="replace")
    return ""


def _decision(params: HookParams, call_id: str | None, fingerprint: int) -> Decision:
    return Decision(
        session_id=well_formed(params.session_id),
        agent=well_formed(params.agent or OWN_AGENT),
        cwd=well_formed(params.cwd),
        time=now_ms(),
        call_id=call_id and well_formed(call_id),
        fingerprint=fingerprint,
        violations={},
    )


def _is_late(params: HookParams) -> bool:
    return params.deadline is not None and now_ms() > params.deadline


def _cache_put(cache: dict[str, T], key: str, value: T, limit: int) -> T:
    """Store a value as the newest, and drop the oldest if there are more than `limit`."""
    cache.pop(key, None)
    cache[key] = value
    if len(cache) > limit:
        del cache[next(iter(cache))]
    return value
