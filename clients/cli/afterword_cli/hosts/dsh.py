"""DeepSeek Harness. It runs Claude Code's hooks through a bridge that the user has to install."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

_BRIDGE = "@deepseek-ai/dsh-hooks-claude-code"


class Dsh(Host):
    name, title, agent = "dsh", "DSH", "dsh"
    marker, session_variable = "DSH_SHELL", "DSH_SESSION_ID"
    how_to_rate = "Rate answers with DSH's own thumbs."

    def folder(self) -> str:
        return folder_from("DSH_HOME", "~/.dsh")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        # The bridge drops a blocked prompt's reason, so a note that could not be saved would be
        # lost without a word. DSH has thumbs of its own.
        command = files.HookCommand.of(self, launcher, rate=False)
        hooks = os.path.join(self.folder(), "afterword-hooks.json")
        bridge: Json = {"id": "afterword-hook", "name": _BRIDGE, "config": {"configPath": hooks}}
        if not self._has_bridge():
            # This patch applies to every profile, and none must be sent to load a missing package.
            bridge["disabled"] = True
        server = files.command_and_args(launcher.mcp(self.name))
        client = {
            "id": "afterword-mcp",
            "name": "@deepseek-ai/dsh-mcp-client",
            "config": {"serverName": "afterword", "transport": "stdio", **server},
        }
        return [
            files.JsonHook(hooks, {self.prompt_event: None}, command, self.hook_settings),
            files.CordisPlugins(os.path.join(self.folder(), "cordis.patch.yml"), [bridge, client]),
            files.skill(self.folder()),
        ]

    def left_to_do(self) -> str | None:
        if self._has_bridge():
            return None
        return (
            "DSH ships no hook bridge, so the hook is turned off. For each of your profiles, run\n"
            f"  dsh plugin --profile NAME add {_BRIDGE} @deepseek-ai/dsh-hook-protocol\n"
            "and then `afterword setup dsh --apply` again."
        )

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return transcript_name.startswith("session.")

    def _has_bridge(self) -> bool:
        """Return whether every profile finds the bridge, in its own folder or in the one above."""
        from pathlib import Path

        shared, package = Path(self.folder(), "profiles"), Path("node_modules", _BRIDGE)
        found = [(manifest.parent / package).exists() for manifest in shared.glob("*/package.json")]
        return (shared / package).exists() or (bool(found) and all(found))
