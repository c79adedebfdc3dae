"""Runs Afterword and DSH through stdio on the same work, and prints medians, p99 and ratios.

Needs Linux, the extras [test,bench], and for DSH Node 22 and `npm install` in tests/peer.
The homes go into $TMPDIR, which should be on a real disk.
"""

import argparse
import compileall
import itertools
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.bench import alone, beside_dsh, report
from tests.bench.servers import Afterword, Dsh
from tests.support.needs import ROOT


def main():
    names = [work.__name__ for work in beside_dsh.WORK + alone.WORK]
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORK")
    parser.add_argument("--no-dsh", action="store_true", help="measure Afterword alone")
    parser.add_argument("--plot", default="latency.png", metavar="FILE", help="(%(default)s)")
    parser.epilog = f"WORK is one of: {', '.join(names)}."
    args = parser.parse_args()
    # As pip does when it installs a wheel.
    for folder in ("schemas", "daemon", "clients/python", "clients/cli"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    results = ours, theirs = {}, {}
    for work in beside_dsh.WORK + alone.WORK:
        if work.__name__ in args.only:
            servers = [Afterword] if args.no_dsh else [Afterword, Dsh]
            sides = [work] if work in alone.WORK else [partial(work, each) for each in servers]
            take_turns(sides, args.scale, results)
    report.print_table(ours, theirs)
    if beside_dsh.long_sessions.__name__ in args.only:
        report.draw(args.plot, ours, theirs)


def take_turns(sides, scale, results):
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)).resolve() for _ in sides]
        runs = [
            side(folder, lambda count: max(1, round(count * scale)))
            for side, folder in zip(sides, folders, strict=True)
        ]
        for measures in itertools.zip_longest(*runs):
            for measure, found in zip(measures, results, strict=False):
                if measure is not None:
                    name, unit, samples = measure
                    if name not in results[0]:
                        print(name, file=sys.stderr)
                    found.setdefault(name, (unit, []))[1].extend(samples)


if __name__ == "__main__":
    main()
