"""Find ratings, remarks and observations, newest first.

afterword search timeout --rating down --since 7d
"""

import argparse
import itertools

from rich.text import Text

from afterword import Client
from afterword_cli import filters, output
from afterword_cli.escaping import one_line
from afterword_schemas.feedback import Entry


def configure(parser: argparse.ArgumentParser) -> None:
    filters.add_filters(parser)
    parser.add_argument(
        "--limit", type=filters.count, default=50, metavar="N", help="at most N (50; 0 for all)"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        found = client.search(**filters.chosen(client, args))
        entries = list(itertools.islice(found, args.limit))
        has_more = next(found, None) is not None
    if args.json:
        output.print_json({"entries": entries, "hasMore": has_more})
        return
    for entry in entries:
        _print_entry(entry)
    if not entries:
        output.say("No feedback matches.")
    if has_more:
        output.warn("There is more. `--limit 0` lists it all.")


def _print_entry(entry: Entry) -> None:
    said = output.verdict(entry.rating, entry.category, entry.note)
    output.say(one_line(said if entry.kind == "rating" else f"{entry.kind}: {said}"), "bold")
    place = [output.local_time(entry.ts), f"session {output.short_id(entry.session_id)}"]
    if entry.message_id is not None:
        place.append(f"answer {output.short_id(entry.message_id)}")
    output.say("   " + one_line(" · ".join(filter(None, (*place, entry.model)))), "dim")
    for label, text in (("Q", entry.prompt), ("A", entry.answer)):
        if text:
            line = Text.assemble((f"   {label} ", "dim"), one_line(text))
            output.out.print(line, no_wrap=True, overflow="ellipsis")
    output.out.print()
