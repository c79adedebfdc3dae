"""One ACP session as the proxy follows it: what is recorded when, and what the model is told."""

import contextlib
import functools
from collections.abc import Sequence

from afterword import AfterwordError, Client
from afterword_cli.acp.clerk import Clerk
from afterword_cli.acp.recorder import Recorder
from afterword_cli.acp.turns import (
    COMPLETED,
    INTERRUPTED,
    UNKNOWN_MODEL,
    History,
    Piece,
    Prompt,
    Turn,
    reason_of,
)
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.feedback import ConsumeParams, Digest, DigestParams, DigestScope

# The longest that a prompt is held back, as in the hook.
_DIGEST_SECONDS = 2.0


class Conversation:
    """The caller keeps its threads from using this at the same time, except for `digest`."""

    def __init__(self, recorder: Recorder, clerk: Clerk) -> None:
        self.recorder = recorder
        self.replay: History | None = None
        """Set while the agent replays the history."""
        self.model = UNKNOWN_MODEL
        self._clerk = clerk
        self._turn = Turn()
        self._unanswered = 0
        self._in_flight: Digest | None = None
        self._compacted = False
        self._underway = False
        """The agent has answered a real prompt, so any transcript of its own exists by now."""

    def digest(self, scope: DigestScope) -> Digest | None:
        """What goes with the next prompt. Nothing if it is under way, or the daemon is slow."""

        def fetch(client: Client) -> Digest:
            params = DigestParams(self.recorder.session_id, scope, self.recorder.cwd, lessons=True)
            params.compacted = self._compacted or None
            return client.request(methods.FEEDBACK_DIGEST, params)

        with contextlib.suppress(AfterwordError, TimeoutError):
            if self._in_flight is None and (got := self._clerk.ask(fetch, _DIGEST_SECONDS)).text:
                self._in_flight = got
                return got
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

    def answered(self, response: Json, digest: Digest | None, *, was_command: bool) -> None:
        """A slash command may be answered before the agent has begun its transcript."""
        reason, turn = reason_of(response), self._turn
        self._underway |= not was_command
        self._unanswered -= 1
        if not self._unanswered:
            self._turn = Turn()
            self._record(turn.end(reason))
        if digest is not None:
            self._in_flight = None
            if turn.answered and reason["kind"] in (COMPLETED["kind"], "max-tokens"):
                self._compacted = False
                self._clerk.insist(functools.partial(self._consume, digest))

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
            self._clerk.insist(self.recorder.store)

    def _consume(self, digest: Digest, client: Client) -> None:
        params = ConsumeParams(self.recorder.session_id, digest.items, digest.lessons)
        client.request(methods.FEEDBACK_CONSUME, params)
