"""Asks before something is erased. No reply, as in a script without `--yes`, means no."""

import argparse
import sys

from afterword_cli.terminal.exits import Failure


def add_yes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")


def confirm(args: argparse.Namespace, question: str) -> None:
    """Ask on stderr, which shows even if the output is piped. Raises `Failure` unless confirmed."""
    if args.yes:
        return
    sys.stdout.flush()
    print(f"{question} This cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline() if sys.stdin else ""
    if not reply.endswith("\n") or not sys.stdin.isatty():
        print(file=sys.stderr)
    if reply.strip().lower() not in ("y", "yes"):
        raise Failure("Nothing was deleted." + ("" if reply else " In a script, add --yes."))
