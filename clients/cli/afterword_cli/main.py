"""Picks the command, and turns its errors into a message and an exit code."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence

from afterword import errors
from afterword_cli import command_table
from afterword_cli.command_table import COMMANDS
from afterword_cli.terminal import exits
from afterword_cli.terminal.size import terminal_columns
from afterword_common.escaping import harmless
from afterword_common.home import resolve_home
from afterword_schemas import __version__


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_output()
    words = list(sys.argv[1:] if argv is None else argv)
    name = _command_in(words)
    try:
        return _run(name, words)
    except SystemExit:
        # To a host, exit code 2 from a hook means "block the user's prompt".
        if name == "hook":
            return exits.OK
        raise
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    except (errors.AfterwordError, exits.Failure) as error:
        return _report(str(error), exits.code_of(error))
    except OSError as error:
        if not _reader_has_left(error):
            return _report(_cause_of(error), exits.FAILED)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.OK


def _reader_has_left(error: OSError) -> bool:
    """Return whether the output pipe was closed, as by `head`. Windows reports that as EINVAL."""
    if sys.platform == "win32" and (error.errno, error.filename) == (errno.EINVAL, None):
        return error.winerror is None
    return isinstance(error, BrokenPipeError)


def _prepare_output() -> None:
    """Make the output escape what its encoding lacks, and use LF on every system."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            # Started with it closed, or by pythonw.exe.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", newline="\n")


def _cause_of(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        if isinstance(error, FileNotFoundError) and not os.path.isabs(error.filename or ""):
            return "The working directory has been deleted. Change to another one."
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}." if error.filename else cause


def _command_in(words: list[str]) -> str | None:
    """Return the first word that is neither a flag nor a flag's value."""
    for before, word in zip(["", *words], words, strict=False):
        if word in COMMANDS and before != "--home":
            return word
        if not word.startswith("-") and not before.startswith("-"):
            break
    return None


def _run(name: str | None, words: list[str]) -> int:
    if name is None:
        parser = _overview()
        if unknown := parser.parse_args(words).command:
            parser.error(f"there is no command {unknown[0]!r}. `afterword --help` lists them.")
        parser.print_help()
        return exits.OK
    parser = argparse.ArgumentParser(
        prog=f"afterword {name}",
        formatter_class=_formatter,
        allow_abbrev=False,
    )
    command = command_table.load(name, parser)
    del words[next(i for i, w in enumerate(words) if w == name and words[i - 1 : i] != ["--home"])]
    # What follows `acp --` is the agent's own, and intermixed parsing would read flags in it.
    args = parser.parse_args(words) if name == "acp" else _parse_intermixed(parser, words)
    if args.home == "":
        parser.error("--home is empty")
    args.argv = words
    args.home_given, args.home = args.home is not None, resolve_home(args.home)
    code: int | None = command.run(args)
    sys.stdout.flush()
    return code or exits.OK


def _parse_intermixed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Try plain parsing first: it is quicker, and keeps a `--` that no operand precedes."""
    args, unparsed = parser.parse_known_args(words)
    return parser.parse_intermixed_args(words) if unparsed else args


def _formatter(prog: str) -> argparse.HelpFormatter:
    return argparse.RawDescriptionHelpFormatter(prog, width=terminal_columns() - 2)


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="afterword",
        usage="afterword COMMAND [options]",
        description=(
            "Keeps your AI agents' conversations, and turns your corrections into lessons.\n\n"
            + command_table.listing()
        ),
        epilog=f"`afterword COMMAND --help` says more.\n\nexit codes:\n{exits.HELP}",
        formatter_class=_formatter,
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    command_table.add_home_flag(parser)
    parser.add_argument("--version", action="version", version=f"afterword {__version__}")
    return parser


def _report(message: str, code: int) -> int:
    print(f"afterword: {harmless(message)}", file=sys.stderr)
    return code
