"""pi. It has no hooks, so an extension, pi.js, runs ours as Claude Code would."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part


class Pi(Host):
    name = title = agent = "pi"
    marker, session_variable = "PI_CODING_AGENT", "PI_SESSION_ID"

    def folder(self) -> str:
        return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def history(self) -> str:
        from afterword_cli.hosts.files import read_setting

        chosen = read_setting(os.path.join(self.folder(), "settings.json"), "sessionDir")
        # A relative path names a different folder in each project.
        if not (isinstance(chosen, str) and os.path.isabs(os.path.expanduser(chosen))):
            chosen = os.path.join(self.folder(), "sessions")
        return folder_from("PI_CODING_AGENT_SESSION_DIR", chosen)

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        extension = os.path.join(self.folder(), "extensions", "afterword.js")
        servers = os.path.join(self.folder(), "mcp.json")
        return [
            files.Script("The extension", extension, self, launcher),
            # By default pi offers a server's tools only inside scripts, where the extension
            # could not tell them their conversation.
            files.JsonServer(servers, launcher.mcp(self.name), exposure="direct"),
            files.skill(self.folder()),
        ]
