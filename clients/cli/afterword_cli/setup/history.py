"""Attaches a host's history for `setup`. Each function returns what to tell the user."""

from pathlib import Path

from afterword import Client
from afterword.paths import real
from afterword_cli.hosts import Host
from afterword_cli.setup.installing import Receipt
from afterword_cli.terminal import output
from afterword_schemas import methods
from afterword_schemas.daemon import AttachParams


def attach(client: Client, host: Host, receipt: Receipt) -> str:
    """Attach the history, even if empty, so that the agent's very first conversation is read."""
    before = client.info().attached
    receipt.make_folder(Path(host.history()))
    params = AttachParams(real(host.history()), "progress", host.agent)
    with output.progress_bar("Reading sessions") as report:
        attached = client.request(methods.DAEMON_ATTACH, params, report)
    if attached.path is not None and attached.path not in before:
        receipt.attached[host.name] = attached.path
    output.warn_of(attached.problems)
    return f"read in place from {attached.path} ({output.counted(attached.sessions, 'session')})"


def detach(client: Client, host: Host, receipt: Receipt) -> str | None:
    """Detach the history, unless the user had attached it themselves."""
    if (path := receipt.attached.get(host.name)) is None:
        return None
    client.detach(path)
    del receipt.attached[host.name]
    receipt.remove_folder(Path(host.history()))
    return f"{path} is no longer read. Your ratings and lessons are kept."
