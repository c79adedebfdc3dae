"""Picks the command, and turns its errors into a message and an exit code.

Only the chosen command's module is imported, which keeps `hook` and `connect` quick to start.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from afterword import errors
from afterword_cli import exits
from afterword_cli.escaping import harmless
from afterword_schemas import __version__
from afterword_schemas.home import resolve_home

COMMANDS = {
    "demo": "run the whole story in a temporary home, and show each call",
    "sessions": "list sessions, newest activity first",
    "show": "print a session's transcript with its ratings",
    "tail": "follow a session as it is written and rated",
    "rate": "give an answer a thumbs-up or thumbs-down, or clear its rating",
    "remark": "leave a remark on a session, as /feedback does",
    "search": "find ratings, remarks and observations",
    "stats": "count ratings by model, agent, category, project or day",
    "export": "write feedback as training data, JSON lines or CSV",
    "ui": "serve a page for reviewing sessions, on this machine only",
    "attach": "read a DSH home in place, from now on",
    "detach": "stop reading an attached home",
    "import": "copy one v0 log, plain or zstd, into the home",
    "lesson": "keep rules that every conversation is given, and suggest some",
    "digest": "preview what a model would be told of the thumbs-downs",
    "hook": "hand that digest to a model, as a UserPromptSubmit hook",
    "acp": "record and rate an editor's agent, as a proxy for its ACP",
    "mcp": "serve the feedback tools to a model over MCP",
    "setup": "print the hook, MCP and skill set-up for a host",
    "sharing": "preview what a remark would send to a collector",
    "status": "say whether the daemon runs, and what it shares",
    "serve": "run the daemon",
    "connect": "relay stdio to the daemon, starting it if need be",
    "render": "render Markdown and tool calls for an editor's transcript",
    "call": "send one JSON-RPC request and print its result",
    "stop": "flush and stop the daemon",
    "doctor": "check the home, and repair it",
    "backup": "copy the home while it is in use",
}
_HOME_HELP = "the folder that holds the data (default: $AFTERWORD_HOME, else ~/.afterword)"


def main(argv: Sequence[str] | None = None) -> int:
    if sys.platform == "win32":
        sys.exit("afterword: Windows is not supported yet. Use WSL.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    name = _command_in(words)
    try:
        return _run(name, words)
    except SystemExit:
        # To a host, exit code 2 from a hook means "block the user's prompt".
        if name == "hook":
            return exits.OK
        raise
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.OK
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    except (errors.AfterwordError, exits.Failure) as error:
        return _report(str(error), exits.code_of(error))
    except OSError as error:
        return _report(_cause_of(error), exits.FAILED)


def _cause_of(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        if isinstance(error, FileNotFoundError) and not os.path.isabs(error.filename or ""):
            return "The working directory has been deleted. Change to another one."
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}." if error.filename else cause


def _command_in(words: list[str]) -> str | None:
    """The first word that is neither a flag nor a flag's value."""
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
    module_name = "import_log" if name == "import" else name
    command = importlib.import_module(f"afterword_cli.commands.{module_name}")
    parser = argparse.ArgumentParser(
        prog=f"afterword {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    parser.add_argument("--home", metavar="DIR", help=_HOME_HELP)
    del words[next(i for i, w in enumerate(words) if w == name and words[i - 1 : i] != ["--home"])]
    # What follows `acp --` is the agent's own, and intermixed parsing would read flags in it.
    args = parser.parse_args(words) if name == "acp" else parser.parse_intermixed_args(words)
    if args.home == "":
        parser.error("--home is empty")
    args.home_given, args.home = args.home is not None, resolve_home(args.home)
    code: int | None = command.run(args)
    sys.stdout.flush()
    return code or exits.OK


def _overview() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="afterword",
        usage="afterword COMMAND [options]",
        description=(
            f"Keeps AI-agent session logs and what people say about them.\n\ncommands:\n{listing}"
        ),
        epilog=f"`afterword COMMAND --help` says more.\n\nexit codes:\n{exits.HELP}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument("--home", metavar="DIR", help=_HOME_HELP)
    parser.add_argument("--version", action="version", version=f"afterword {__version__}")
    return parser


def _report(message: str, code: int) -> int:
    print(f"afterword: {harmless(message)}", file=sys.stderr)
    return code
