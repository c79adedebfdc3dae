"""Say whether the daemon runs, what it reads, and what it shares. This starts no daemon."""

import argparse
from pathlib import Path

import msgspec

from afterword import Client, errors
from afterword_cli import exits
from afterword_cli.output import add_json_flag, counted, local_time, print_json, say
from afterword_schemas import __version__, methods
from afterword_schemas.base import Params
from afterword_schemas.daemon import DaemonInfo
from afterword_schemas.sharing import SharingStatus

configure = add_json_flag


def run(args: argparse.Namespace) -> int:
    try:
        with Client(args.home, start=False, timeout=5) as client:
            info, sharing = client.info(), client.request(methods.SHARING_STATUS, Params())
    except errors.DaemonUnavailable as error:
        if args.json:
            print_json({"running": False, "home": args.home, "message": error.message})
        else:
            say(error.message)
        return exits.NO_DAEMON
    if args.json:
        print_json({"running": True, **msgspec.to_builtins(info), "sharingStatus": sharing})
        return exits.OK
    for label, value in _lines(info, sharing):
        say(f"{label:<12}{value}")
    return exits.OK


def _lines(info: DaemonInfo, sharing: SharingStatus) -> list[tuple[str, str]]:
    lines = [("Daemon", f"Afterword {info.version}, pid {info.pid}")]
    if info.version != __version__:
        lines.append(("", f"This command is {__version__}. `afterword stop` ends the old daemon."))
    config, lock = Path(info.home, "config.toml"), Path(info.home, "daemon.lock")
    if config.exists() and config.stat().st_mtime > lock.stat().st_mtime:
        lines.append(
            ("", "config.toml has changed since it started. `afterword stop` applies that.")
        )
    lines += [("Home", info.home), ("Socket", info.socket)]
    lines.append(("Clients", str(info.load.connections - 1)))
    lines += [("Attached", path) for path in info.attached or ["none"]]
    lines.append(("Sharing", sharing.disclosure))
    if sharing.endpoint is not None:
        events = counted(sharing.backlog_events, "event")
        lines.append(("Collector", sharing.endpoint))
        lines.append(("Backlog", f"{events} in {counted(sharing.backlog_sessions, 'session')}"))
    if sharing.skipped_records:
        lines.append(("Skipped", f"{counted(sharing.skipped_records, 'record')}, refused for good"))
    if sharing.last_error is not None:
        lines.append(
            ("Last error", f"{local_time(sharing.last_error_at or 0)} {sharing.last_error}")
        )
    return lines
