"""Codex."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

# Codex cuts a hook's context at 2,500 tokens of four bytes each, which 3,400 Chinese characters
# pass. This many hold the longest digest in any language.
_CONTEXT_TOKENS = 10_000
_TOOLS = "Bash|apply_patch"
_MATCHERS = {
    "UserPromptSubmit": None,
    "SessionStart": None,
    "SubagentStart": None,
    "PreToolUse": _TOOLS,
    "PostToolUse": _TOOLS,
    "Stop": None,
}


class Codex(Host):
    name, title, agent = "codex", "Codex", "codex"
    marker = session_variable = "CODEX_THREAD_ID"

    def folder(self) -> str:
        return folder_from("CODEX_HOME", "~/.codex")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        command = files.HookCommand.of(self, launcher)
        return [
            files.JsonHook(self._file("hooks.json"), _MATCHERS, command, self.hook_settings),
            files.TomlServer(self._file("config.toml"), launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def hook_settings(self, event: str) -> Json:
        # Codex warns of a limit on an event that takes no context.
        limit = {} if event == "Stop" else {"additionalContextLimit": _CONTEXT_TOKENS}
        return super().hook_settings(event) | limit

    def left_to_do(self) -> str:
        # Codex keeps a hash of what was trusted, so only a run shows that this hook is.
        return "Codex runs a new or changed hook only once you trust it: type /hooks in Codex."

    def find_disabling_settings(self) -> list[str]:
        from afterword_cli.hosts.files import read_setting

        config = self._file("config.toml")
        return [
            f"`{name} = false` is set under [features] in {config}."
            for name in ("hooks", "codex_hooks")
            if read_setting(config, "features", name) is False
        ]

    def typed(self, payload: Json) -> str:
        # The editors' extensions and the desktop app put what is open or attached first.
        prompt = super().typed(payload)
        for heading in ("\n## My request for Codex:", "\n## My request:"):
            if prompt.lstrip().startswith(("# ", "<")) and heading in prompt:
                return prompt.partition(heading)[2]
        return prompt

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return transcript_name.startswith("rollout-")

    def _file(self, name: str) -> str:
        return os.path.join(self.folder(), name)
