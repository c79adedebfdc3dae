"""Copy the home into a new or empty folder, while it is in use.

The copy opens as a home: `afterword --home DIR sessions`. Attached homes are not copied.
"""

import argparse

from rich.filesize import decimal

from afterword import Client
from afterword_cli.terminal import output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", metavar="DIR")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client, output.progress_bar("Copying sessions") as report:
        copied = client.backup(args.dir, report)
    if args.json:
        output.print_json(copied)
        return
    sessions = output.counted(copied.sessions, "session")
    ratings = output.counted(copied.ratings, "rating")
    output.say(f"Copied {sessions} and {ratings} to {args.dir} ({decimal(copied.bytes)}).")
