"""Find words in conversations: the prompts and answers that hold all of them, newest first.
To look in ratings and remarks instead, use `afterword search`.

afterword find migration backup --agent codex --since 7d
afterword find '"no space left"'
"""

import argparse

from afterword import Client
from afterword_cli.terminal import filters, output
from afterword_cli.terminal.console import Span
from afterword_common.escaping import harmless, one_line
from afterword_schemas.search import Hit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORDS", help="put a phrase in double quotes")
    filters.add_agent(parser)
    parser.add_argument("--cwd", metavar="DIR", help="sessions in this folder or under it")
    parser.add_argument("--model", help="the model that answered, exactly")
    filters.add_period(parser)
    parser.add_argument(
        "--limit", type=filters.count, default=20, metavar="N", help="at most N (20; 0 for all)"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    chosen = {name: getattr(args, name) for name in ("agent", "cwd", "model", "since", "until")}
    with Client(args.home) as client:
        client.wait_until_indexed()
        page = client.find(" ".join(args.words), **chosen, limit=args.limit)
        is_empty = not page.total and next(client.sessions(), None) is None
    has_more = page.next_cursor is not None
    if args.json:
        output.print_json({"hits": page.hits, "total": page.total, "hasMore": has_more})
        return
    for hit in page.hits:
        _print_hit(hit)
    if is_empty:
        output.say("No sessions yet. `afterword attach` reads your agents' conversations.")
    elif not page.hits:
        among = ", with these filters" if any(chosen.values()) else ""
        output.say(f"No prompt or answer has all of these words{among}.")
    elif has_more:
        output.warn(f"These are {len(page.hits):,} of {page.total:,}. `--limit 0` lists them all.")


def _print_hit(hit: Hit) -> None:
    output.say(one_line(hit.title or "Untitled"), "bold")
    what = "prompt" if hit.role == "user" else f"answer {output.short_id(hit.message_id)}"
    place = (output.local_time(hit.time), hit.agent, f"session {output.short_id(hit.session_id)}")
    output.say("   " + one_line(" · ".join((*place, what))), "dim")
    line: list[Span] = ["   "]
    shown = 0
    for start, stop in hit.highlights:
        line.append(harmless(hit.snippet[shown:start]))
        line.append((harmless(hit.snippet[start:stop]), "bold yellow"))
        shown = stop
    output.out.print(*line, harmless(hit.snippet[shown:]))
    output.out.print()
