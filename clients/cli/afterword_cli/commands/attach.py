"""Read a DSH home in place, from now on: its conversations, ratings and remarks.

Nothing in that home is ever changed. Feedback given here is kept in Afterword's own home.
"""

import argparse

from afterword import Client
from afterword_cli import output
from afterword_cli.hosts import dsh_home


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", metavar="DIR", help="default: $DSH_HOME, else ~/.dsh")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    path = dsh_home(args.dir)
    with Client(args.home) as client, output.progress_bar("Reading sessions") as report:
        attached = client.attach(path, report)
    if args.json:
        output.print_json(attached)
        return
    sessions = output.counted(attached.sessions, "session")
    output.say(f"Attached {path}: {sessions}, {output.counted(attached.ratings, 'rating')}.")
    output.warn_of(attached.problems)
