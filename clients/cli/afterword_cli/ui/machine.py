"""Describes this machine for an empty page: its agents, and the command that attaches them."""

import os
import shutil
from typing import Any

import msgspec

from afterword import Client
from afterword_cli.hosts.files.launcher import Launcher, shell_line


def describe(home: str) -> dict[str, Any]:
    with Client(home) as client:
        agents = client.agents()
    launcher = Launcher.installed(home)
    found = shutil.which("afterword")
    # The short name will do only if it means this installation.
    if found and os.path.samefile(found, launcher.program[0]):
        launcher = Launcher(["afterword"], home)
    return {"agents": msgspec.to_builtins(agents), "command": shell_line(launcher.words("attach"))}
