"""Count ratings by model, agent, category, project or day.

afterword stats --by category --rating down --since 30d
"""

import argparse
import math
import typing

from afterword import Client
from afterword_cli.terminal import filters, output
from afterword_cli.terminal.console import Column, Span
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_schemas.feedback import Group, GroupBy

_BAR_CELLS = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by", choices=typing.get_args(GroupBy), default="model", help="default: model"
    )
    filters.add_filters(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.query) == 1 and (word := args.query[0]) in typing.get_args(GroupBy):
        raise Failure(f"Say `--by {word}` to group, or `--query {word}` to filter.", USAGE)
    with Client(args.home) as client:
        groups = client.stats(args.by, **filters.chosen(client, args))
    if args.json:
        output.print_json({"groups": groups})
    elif not groups:
        output.say("No rating matches.")
    else:
        most = max(group.positive + group.negative for group in groups)
        columns = [
            Column(args.by.capitalize()),
            *(Column(name, justify="right", no_wrap=True) for name in ("Up", "Down", "% down")),
            Column("█ up  ░ down", no_wrap=True),
        ]
        output.print_table(columns, (_row(group, most) for group in groups))


def _row(group: Group, most: int) -> list[str | list[Span]]:
    up, down = (math.ceil(_BAR_CELLS * count / most) for count in (group.positive, group.negative))
    return [
        group.key or "(none)",
        f"{group.positive:,}",
        f"{group.negative:,}",
        f"{group.negative / (group.positive + group.negative):.0%}",
        [("█" * up, "green"), ("░" * down, "red")],
    ]
