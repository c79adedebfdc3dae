"""List sessions, newest activity first. Commands take the ids as they are shown here."""

import argparse
import itertools
import ntpath
import os

from afterword import Client
from afterword_cli.terminal import filters, output
from afterword_cli.terminal.console import Column
from afterword_schemas import methods
from afterword_schemas.sessions import ListParams, Summary


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cwd", metavar="DIR", help="only those in this folder or under it")
    filters.add_agent(parser)
    filters.add_period(parser)
    parser.add_argument("--no-subagents", action="store_true", help="leave out subagents' sessions")
    parser.add_argument(
        "--limit", type=filters.count, default=50, metavar="N", help="at most N (50; 0 for all)"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        client.wait_until_indexed()
        chosen = {name: getattr(args, name) for name in ("cwd", "agent", "since", "until")}
        found = client.sessions(**chosen, subagents=not args.no_subagents)
        sessions = list(itertools.islice(found, args.limit))
        has_more = next(found, None) is not None
        problems = client.request(methods.SESSION_LIST, ListParams(limit=1)).problems
    if args.json:
        output.print_json({"sessions": sessions, "hasMore": has_more, "problems": problems})
        return
    if sessions:
        columns = [
            Column("Session", min_width=8),
            Column("Agent", no_wrap=True),
            Column("Updated", no_wrap=True),
            Column("Events", justify="right", no_wrap=True),
            Column("Project"),
            Column("Title"),
        ]
        output.print_table(columns, map(_row, sessions))
    elif args.agent or args.since or args.until:
        output.say("No session matches.")
    elif args.cwd:
        output.say(f"No session belongs to {os.path.abspath(args.cwd)}.")
    else:
        output.say("No sessions yet. `afterword attach` reads your agents' conversations.")
    if has_more:
        output.warn("There are more. `--limit 0` lists them all.")
    output.warn_of(problems)


def _row(summary: Summary) -> list[str]:
    header = summary.header
    marks = ["(subagent)"] * (header.origin == "subagent") + ["(kept)"] * bool(summary.kept)
    return [
        output.short_id(header.id),
        summary.agent or "",
        output.local_time(summary.updated_at),
        "" if summary.next_seq is None else f"{summary.next_seq:,}",
        ntpath.basename((header.cwd or "").rstrip("/\\")) or header.cwd or "",
        " ".join(filter(None, (*marks, summary.title))),
    ]
