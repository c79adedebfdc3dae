"""What Afterword knows of a host: its files, and how its hook's input and output are written.

The defaults are Claude Code's hook protocol, which the other hosts follow more or less.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

HOOK_TIMEOUT_SECONDS = 30
"""Only a backstop. The hook gives up sooner by itself, and can then still tell the user."""

START, PROMPT, TOOL, TOOL_RESULT, STOP = (
    f"hook.{name}" for name in ("start", "prompt", "tool", "toolResult", "stop")
)

# Hosts cut a hook's text at 10,000 characters, and what they cut would count as delivered.
_MAX_CHARS = 10_000
_START_REASONS = ("startup", "resume", "clear", "compact", "rewind")
_METHODS = {
    "SessionStart": START,
    "SubagentStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": TOOL,
    "PostToolUse": TOOL_RESULT,
    "PostToolUseFailure": TOOL_RESULT,
    "Stop": STOP,
}


class Host:
    name = ""
    """As `afterword setup` takes it. It is also the name of the host's program."""
    title = ""
    agent = ""
    """As the daemon names its conversations."""
    marker: str
    """A variable that is set for the commands which the host runs."""
    session_variable: str | None = None
    """The variable that tells those commands their conversation."""
    how_to_rate = "To rate an answer, type `-1: what was wrong` or `+1:` as your next prompt."
    prompt_event = "UserPromptSubmit"
    methods = _METHODS
    """The daemon's method for each of the host's events."""

    def folder(self) -> str:
        """Return the folder of its settings."""
        raise NotImplementedError

    def history(self) -> str:
        """Return the folder that its transcripts are in, or will be."""
        return self.folder()

    def parts(self, launcher: Launcher) -> list[Part]:
        """List what `afterword setup` puts in its files. The first is the hook."""
        raise NotImplementedError

    def hook_settings(self, event: str) -> Json:
        """Return what goes beside the command in an event's entry."""
        return {"timeout": HOOK_TIMEOUT_SECONDS}

    def left_to_do(self) -> str | None:
        """Say what only the user can do, before the host will run the hook."""
        return None

    def find_disabling_settings(self) -> list[str]:
        """Describe each setting that keeps the host from running the hook."""
        return []

    def check_folder(self, folder: str) -> str | None:
        """Say why the host runs no hook when it works in this folder, if that is so."""
        return None

    def session_id(self) -> str | None:
        return (self.session_variable and os.environ.get(self.session_variable)) or None

    def sent(self, payload: Json, transcript_name: str) -> bool:
        """Return whether a hook's input comes from this host.

        It is used when there is no `--host`.
        """
        return False

    def request(self, payload: Json) -> tuple[str, Json] | None:
        """Convert a hook's input to a method and its params. None means "ignore this event"."""
        event = self._event(payload)
        if event not in self.methods:
            return None
        method = self.methods[event]
        params = {
            "sessionId": payload.get("session_id"),
            "cwd": os.path.abspath(payload.get("cwd") or "."),
            "agent": self.agent or None,
            "subagentId": payload.get("agent_id") or None,
            "transcriptPath": payload.get("transcript_path") or None,
            "maxChars": _MAX_CHARS if self.takes_context(method, payload) else 0,
        }
        if _has_no_transcript(payload):
            # It must not use up the thumbs-downs that wait for the user's next conversation.
            params["scope"] = "session"
        if method == START:
            source = "subagent" if event == "SubagentStart" else payload.get("source")
            params["reason"] = source if source in (*_START_REASONS, "subagent") else "resume"
        elif method == PROMPT:
            typed = self.typed(payload)
            # A host may submit the reason with which the stop hook sent its agent back.
            if typed and not typed.startswith("[Afterword]"):
                params["prompt"] = typed
            params["midTurn"] = payload.get("mid_turn")
        elif method == STOP:
            params["again"] = payload.get("stop_hook_active")
        else:
            params["tool"], params["input"] = payload["tool_name"], payload["tool_input"]
            params["callId"] = payload.get("tool_use_id")
            if method == TOOL_RESULT:
                params["failed"] = self.tool_failed(payload)
        return method, params

    def takes_context(self, method: str, payload: Json) -> bool:
        """Return whether the model would get context from this event. If not, none is consumed."""
        if method in (TOOL, STOP) or payload.get("no_context"):
            return False
        if method == PROMPT and _has_no_transcript(payload):
            return False
        # An ACP proxy adds the context to each prompt itself, but sees no subagent or compaction.
        is_unseen = bool(payload.get("agent_id")) or payload.get("source") == "compact"
        return is_unseen or "AFTERWORD_PROXY" not in os.environ

    def typed(self, payload: Json) -> str:
        """Return what a person typed of the prompt in a hook's input."""
        # A subagent comes under its parent's `session_id`, and a model wrote its prompt.
        prompt = payload.get("prompt")
        return prompt if isinstance(prompt, str) and not payload.get("agent_id") else ""

    def tool_failed(self, payload: Json) -> bool:
        return self._event(payload) == "PostToolUseFailure"

    def output(self, payload: Json, reply: Json) -> Json:
        """Convert the daemon's reply to the hook's output. No output ever approves a call."""
        event, output, specific = self._event(payload), {}, {}
        if block := reply.get("block"):
            if event == "PreToolUse":
                specific = {"permissionDecision": "deny", "permissionDecisionReason": block}
            else:
                output = {"decision": "block", "reason": block}
        if context := reply.get("context"):
            specific["additionalContext"] = context
        if message := reply.get("message"):
            output["systemMessage"] = message
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": event, **specific}
        return output

    def last_run_path(self, home: str) -> str:
        """Return the path of an empty file, which was last changed when the hook last ran."""
        return os.path.join(home, f"hook-{self.name}.ran")

    def failures_path(self, home: str) -> str:
        """Return the path of a file with a line for each event that the daemon did not answer.

        The line is `down`, `slow` or `error`, or `missing` if the hook itself could not run.
        """
        return os.path.join(home, f"hook-{self.name}.failures")

    def record_run(self, home: str, failure: str | None) -> None:
        os.close(os.open(self.last_run_path(home), os.O_WRONLY | os.O_CREAT, 0o600))
        os.utime(self.last_run_path(home))
        if failure:
            log = os.open(self.failures_path(home), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            os.write(log, f"{failure}\n".encode())
            os.close(log)

    def _event(self, payload: Json) -> str:
        return payload.get("hook_event_name") or self.prompt_event


def _has_no_transcript(payload: Json) -> bool:
    """Return whether this is `codex exec --ephemeral`, or a host's own request, as for a title."""
    return payload.get("transcript_path", "") is None


def folder_from(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def without_leading_tags(prompt: str, name_start: str) -> str:
    """Remove the elements that a host puts before a prompt, whose names start like this."""
    prompt = prompt.lstrip()
    while prompt.startswith(f"<{name_start}"):
        tag = prompt[1:].partition(">")[0]
        prompt = prompt.partition(f"</{tag}>")[2].lstrip()
    return prompt
