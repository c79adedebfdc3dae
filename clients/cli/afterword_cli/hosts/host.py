"""What every host tells Afterword about itself. The defaults are Claude Code's hook protocol."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

HOOK_TIMEOUT_SECONDS = 30
"""Only a backstop. The hook gives up sooner by itself, and can then still tell the user."""


class Host:
    name: str
    """As `afterword setup` takes it. It is also the name of the host's program."""
    title: str
    agent: str
    """As the daemon names its conversations."""
    marker: str
    """A variable that is set for the commands which the host runs."""
    session_variable: str | None = None
    """The variable that tells those commands their conversation."""
    how_to_rate = "To rate an answer, type `-1: what was wrong` or `+1:` as your next prompt."
    prompt_event = "UserPromptSubmit"
    blocking_decision = "block"

    def folder(self) -> str:
        """Where its settings are."""
        raise NotImplementedError

    def history(self) -> str:
        """The folder that its transcripts are in, or will be."""
        return self.folder()

    def parts(self, launcher: Launcher) -> list[Part]:
        """What `afterword setup` puts in its files. The first is the hook."""
        raise NotImplementedError

    def left_to_do(self) -> str | None:
        """What only the user can do, before the host will run the hook."""
        return None

    def sent(self, payload: Json, transcript_name: str) -> bool:
        """Whether a hook's input is this host's. It is asked when the hook has no `--host`."""
        return False

    def typed(self, payload: Json) -> str:
        """What a person typed of the prompt in a hook's input."""
        # A subagent comes under its parent's `session_id`, and a model wrote its prompt.
        return "" if payload.get("agent_id") else payload.get("prompt") or ""

    def session_id(self) -> str | None:
        return (self.session_variable and os.environ.get(self.session_variable)) or None

    def adding(self, context: str) -> Json:
        """The hook's output that gives the model a text along with the prompt."""
        output = {"hookEventName": self.prompt_event, "additionalContext": context}
        return {"hookSpecificOutput": output}

    def blocking(self, reason: str) -> Json:
        """The hook's output that keeps the prompt from the model, and shows the user a text."""
        return {"decision": self.blocking_decision, "reason": reason}

    def last_run_path(self, home: str) -> str:
        """An empty file, whose time of change is when the hook last ran."""
        return os.path.join(home, f"hook-{self.name}.ran")


def folder_from(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))
