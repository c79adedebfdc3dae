"""Stop reading an agent's conversations. Feedback on them is kept for a later attach."""

import argparse

from afterword import Client
from afterword_cli.terminal import output
from afterword_cli.terminal.exits import NOT_FOUND, Failure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help="default: each folder that `attach` finds by itself"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        before = client.info().attached
        for path in [args.path] if args.path else [folder.path for folder in client.agents()]:
            client.detach(path)
        left = client.info().attached
    detached = [path for path in before if path not in left]
    if not detached:
        missing = f"{args.path} is not" if args.path else "No agent's usual folder is"
        others = f"These are: {', '.join(left)}" if left else "Nothing is."
        raise Failure(f"{missing} attached. {others}", NOT_FOUND)
    if args.json:
        output.print_json({"detached": detached[0], "paths": detached})
        return
    for path in detached:
        output.say(f"Detached {path}.")
    if left and not args.path:
        output.warn(f"Still attached, until you name them: {', '.join(left)}")
