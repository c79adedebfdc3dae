"""Claude Code."""

from __future__ import annotations

import os
import sys

from afterword_cli.hosts.host import Host, folder_from, without_leading_tags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

_TOOLS = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"
_MATCHERS = {
    "UserPromptSubmit": None,
    "SessionStart": None,
    "SubagentStart": None,
    # Monitor runs a command too, but returns as soon as it has started.
    "PreToolUse": f"{_TOOLS}|Monitor",
    "PostToolUse": _TOOLS,
    "PostToolUseFailure": "Bash|PowerShell",
    "Stop": None,
}


class Claude(Host):
    name, title, agent = "claude", "Claude Code", "claude-code"
    marker, session_variable = "CLAUDECODE", "CLAUDE_CODE_SESSION_ID"

    def folder(self) -> str:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def history(self) -> str:
        return os.path.join(self.folder(), "projects")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        command = files.HookCommand.of(self, launcher)
        if sys.platform == "win32":
            command = command.for_any_windows_shell()
        # A user's MCP servers are not among the settings, but beside the default folder.
        servers = os.path.join(folder_from("CLAUDE_CONFIG_DIR", "~"), ".claude.json")
        return [
            files.JsonHook(self._settings(), _MATCHERS, command, self.hook_settings),
            files.JsonServer(servers, launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def find_disabling_settings(self) -> list[str]:
        from afterword_cli.hosts.files import read_setting

        if read_setting(self._settings(), "disableAllHooks"):
            return [f"`disableAllHooks` is set in {self._settings()}."]
        return []

    def check_folder(self, folder: str) -> str | None:
        from afterword_cli.hosts.files import read_setting

        for name in ("settings.local.json", "settings.json"):
            path = os.path.join(folder, ".claude", name)
            if path != self._settings() and read_setting(path, "disableAllHooks"):
                return f"`disableAllHooks` is set in {path}."
        return None

    def typed(self, payload: Json) -> str:
        # Timers, other agents and finished tasks submit prompts too.
        if payload.get("source", "user") not in ("user", "sdk"):
            return ""
        # The editors' extensions put the open file and the selection first.
        prompt = without_leading_tags(super().typed(payload), "ide_")
        # Pasted text is wrapped in tags, and the closing one has the id too.
        for tag in ('<pasted_content id="', '</pasted_content id="'):
            first, *rest = prompt.split(tag)
            prompt = first + "".join(piece.partition('">')[2] for piece in rest)
        return prompt

    def output(self, payload: Json, reply: Json) -> Json:
        # A blocked stop is shown as a hook error. From 2.1.163 on, context sends the agent back
        # too, without the error. The input has no version, but `prompt_id` came later, in 2.1.196.
        if payload.get("hook_event_name") == "Stop" and "prompt_id" in payload:
            reply = reply | {"block": None, "context": reply.get("block")}
        return super().output(payload, reply)

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return transcript_name == f"{payload.get('session_id')}.jsonl"

    def _settings(self) -> str:
        return os.path.join(self.folder(), "settings.json")
