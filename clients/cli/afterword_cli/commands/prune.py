"""Erase old sessions from the home. It lists what will be erased, and asks first.

afterword prune --older-than 90d

A session with a rating, a remark or an observation stays, unless you add --include-rated. An
agent's own files are never touched: only Afterword's copy and the feedback are erased.
"""

import argparse
import re

from rich.filesize import decimal

from afterword import Client
from afterword.paths import folder_filter
from afterword_cli.terminal import exits, filters, output, questions
from afterword_cli.terminal.console import Column
from afterword_schemas import methods
from afterword_schemas.maintenance import Pruned, PruneParams

_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        required=True,
        type=_cutoff,
        metavar="WHEN",
        help="with no activity for this long (90d, 12w), or since this date (2026-01-01)",
    )
    parser.add_argument(
        "--include-rated", action="store_true", help="those with feedback too, and their feedback"
    )
    parser.add_argument("--cwd", metavar="DIR", help="only in this folder or under it")
    parser.add_argument("--dry-run", action="store_true", help="only list what would be erased")
    questions.add_yes_flag(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    params = PruneParams(args.older_than, args.include_rated, folder_filter(args.cwd), dry_run=True)
    with Client(args.home) as client:
        client.wait_until_indexed()
        result = plan = client.request(methods.DAEMON_PRUNE, params)
        if not args.json:
            _print_plan(plan, None if args.dry_run else _SHOWN)
        if plan.sessions and not args.dry_run:
            questions.confirm(args, f"Erase {_amount(plan)}?")
            params.dry_run, params.only = None, [each.session_id for each in plan.sessions]
            params.progress_token = "progress"
            with output.progress_bar("Erasing sessions") as report:
                result = client.request(methods.DAEMON_PRUNE, params, report)
            result.spared += plan.spared
    if args.json:
        output.print_json(result)
    elif plan.sessions:
        output.say(f"{'This would erase' if args.dry_run else 'Erased'} {_amount(result)}.")
        output.warn_of(result.problems)
    return exits.FAILED if result.problems else exits.OK


def _cutoff(text: str) -> int:
    """Parse an age or date. Refuse `m`, since minutes in place of months would erase nearly all."""
    if age := re.fullmatch(r"0*([1-9][0-9]{0,5}) ?m", text.strip(), re.IGNORECASE):
        raise argparse.ArgumentTypeError(
            f"{text!r} could be minutes or months. For months, write {int(age[1]) * 30}d; "
            "for less than a day, write hours such as 1h"
        )
    return filters.moment(text)


def _print_plan(plan: Pruned, limit: int | None) -> None:
    if plan.sessions:
        columns = [
            Column("Session", min_width=8),
            Column("Last active", no_wrap=True),
            *(Column(name, justify="right", no_wrap=True) for name in ("Size", "Feedback")),
            Column("Title"),
        ]
        rows = (
            [
                output.short_id(each.session_id),
                output.local_time(each.updated_at),
                decimal(each.bytes),
                f"{each.feedback:,}",
                each.title or "",
            ]
            for each in plan.sessions[:limit]
        )
        output.print_table(columns, rows)
    else:
        output.say("There is nothing to prune.")
    if limit is not None and len(plan.sessions) > limit:
        output.say(f"… and {len(plan.sessions) - limit:,} more, which --dry-run lists.")
    if plan.spared:
        sessions = output.counted(plan.spared, "old session")
        output.say(f"Keeping {sessions} with feedback. --include-rated takes those too.")


def _amount(pruned: Pruned) -> str:
    size = decimal(sum(each.bytes for each in pruned.sessions))
    return f"{output.counted(len(pruned.sessions), 'session')} ({size})"
