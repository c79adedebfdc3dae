"""The flags by which `search`, `stats` and `export` choose feedback."""

import argparse
import datetime
import re
import time
import typing

from afterword import Client
from afterword.client import Filters
from afterword_cli.terminal import selection
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_schemas.agents import AGENT_NAMES
from afterword_schemas.feedback import Category, EntryKind, Rating

RATINGS: dict[str, Rating] = {
    "up": "positive",
    "down": "negative",
    "positive": "positive",
    "negative": "negative",
}
CATEGORIES = typing.get_args(Category)

_AGE = re.compile(r"([0-9]{1,6}) ?([mhdw])", re.IGNORECASE)
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAY = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("filters")
    group.add_argument(
        "query",
        nargs="*",
        metavar="TEXT",
        help="words of the note, in any order; '\"a phrase\"' in quotes",
    )
    group.add_argument("--query", dest="query_flag", metavar="TEXT", help="the same, as a flag")
    group.add_argument("--kind", choices=typing.get_args(EntryKind))
    group.add_argument("--rating", choices=RATINGS, metavar="{up,down}")
    group.add_argument("--category", choices=CATEGORIES, metavar="NAME", help=", ".join(CATEGORIES))
    group.add_argument("--model", help="the model that answered, exactly")
    add_agent(group)
    group.add_argument("--cwd", metavar="DIR", help="sessions in this folder or under it")
    group.add_argument("--session", help="a session id or a unique prefix")
    add_period(group)


def add_agent(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--agent", choices=AGENT_NAMES, metavar="NAME", help=", ".join(AGENT_NAMES))


def add_period(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--since", type=moment, metavar="WHEN", help="a date or time (2026-12-01), or an age (7d)"
    )
    group.add_argument(
        "--until", type=end_moment, metavar="WHEN", help="likewise; a date includes that day"
    )


def chosen(client: Client, args: argparse.Namespace) -> Filters:
    """Return the filters from the flags, after waiting until every log is indexed."""
    if args.query_flag and args.query:
        raise Failure("Give the text to look for once: with --query, or without.", USAGE)
    client.wait_until_indexed()
    return Filters(
        query=args.query_flag or " ".join(args.query) or None,
        kind=args.kind,
        rating=RATINGS.get(args.rating),
        category=args.category,
        model=args.model,
        agent=args.agent,
        cwd=args.cwd,
        session_id=None if args.session is None else selection.session_id(client, args.session),
        since=args.since,
        until=args.until,
    )


def moment(text: str, extra_days: int = 0) -> int:
    """Parse an age, date or time into Unix milliseconds. Without a zone, it is local time."""
    text = text.strip()
    if age := _AGE.fullmatch(text):
        seconds = time.time() - int(age[1]) * _UNIT_SECONDS[age[2].lower()]
    else:
        try:
            parsed = datetime.datetime.fromisoformat(text) + datetime.timedelta(days=extra_days)
            seconds = parsed.timestamp()
        except (ValueError, OverflowError):
            raise argparse.ArgumentTypeError(
                f"{text!r} is neither a date such as 2026-12-01 or 2026-12-01T14:30, "
                "nor an age such as 30m, 12h, 7d or 2w"
            ) from None
    return max(0, int(seconds * 1000))


def end_moment(text: str) -> int:
    """Parse the end of a period. A date includes that whole day."""
    return moment(text, extra_days=1 if _DAY.fullmatch(text.strip()) else 0)


def count(text: str) -> int | None:
    """Parse a limit. 0 means no limit, and gives None."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return min(int(text), 2**31) or None
