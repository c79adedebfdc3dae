"""Search feedback: ratings, remarks and observations, newest first.
To look in the conversations themselves, use `afterword find`.

afterword search timeout --rating down --since 7d
"""

import argparse
import itertools

from afterword import Client
from afterword.paths import folder_filter
from afterword_cli.terminal import filters, output
from afterword_cli.terminal.console import shorten
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.feedback import Entry, SearchParams


def configure(parser: argparse.ArgumentParser) -> None:
    filters.add_filters(parser)
    parser.add_argument(
        "--limit", type=filters.count, default=50, metavar="N", help="at most N (50; 0 for all)"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        chosen = filters.chosen(client, args)
        entries = list(itertools.islice(client.search(**chosen), args.limit))
        total = len(entries)
        if total == args.limit:
            counting = SearchParams(**chosen, limit=1)
            counting.cwd = folder_filter(counting.cwd)
            total = client.request(methods.FEEDBACK_SEARCH, counting).total or 0
    has_more = total > len(entries)
    if args.json:
        output.print_json({"entries": entries, "hasMore": has_more, "total": total})
        return
    for entry in entries:
        _print_entry(entry)
    if not entries:
        output.say("No feedback matches.")
    if has_more:
        output.warn(f"There is more: {total:,} in all. `--limit 0` lists them.")


def _print_entry(entry: Entry) -> None:
    said = output.verdict(entry.rating, entry.category, entry.note)
    output.say(one_line(said if entry.kind == "rating" else f"{entry.kind}: {said}"), "bold")
    place = [output.local_time(entry.ts)]
    if entry.session_id:
        place.append(f"session {output.short_id(entry.session_id)}")
    if entry.message_id is not None:
        place.append(f"answer {output.short_id(entry.message_id)}")
    output.say(
        "   " + one_line(" · ".join(filter(None, (*place, entry.agent, entry.model)))), "dim"
    )
    for label, text in (("Q", entry.prompt), ("A", entry.answer), ("Better:", entry.better)):
        if text:
            margin = f"   {label} "
            line = shorten(one_line(text), output.out.width - len(margin))
            output.out.print((margin, "dim"), line)
    output.out.print()
