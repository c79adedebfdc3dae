"""Copy one session log in format v0, plain or zstd, into the home.

A log that breaks a rule of the format is refused whole. Importing one again adds only its new
events. For later formats, or for a whole DSH home, use `afterword attach`.
"""

import argparse
import os

from afterword import Client
from afterword_cli.terminal import output
from afterword_cli.terminal.exits import Failure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a session.jsonl or session.jsonl.zstd")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    if args.file == "-" or (os.path.exists(args.file) and not os.path.isfile(args.file)):
        raise Failure(f"{args.file} is not a file. Name a log that is saved on disk.")
    with Client(args.home) as client, output.progress_bar("Importing") as report:
        imported = client.import_log(args.file, report)
    if args.json:
        output.print_json(imported)
        return
    events = output.counted(imported.next_seq, "event")
    output.say(f"Session {imported.header.id} has {events}, {imported.added:,} of them new.")
    output.warn_of(imported.problems)
