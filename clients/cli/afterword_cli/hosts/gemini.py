"""Gemini CLI. Its hooks have Claude Code's shape, under other names and in other units."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import HOOK_TIMEOUT_SECONDS, Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json


class Gemini(Host):
    name, title, agent = "gemini", "Gemini CLI", "gemini"
    marker = "GEMINI_CLI"
    prompt_event, blocking_decision = "BeforeAgent", "deny"

    def folder(self) -> str:
        # Unlike the other hosts' variables, this one stands for `~`.
        return os.path.join(folder_from("GEMINI_CLI_HOME", "~"), ".gemini")

    def history(self) -> str:
        return os.path.join(self.folder(), "tmp")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        hook = {
            "name": "afterword",
            "type": "command",
            "command": files.shell_line(launcher.hook(self.name)),
            "timeout": HOOK_TIMEOUT_SECONDS * 1000,
        }
        settings = os.path.join(self.folder(), "settings.json")
        return [
            files.JsonHook(settings, self.prompt_event, hook),
            files.JsonServer(settings, launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def typed(self, payload: Json) -> str:
        # The files that `@` names are in the prompt already, and do not belong in a note.
        return super().typed(payload).partition("--- Content from referenced files ---")[0]

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return payload.get("hook_event_name") == self.prompt_event
