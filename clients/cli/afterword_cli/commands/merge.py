"""Merge another home or a backup: its sessions, kept copies, ratings, remarks and lessons.

afterword merge /mnt/laptop/.afterword --map /Users/ann/app=/home/ann/app
afterword merge --map ~/old-name=~/new-name     # a project of this home has moved

DIR is only read. Of two ratings of one answer the newer is kept, and merging again is harmless.
"""

import argparse

from afterword import Client
from afterword.paths import folder_filter, real
from afterword_cli.terminal import exits, output
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.maintenance import Disagreement, Merged, MergeParams, Move

_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", metavar="DIR")
    parser.add_argument(
        "--map",
        action="append",
        type=_move,
        default=[],
        metavar="OLD=NEW",
        help="the project that was at OLD is now at NEW; may be given several times",
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not args.dir and not args.map:
        raise exits.Failure("Name a home to merge, or a moved project with --map.", exits.USAGE)
    params = MergeParams(real(args.dir) if args.dir else None, args.map, "progress")
    with Client(args.home) as client, output.progress_bar("Merging") as report:
        merged = client.request(methods.DAEMON_MERGE, params, report)
    if args.json:
        output.print_json(merged)
    else:
        _print(merged, args)
    return exits.FAILED if merged.problems else exits.OK


def _print(merged: Merged, args: argparse.Namespace) -> None:
    nouns = ("session", "rating", "remark", "observation", "lesson")
    counts = [output.counted(n, noun) for noun in nouns if (n := getattr(merged, f"{noun}s"))]
    if counts:
        output.say(f"{'Merged' if args.dir else 'Moved'} {', '.join(counts)}.")
    elif args.dir:
        hint = " To move what an earlier merge added, give --map without DIR."
        output.say("Nothing was new." + hint * bool(args.map))
    else:
        folders = " or ".join(one_line(move.old) for move in args.map)
        output.say(f"Nothing was moved: no session or lesson is under {folders}.")
    for each in merged.disagreements[:_SHOWN]:
        output.say(_settled(each))
    if len(merged.disagreements) > _SHOWN:
        output.say("The newer rating was kept for more answers, which --json lists.")
    for apart in merged.set_apart:
        old, new = one_line(apart.session_id), one_line(apart.new_session_id)
        output.say(f"Their session {old} differs from ours, so it is {new} here.")
    if merged.waiting:
        ratings = output.counted(merged.waiting, "rating")
        output.say(f"Neither home holds the conversations of {ratings}. Attach those to see them.")
    output.warn_of(merged.problems)


def _settled(each: Disagreement) -> str:
    answer, session = output.short_id(each.message_id), output.short_id(each.session_id)
    whose = "theirs" if each.theirs_won else "ours"
    verdict = output.verdict(each.rating, None, each.note) or "withdrawn"
    return one_line(f"Both rated {answer} in {session}. Kept the newer, {whose}: {verdict}")


def _move(text: str) -> Move:
    """Parse OLD=NEW. Either may be another system's path, which is left as it is."""
    old, _, new = text.partition("=")
    if not old or not new:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return Move(_absolute(old), _absolute(new))


def _absolute(path: str) -> str:
    is_absolute = path.startswith(("/", "\\")) or path[1:2] == ":"
    return path if is_absolute else folder_filter(path) or path
