"""Runs Afterword and its references on the same work, and prints medians, p99, ratios and targets.

By default it runs only the work behind the main targets. It needs Linux and the extras
[test,bench]. The two releases of DSH need Node 22, `npm install` in tests/peer, and
`.ci/install/dsh`. The homes go into $TMPDIR, which should be on a real disk.
"""

import argparse
import itertools
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest

from tests.bench import attached, load, report, side_by_side
from tests.bench.probes import empty_user_home, prepare_process
from tests.bench.references import REFERENCES
from tests.bench.servers import Afterword
from tests.bench.targets import print_targets

WORK = {work.__name__: work for work in (*side_by_side.WORK, *load.WORK, *attached.WORK)}
MAIN_WORK = ["hook", "claude_home", "singles", "batches", "singles_ahead", "durable", "tails"]
MAIN_WORK += ["after_restarts", "conversation", "put_and_sync"]


def main():
    args = parse_arguments()
    prepare_process()
    results = {kind: {} for kind in (Afterword, *REFERENCES)}

    def size(count):
        return max(1, round(count * args.scale))

    for name in args.only or (WORK if args.all else MAIN_WORK):
        start = time.monotonic()
        take_turns(sides_of(WORK[name], args), size, results)
        print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    report.print_table(results)
    print()
    print_targets(results, size)
    if args.plot:
        report.draw(args.plot, results)


def parse_arguments():
    keys = [kind.key for kind in REFERENCES]
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    option = parser.add_argument
    option("--scale", type=float, default=1, help="multiply every size by this")
    option("--only", nargs="+", choices=WORK, metavar="WORK")
    option("--all", action="store_true", help="run every WORK")
    option("--against", nargs="*", choices=keys, default=keys, help="by default all; may be none")
    option("--claude-home", type=Path, metavar="FOLDER", help="attach this, not an invented one")
    option(
        "--plot", metavar="FILE", help="with --all: draw `ratings` and `tails` by session length"
    )
    parser.epilog = f"WORK is one of: {', '.join(WORK)}."
    return parser.parse_args()


def sides_of(work, args):
    """The work of each server that takes part."""
    if work is attached.claude_home and args.claude_home:
        return {Afterword: partial(work, given=args.claude_home.resolve())}
    if work not in side_by_side.WORK:
        return {Afterword: work}
    chosen = [kind for kind in side_by_side.WORK[work] if kind.key in args.against]
    return {kind: partial(work, kind) for kind in (Afterword, *chosen)}


def take_turns(sides, size, results):
    with empty_user_home() as scratch:
        folders = (Path(tempfile.mkdtemp(dir=scratch)).resolve() for _ in sides)
        runs = [side(folder, size) for side, folder in zip(sides.values(), folders, strict=True)]
        for measures in itertools.zip_longest(*runs, fillvalue=(None, None, [])):
            for kind, (name, unit, samples) in zip(sides, measures, strict=True):
                if samples:
                    results[kind].setdefault(name, report.Measure(unit, [])).samples.extend(samples)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as lack:
        sys.exit(f"A reference {lack.msg}. Install it, or leave it out of --against.")
