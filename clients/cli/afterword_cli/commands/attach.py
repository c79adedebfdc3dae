"""Read agents' conversations in place, from now on.

With no path, this finds the folders of Claude Code, Codex, Gemini CLI, pi, OpenCode and DSH.
Nothing in them is ever changed. Feedback given here is kept in Afterword's own home.
"""

import argparse

from afterword import Client, errors
from afterword_cli.terminal import output
from afterword_cli.terminal.exits import NOT_FOUND, Failure
from afterword_schemas.agents import AGENT_NAMES
from afterword_schemas.daemon import Attached

_NOTHING_FOUND = (
    "Found no conversations. Looked in ~/.claude, ~/.codex, ~/.gemini, ~/.pi, ~/.dsh and "
    "~/.local/share/opencode, or where those agents' variables point. If yours are elsewhere, "
    "run `afterword attach PATH`."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help="an agent's folder, the sessions folder in it, or one transcript (default: all found)",
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        if args.path is None:
            _attach_all(client, as_json=args.json)
            return
        attached = _attach(client, args.path, "sessions", quietly=args.json)
    if args.json:
        output.print_json(attached)


def _attach_all(client: Client, *, as_json: bool) -> None:
    found: list[Attached] = []
    for folder in client.agents():
        name = AGENT_NAMES.get(folder.agent, folder.agent)
        try:
            found.append(_attach(client, folder.path, name, quietly=as_json))
        except errors.InvalidParams:
            output.warn(f"{name} has no readable conversation in {folder.path} yet.")
    if not found:
        raise Failure(_NOTHING_FOUND, NOT_FOUND)
    if as_json:
        sessions, ratings = sum(a.sessions for a in found), sum(a.ratings for a in found)
        problems = [problem for attached in found for problem in attached.problems]
        totals = {"sessions": sessions, "ratings": ratings, "problems": problems}
        output.print_json({**totals, "agents": found})
    else:
        output.say("Next: `afterword sessions`, `afterword find WORDS` or `afterword ui`.", "dim")


def _attach(client: Client, path: str, name: str, *, quietly: bool) -> Attached:
    with output.progress_bar(f"Reading {name}") as report:
        attached = client.attach(path, report)
    if not quietly:
        sessions = output.counted(attached.sessions, "session")
        ratings = output.counted(attached.ratings, "rating")
        agent = AGENT_NAMES.get(attached.agent or "", attached.agent)
        output.say(f"Attached {attached.path} ({agent}): {sessions}, {ratings}.")
        output.warn_of(attached.problems)
    return attached
