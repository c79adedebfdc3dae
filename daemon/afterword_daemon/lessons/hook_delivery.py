"""Answers a hook event with the context that is due, and records that it was delivered.

To notice a rewind or a compaction, it reads the transcript's newest lines itself, so it does not
wait for the session's worker to index or copy that transcript.
"""

import contextlib
import copy
import os
import sqlite3
from functools import partial
from typing import NamedTuple

import trio

from afterword_common.digests import THUMBS_DOWN
from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.common.clock import now_ms
from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback import regeneration
from afterword_daemon.feedback.digest_history import DigestHistoryCache
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import retrying
from afterword_daemon.index.record import Record
from afterword_daemon.lessons import delivery, hook_context, hook_state, repository
from afterword_daemon.lessons.hook_context import Context, Relatives
from afterword_daemon.lessons.hook_state import HookState
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sources import agents
from afterword_daemon.sources.transcripts import tail
from afterword_daemon.sources.transcripts.files import FileSource
from afterword_daemon.sources.transcripts.tail import ContextChange
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas.errors import AfterwordError, StorageFailed
from afterword_schemas.feedback import ConsumeParams, DigestLesson
from afterword_schemas.hooks import (
    HookParams,
    HookReply,
    PreviewHookParams,
    PromptParams,
    StartParams,
    StartReason,
    ToolResultParams,
)
from afterword_schemas.lessons import LessonChanged

# Some conversations have no transcript to read, such as DSH's. Their worker usually needs a few
# milliseconds for the last turn. If it takes longer than this, the next event sees its result.
_WORKER_SECONDS = 0.25


class _Indexed(NamedTuple):
    """What the index knows of a conversation. `digest_lines` are in the model's history."""

    record: Record | None
    relatives: Relatives
    digest_lines: frozenset[str]


class HookDelivery:
    """Delivers context to hooks."""

    def __init__(
        self,
        store: FeedbackStore,
        catalog: Catalog,
        workers: Workers,
        sync: Synchronizer,
        config: DigestConfig,
        changes: Broadcast[LessonChanged],
    ) -> None:
        self._store, self._catalog, self._workers, self._sync = store, catalog, workers, sync
        self._config = config
        self._changes = changes
        self.histories = DigestHistoryCache()
        # Events take turns, so that parallel tool calls do not all get the same context.
        self._turns = trio.CapacityLimiter(1)

    async def deliver(self, params: HookParams, *, record: bool = True) -> HookReply:
        """Return the context that is due at any event, in mid-turn too, and mark it delivered."""
        if not self._config.enabled:
            return HookReply()
        indexed = await self._read_index(params)
        work = partial(self._deliver, params, indexed, record)
        return await trio.to_thread.run_sync(work, limiter=self._turns)

    async def preview(self, params: PreviewHookParams) -> HookReply:
        """Return what an ordinary prompt would get, given the params of the last one."""
        session_id = params.session_id
        state = await trio.to_thread.run_sync(self._store.read, hook_state.load, session_id, None)
        if state is None:
            log = await self._workers.run(session_id, self._sync.open)
            # The root folder is in no project, so it has only the global lessons.
            state = HookState("", cwd=self._catalog.folder_of(log.header) or "/", agent=log.agent)
        prompt = PromptParams(
            session_id=session_id,
            cwd=state.cwd,
            agent=state.agent,
            transcript_path=state.transcript_path,
            scope=params.scope or state.scope,
            max_chars=state.max_chars,
        )
        return await self.deliver(prompt, record=False)

    async def _read_index(self, params: HookParams) -> _Indexed:
        def look_up() -> tuple[Record | None, list[str]]:
            return self._catalog.listed(params.session_id), self._catalog.task_of(params.session_id)

        def sync(session: Session) -> frozenset[str]:
            return self.histories.digest_lines(self._sync.sync_session(session))

        lines = frozenset[str]()
        record, task = await trio.to_thread.run_sync(retrying, look_up)
        is_own_context = params.subagent_id is None
        # Searching for a session that is not indexed lists every attached folder, which is too
        # slow for each tool call.
        is_stored = record is not None or not isinstance(params, ToolResultParams)
        needs_sync = is_own_context and is_stored and not _has_transcript(params)
        if needs_sync and not self._workers.is_slow(params.session_id):
            with trio.move_on_after(_WORKER_SECONDS), contextlib.suppress(AfterwordError):
                lines = await self._workers.run(params.session_id, sync)
            record, task = await trio.to_thread.run_sync(retrying, look_up)
        reasons: list[int] = []
        if is_own_context and record is not None and record.header is not None:
            with trio.move_on_after(_WORKER_SECONDS), contextlib.suppress(AfterwordError):
                header, agent = record.header_fields(), record.agent
                reasons = await regeneration.find_reasons(self._store, self._workers, header, agent)
                # A fork's transcript may only refer to its parent's history. The index follows it.
                if reasons and not needs_sync:
                    lines = await self._workers.run(params.session_id, sync)
        return _Indexed(record, Relatives(task, reasons), lines)

    def _deliver(self, params: HookParams, indexed: _Indexed, record: bool) -> HookReply:
        reason = params.reason if isinstance(params, StartParams) else None
        if reason == "subagent" and params.subagent_id is None:
            # Without an id, nothing can be remembered of it. Its parent's state must not change.
            params.subagent_id, record = f"subagent of {params.session_id}", False
        stored = self._store.read(hook_state.load, params.session_id, params.subagent_id)
        state = _current_state(stored, params, reason)
        change = _find_change(params, state, indexed, is_new=stored is None or reason == "resume")
        in_history = state.apply(change)
        if indexed.relatives.fork_reasons:
            in_history |= {line for line in indexed.digest_lines if line.startswith(THUMBS_DOWN)}
        planned = copy.deepcopy(state)
        context = self._store.read(
            hook_context.choose, params, planned, indexed.relatives, in_history, self._config
        )
        if params.deadline is None or now_ms() <= params.deadline:
            state = planned
        else:
            # Nobody will read the reply, but a loss of context must still be remembered.
            context = Context()
        if record:
            # If this cannot be stored, the context is still sent, and is sent again next time.
            with contextlib.suppress(StorageFailed, sqlite3.Error, OSError):
                self._record(params, state, context, indexed, is_new=stored is None)
        lesson_ids = [lesson.id for lesson in context.lessons]
        return HookReply(context.text, context.message, lesson_ids=lesson_ids or None)

    def _record(
        self,
        params: HookParams,
        state: HookState,
        context: Context,
        indexed: _Indexed,
        *,
        is_new: bool,
    ) -> None:
        # `feedback.digest` reads these, and is never asked about a subagent under its parent's id.
        lessons = context.lessons if params.subagent_id is None else ()
        delivered = ConsumeParams(
            params.subagent_id or params.session_id,
            [delivery.item_of(entry) for entry in context.entries],
            [DigestLesson(lesson.id, lesson.version) for lesson in lessons],
        )
        next_seq = indexed.record.state.next_seq if indexed.record else 0
        # Gemini CLI reports a subagent's calls as its parent's, so a subagent may get this context.
        if context.text is not None and isinstance(params, ToolResultParams):
            state.is_unconfirmed = state.agent == "gemini"
        # Not synced to disk: after a power cut, the context is merely delivered again.
        with self._store.transaction(synced=False) as database:
            if is_new:
                hook_state.delete_old(database)
                repository.store_agreements(
                    database, repository.new_agreements(database, params.cwd)
                )
            hook_state.save(database, params.session_id, params.subagent_id, state)
            delivery.consume(database, delivered, next_seq)
            hook_state.mark_announced(database, context.suggestion_ids)
        if context.text is not None:
            changed = LessonChanged("", "delivered", session_id=params.session_id, cwd=params.cwd)
            self._changes.send(changed)


def _current_state(
    state: HookState | None, params: HookParams, reason: StartReason | None
) -> HookState:
    """Return the stored state or a new one, with the params of this event."""
    if state is None or reason in ("startup", "clear"):
        is_start = params.subagent_id is None and reason in (None, "startup", "clear")
        state = HookState(params.cwd, started_at=now_ms() if is_start else 0)
    state.cwd, state.agent = params.cwd, params.agent or state.agent
    state.scope = params.scope or state.scope or "task"
    if isinstance(params, PromptParams):
        state.max_chars = params.max_chars
    return state


def _find_change(
    params: HookParams, state: HookState, indexed: _Indexed, *, is_new: bool
) -> ContextChange:
    """Find what has happened to the context since the last event. `is_new` assumes the worst."""
    change = ContextChange()
    if params.subagent_id is None and _has_transcript(params):
        change = _read_transcript(params.transcript_path or "", state, from_start=is_new)
    elif params.subagent_id is None and indexed.record is not None:
        log, before = indexed.record.state, state.log_version
        state.log_version = log.rewrites, log.compacted_at
        rewrites, compacted_at = before or (log.rewrites, -1)
        change.rewound, change.compacted = log.rewrites != rewrites, log.compacted_at > compacted_at
        change.digest_lines = set(indexed.digest_lines)
    change.compacted |= is_new
    if isinstance(params, StartParams) and params.reason != "resume":
        # The host knows of this before its transcript shows it.
        return ContextChange(rewound=params.reason == "rewind" or change.rewound, compacted=True)
    if isinstance(params, PromptParams) and not params.mid_turn:
        was_unconfirmed, state.is_unconfirmed = state.is_unconfirmed, False
        # A prompt that was cancelled may be the one that is being edited and sent again.
        if was_unconfirmed or change.has_unanswered_digest:
            return ContextChange(rewound=True)
    return change


def _read_transcript(path: str, state: HookState, *, from_start: bool) -> ContextChange:
    has_moved = state.position is not None and path != state.transcript_path
    position = tail.Position() if from_start or has_moved else state.position or tail.Position()
    change = ContextChange()
    state.transcript_path, state.position = path, position
    with contextlib.suppress(OSError):
        if source := _source_of(path, state.agent):
            change, state.position = tail.read(source, path, position)
    change.compacted |= has_moved
    return change


def _has_transcript(params: HookParams) -> bool:
    """Return whether the event names a file of JSON lines that `tail` may be able to read."""
    path, source = params.transcript_path or "", agents.source_for(params.agent or "")
    is_readable = params.agent is None or isinstance(source, FileSource)
    return is_readable and os.path.isabs(path) and path.endswith(".jsonl") and "\0" not in path


def _source_of(path: str, agent: str | None) -> FileSource | None:
    if agent is not None:
        sources = [agents.source_for(agent)]
    else:
        sources = [each for each in agents.SOURCES if os.path.isfile(path) and each.recognise(path)]
    return next((each for each in sources if isinstance(each, FileSource)), None)
