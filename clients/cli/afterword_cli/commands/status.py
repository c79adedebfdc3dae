"""Show what the home holds and what takes its space, and whether the daemon runs.

This starts no daemon.
"""

import argparse
import os
from pathlib import Path

import msgspec
from rich.filesize import decimal

from afterword import Client, errors
from afterword_cli.terminal import exits
from afterword_cli.terminal.output import add_json_flag, counted, local_time, print_json, say
from afterword_common.escaping import one_line
from afterword_daemon.maintenance.usage import Usage, usage_of
from afterword_schemas import __version__, methods
from afterword_schemas.base import Params
from afterword_schemas.daemon import DaemonInfo
from afterword_schemas.sharing import SharingStatus

_PARTS = {
    "sessions": "session logs (`afterword prune` erases old ones)",
    "kept": "kept copies",
    "feedback": "ratings, remarks and lessons",
    "index": "the index, which is rebuilt if it is removed",
    "wal": "recent appends",
    "other": "settings and the daemon's log",
}

configure = add_json_flag


def run(args: argparse.Namespace) -> int:
    usage = usage_of(args.home) if os.path.isdir(args.home) else None
    try:
        with Client(args.home, start=False, timeout=5) as client:
            info, sharing = client.info(), client.request(methods.SHARING_STATUS, Params())
    except errors.DaemonUnavailable as error:
        if args.json:
            stopped = {"running": False, "home": args.home, "message": error.message}
            print_json({**stopped, "holdings": usage})
        else:
            say(error.message)
            _print(_usage_lines(usage))
        return exits.NO_DAEMON
    if args.json:
        more = {"sharingStatus": sharing, "holdings": usage}
        print_json({"running": True, **msgspec.to_builtins(info), **more})
    else:
        _print(_lines(info, sharing) + _usage_lines(usage))
    return exits.OK


def _print(lines: list[tuple[str, str]]) -> None:
    for label, value in lines:
        say(f"{label:<12}{value}")


def _usage_lines(usage: Usage | None) -> list[tuple[str, str]]:
    if usage is None:
        return []
    agents = sorted(usage.sessions.items(), key=lambda each: -each[1])
    by_agent = ", ".join(f"{count:,} {agent}" for agent, count in agents)
    nouns = ("rating", "remark", "observation", "lesson")
    lines = [
        ("Sessions", f"{sum(usage.sessions.values()):,}" + f" ({by_agent})" * bool(agents)),
        ("Kept copies", f"{usage.kept:,}"),
        ("Feedback", ", ".join(counted(getattr(usage, f"{noun}s"), noun) for noun in nouns)),
        ("Space", decimal(usage.bytes)),
    ]
    for part, size in sorted(usage.space.items(), key=lambda each: -each[1]):
        if size:
            lines.append(("", f"{decimal(size):>10}  {_PARTS[part]}"))
    for number, each in enumerate(usage.largest):
        label = "" if number else "Largest"
        lines.append((label, f"{decimal(each.bytes):>10}  {one_line(each.session_id)}"))
    return lines


def _lines(info: DaemonInfo, sharing: SharingStatus) -> list[tuple[str, str]]:
    lines = [("Daemon", f"Afterword {info.version}, pid {info.pid}")]
    if info.version != __version__:
        lines.append(
            ("", f"This command is {__version__}. An older daemon is replaced when next used.")
        )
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
        lines.append(
            ("Skipped", f"{counted(sharing.skipped_records, 'record')}, refused permanently")
        )
    if sharing.last_error is not None:
        lines.append(
            ("Last error", f"{local_time(sharing.last_error_at or 0)} {sharing.last_error}")
        )
    return lines
