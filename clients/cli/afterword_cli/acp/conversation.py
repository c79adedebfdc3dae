"""One ACP session as the proxy follows it: what is recorded when, and what the model is told."""

import contextlib
import functools
from collections.abc import Sequence

from afterword import AfterwordError, Client
from afterword_cli.acp.daemon_queue import DaemonQueue
from afterword_cli.acp.recorder import Recorder
from afterword_cli.acp.turns import (
    INTERRUPTED,
    UNKNOWN_MODEL,
    History,
    Piece,
    Prompt,
    Turn,
    reason_of,
)
from afterword_common.projects import project_of
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.feedback import ConsumeParams, Digest, DigestParams, DigestScope

# The longest that a prompt is held back, as in the hook.
_DIGEST_SECONDS = 2.0
# By a word of its ACP name. An agent is not given the lessons in the file that it reads itself.
_AGENTS = {"codex": "codex", "claude": "claude-code", "gemini": "gemini"}


class Conversation:
    """The caller keeps its threads from using this at the same time, except for `digest`."""

    def __init__(self, recorder: Recorder, queue: DaemonQueue) -> None:
        self.recorder = recorder
        self.replay: History | None = None
        """Set while the agent replays the history."""
        self.model = UNKNOWN_MODEL
        self._queue = queue
        self._turn = Turn()
        self._unanswered = 0
        self._digest_in_flight = False
        self._compacted = False
        self._underway = False
        """The agent has answered a real prompt, so any transcript of its own exists by now."""

    def digest(self, scope: DigestScope) -> Digest | None:
        """What goes with the next prompt. None if the agent has one, or the daemon is slow."""
        with contextlib.suppress(AfterwordError, TimeoutError):
            if not self._digest_in_flight:
                digest = self._queue.ask(functools.partial(self._fetch, scope), _DIGEST_SECONDS)
                self._digest_in_flight = digest.text is not None
                return digest if digest.text is not None else None
        return None

    def asked(self, blocks: list[Json]) -> None:
        """A prompt that is sent before the last one is answered joins its turn."""
        self._unanswered += 1
        self._record([Prompt(blocks)])

    def updated(self, update: Json) -> None:
        self.note_model(update)
        if self.replay is not None:
            self.replay.add(update)
        elif update.get("sessionUpdate") == "compaction_update":
            self._compacted |= update.get("status") == "completed"
        # Outside a turn an agent may be replaying, by a method that is not known here.
        elif self._unanswered and (steps := self._turn.add(update, self.model)):
            self._underway = True
            self._record(steps)

    def terminal_showed(self, terminal_id: str, output: str) -> None:
        self._turn.terminal_showed(terminal_id, output)

    def answered(self, response: Json, digest: Digest | None, command: str | None) -> None:
        """`command` is the slash command that the prompt was."""
        reason, turn = reason_of(response), self._turn
        succeeded = reason["kind"] in ("completed", "max-tokens")
        # A command may be answered before the agent has begun its transcript.
        self._underway |= command is None
        self._compacted |= command == "compact" and succeeded
        self._unanswered -= 1
        if not self._unanswered:
            self._turn = Turn()
            self._record(turn.end(reason))
        if digest is not None:
            if succeeded and turn.answered:
                self._compacted = False
                self._queue.retry(functools.partial(self._consume, digest))
            self._digest_in_flight = False

    def loaded(self, *, succeeded: bool) -> None:
        history, self.replay = self.replay, None
        if succeeded and history:
            self._underway = True
            self._record([history])

    def note_model(self, holder: Json) -> None:
        """From anything that carries the session's options, in their present or earlier form."""
        named = [holder.get("modelId"), (holder.get("models") or {}).get("currentModelId")]
        for option in holder.get("configOptions") or ():
            if option.get("category") == "model":
                named.append(option.get("currentValue"))
        self.model = next((n for n in reversed(named) if n and isinstance(n, str)), self.model)

    def close(self) -> None:
        """The agent has gone. What it had said so far is kept."""
        self._underway = True
        self._record(self._turn.end(INTERRUPTED) if self._unanswered else [])

    def _record(self, pieces: Sequence[Piece | History]) -> None:
        self.recorder.add(pieces)
        if self._underway and not self.recorder.is_idle:
            self._queue.retry(self.recorder.store)

    def _fetch(self, scope: DigestScope, client: Client) -> Digest:
        cwd, name = self.recorder.cwd, self.recorder.provider.lower()
        project = project_of(cwd) if cwd else None
        params = DigestParams(
            self.recorder.session_id,
            "task" if scope == "project" and project is None else scope,
            project or cwd,
            lessons=True,
            agent=next((agent for word, agent in _AGENTS.items() if word in name), None),
            compacted=self._compacted or None,
        )
        return client.request(methods.FEEDBACK_DIGEST, params)

    def _consume(self, digest: Digest, client: Client) -> None:
        params = ConsumeParams(self.recorder.session_id, digest.items, digest.lessons)
        client.request(methods.FEEDBACK_CONSUME, params)
