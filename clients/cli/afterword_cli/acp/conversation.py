"""One ACP session in the proxy: when it is recorded, and what context the model gets."""

import time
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
from afterword_common.prompts import parse_lesson
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.hooks import HookReply, HookScope, PromptParams, StartParams, StartReason

# The longest that a prompt is held back, as in the hook.
_HOOK_SECONDS = 2.0
# The daemon's deadline is this much earlier, so that its reply has time to arrive.
_REPLY_SECONDS = 0.2


class Conversation:
    """One ACP session. Only `run_hook` may be called by several threads at once."""

    def __init__(self, recorder: Recorder, queue: DaemonQueue) -> None:
        self.recorder = recorder
        self.replay: History | None = None
        """Set while the agent replays the history."""
        self.model = UNKNOWN_MODEL
        self._queue = queue
        self._turn = Turn()
        self._unanswered = 0
        self._underway = False
        """The agent has answered a real prompt, so any transcript of its own exists by now."""

    def run_hook(self, typed: str, scope: HookScope | None) -> HookReply:
        """Ask the daemon what goes with a prompt. Without a `scope`, only save a `lesson:`."""
        is_lesson = parse_lesson(typed) is not None
        if scope is None and not is_lesson:
            return HookReply()
        deadline = int((time.time() + _HOOK_SECONDS - _REPLY_SECONDS) * 1000)

        def request(client: Client) -> HookReply:
            params = PromptParams(
                **self.recorder.hook_fields(),
                scope=scope,
                max_chars=None if scope else 0,
                deadline=deadline,
                prompt=typed,
                mid_turn=bool(self._unanswered),
            )
            return client.request(methods.HOOK_PROMPT, params)

        try:
            return self._queue.ask(request, _HOOK_SECONDS)
        except (AfterwordError, TimeoutError):
            unsure = "Afterword did not answer, so this lesson may not have been saved."
            return HookReply(message=unsure if is_lesson else None)

    def asked(self, blocks: list[Json]) -> None:
        """Record a prompt. One that is sent before the last is answered joins its turn."""
        self._unanswered += 1
        self._record([Prompt(blocks)])

    def updated(self, update: Json) -> None:
        self.note_model(update)
        if self.replay is not None:
            self.replay.add(update)
        elif update.get("sessionUpdate") == "compaction_update":
            if update.get("status") == "completed":
                self._report_loss("compact")
        # Outside a turn an agent may be replaying, by a method that is not known here.
        elif self._unanswered and (steps := self._turn.add(update, self.model)):
            self._underway = True
            self._record(steps)

    def terminal_showed(self, terminal_id: str, output: str) -> None:
        self._turn.terminal_showed(terminal_id, output)

    def answered(self, response: Json, had_context: bool, command: str | None) -> None:
        """End a prompt's turn. `command` is the slash command that the prompt was."""
        reason, turn = reason_of(response), self._turn
        succeeded = reason["kind"] in ("completed", "max-tokens")
        # A command may be answered before the agent has begun its transcript.
        self._underway |= command is None
        self._unanswered -= 1
        if not self._unanswered:
            self._turn = Turn()
            self._record(turn.end(reason))
        if had_context and not (succeeded and turn.answered):
            # An agent may drop a prompt that failed or was cancelled, and its context with it.
            self._report_loss("rewind")
        elif command == "compact" and succeeded:
            self._report_loss("compact")

    def loaded(self, *, succeeded: bool) -> None:
        history, self.replay = self.replay, None
        if succeeded and history:
            self._underway = True
            self._record([history])

    def note_model(self, holder: Json) -> None:
        """Read the model from a message with the session's options, in their new or old form."""
        named = [holder.get("modelId"), (holder.get("models") or {}).get("currentModelId")]
        for option in holder.get("configOptions") or ():
            if option.get("category") == "model":
                named.append(option.get("currentValue"))
        self.model = next((n for n in reversed(named) if n and isinstance(n, str)), self.model)

    def close(self) -> None:
        """Record what the agent had said when it exited."""
        self._underway = True
        self._record(self._turn.end(INTERRUPTED) if self._unanswered else [])

    def _record(self, pieces: Sequence[Piece | History]) -> None:
        self.recorder.add(pieces)
        if self._underway and not self.recorder.is_idle:
            self._queue.retry(self.recorder.store)

    def _report_loss(self, reason: StartReason) -> None:
        """Report that the model may have lost context, so that the next prompt restores it."""

        def report(client: Client) -> None:
            params = StartParams(**self.recorder.hook_fields(), reason=reason, max_chars=0)
            client.request(methods.HOOK_START, params)

        self._queue.retry(report)
