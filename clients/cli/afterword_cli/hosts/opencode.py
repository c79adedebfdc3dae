"""OpenCode. It has no hooks, so a plugin, opencode.js, runs ours as Claude Code would."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part


class OpenCode(Host):
    name, title, agent = "opencode", "OpenCode", "opencode"
    # The plugin sets the second variable.
    marker, session_variable = "OPENCODE", "OPENCODE_SESSION_ID"
    how_to_rate = (
        f"{Host.how_to_rate} OpenCode then reports that the prompt failed, which is expected."
    )

    def folder(self) -> str:
        return os.path.join(folder_from("XDG_CONFIG_HOME", "~/.config"), "opencode")

    def history(self) -> str:
        return os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "opencode")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        plugin = os.path.join(self.folder(), "plugins", "afterword.js")
        return [files.Script("The plugin", plugin, self, launcher), files.skill(self.folder())]
