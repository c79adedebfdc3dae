"""Claude Code."""

from __future__ import annotations

import os
import sys

from afterword_cli.hosts.host import HOOK_TIMEOUT_SECONDS, Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json


class Claude(Host):
    name, title, agent = "claude", "Claude Code", "claude-code"
    marker, session_variable = "CLAUDECODE", "CLAUDE_CODE_SESSION_ID"

    def folder(self) -> str:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def history(self) -> str:
        return os.path.join(self.folder(), "projects")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        words = launcher.hook(self.name)
        run: Json = {"command": files.shell_line(words)}
        if sys.platform == "win32":
            # A line would go to Git Bash or else to PowerShell, and no quoting suits both.
            run = files.command_and_args(words)
        hook = {"type": "command", **run, "timeout": HOOK_TIMEOUT_SECONDS}
        # A user's MCP servers are not among the settings, but beside the default folder.
        servers = os.path.join(folder_from("CLAUDE_CONFIG_DIR", "~"), ".claude.json")
        return [
            files.JsonHook(os.path.join(self.folder(), "settings.json"), self.prompt_event, hook),
            files.JsonServer(servers, launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def typed(self, payload: Json) -> str:
        # Timers, other agents and finished tasks submit prompts too.
        if payload.get("source", "user") not in ("user", "sdk"):
            return ""
        prompt = super().typed(payload).lstrip()
        # The editors' extensions put the open file and the selection first.
        while prompt.startswith("<ide_"):
            tag = prompt[1:].partition(">")[0]
            prompt = prompt.partition(f"</{tag}>")[2].lstrip()
        return prompt

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return transcript_name == f"{payload.get('session_id')}.jsonl"
