"""Stop reading an attached home. Feedback on its sessions is kept for a later attach."""

import argparse
import os

from afterword import Client
from afterword_cli import output
from afterword_cli.exits import NOT_FOUND, Failure
from afterword_cli.hosts import dsh_home


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", metavar="DIR", help="default: $DSH_HOME, else ~/.dsh")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    path = dsh_home(args.dir)
    with Client(args.home) as client:
        attached = client.info().attached
        if not {path, os.path.realpath(path)} & set(attached):
            others = f"These are: {', '.join(attached)}" if attached else "No home is."
            raise Failure(f"{path} is not attached. {others}", NOT_FOUND)
        client.detach(path)
    if args.json:
        output.print_json({"detached": path})
    else:
        output.say(f"Detached {path}.")
