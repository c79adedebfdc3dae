"""Attaching a host's history for `setup`. Each function returns what to tell the user."""

from afterword import Client, errors
from afterword.paths import real
from afterword_cli import output
from afterword_cli.hosts import Host
from afterword_cli.wiring.installing import Receipt


def attach(client: Client, host: Host, receipt: Receipt) -> str:
    before = client.info().attached
    try:
        with output.progress_bar("Reading sessions") as report:
            attached = client.attach(host.folder(), report)
    except errors.InvalidParams:
        return "none yet."
    for path in set(client.info().attached).difference(before):
        receipt.attached[host.name] = path
    output.warn_of(attached.problems)
    return f"{output.counted(attached.sessions, 'session')} in {real(host.folder())}, read in place"


def detach(client: Client, host: Host, receipt: Receipt) -> str | None:
    """A history that the user attached themselves stays."""
    path = receipt.attached.pop(host.name, None)
    if path is None or path not in client.info().attached:
        return None
    client.detach(path)
    return f"{path} is no longer read. Your ratings and lessons are kept."
