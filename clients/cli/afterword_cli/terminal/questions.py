"""Asks the user. No reply, as in a script without `--yes`, means no."""

import argparse
import sys

from afterword_cli.terminal import output
from afterword_cli.terminal.exits import Failure


def add_yes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")


def confirm(args: argparse.Namespace, question: str) -> None:
    """Ask before erasing something. Raises `Failure` unless confirmed."""
    if not args.yes and not (agreed := yes_or_no(f"{question} This cannot be undone.")):
        hint = " In a script, add --yes." if agreed is None else ""
        raise Failure(f"Nothing was deleted.{hint}")


def yes_or_no(question: str) -> bool | None:
    """Ask on stderr, which shows even if the output is piped. Return None if input has ended."""
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline() if sys.stdin else ""
    if not reply.endswith("\n") or not sys.stdin.isatty():
        print(file=sys.stderr)
    return reply.strip().lower() in ("y", "yes") if reply else None


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and output.out.is_terminal


def ask(question: str, draft: str = "") -> str | None:
    """Read a line, with `draft` filled in where there is `readline`. Raises `EOFError`."""
    if sys.platform == "win32":
        return input(question).strip() or None
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(draft))
    try:
        return input(question).strip() or None
    finally:
        readline.set_startup_hook()
