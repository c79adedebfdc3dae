"""The agents that can run Afterword's hook. A new one is a module here and a line in `HOSTS`.

The hook imports this package at every event, so its modules import nothing slow at the top.
"""

from __future__ import annotations

import os

from afterword_cli.hosts.claude import Claude
from afterword_cli.hosts.codex import Codex
from afterword_cli.hosts.dsh import Dsh
from afterword_cli.hosts.gemini import Gemini
from afterword_cli.hosts.host import Host
from afterword_cli.hosts.opencode import OpenCode
from afterword_cli.hosts.pi import Pi

__all__ = ["HOSTS", "Host", "enclosing_hosts"]

HOSTS: dict[str, Host] = {
    host.name: host for host in (Claude(), Codex(), Gemini(), Pi(), OpenCode(), Dsh())
}


def enclosing_hosts() -> list[Host]:
    """List the hosts that run this process: more than one if an agent has started another."""
    return [host for host in HOSTS.values() if host.session_id() or os.environ.get(host.marker)]
