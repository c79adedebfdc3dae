"""Runs Afterword and DSH through stdio on the same work, and prints medians, p99 and ratios.

Needs Linux, the extras [test,bench], and for DSH Node 22 and `npm install` in tests/peer.
The homes go into $TMPDIR, which should be on a real disk.
"""

import argparse
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.bench import alone, beside_dsh, report
from tests.bench.servers import Afterword, Dsh


def main():
    names = [work.__name__ for work in beside_dsh.WORK + alone.WORK]
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORK")
    parser.add_argument("--no-dsh", action="store_true", help="measure Afterword alone")
    parser.add_argument("--plot", default="latency.png", metavar="FILE", help="(%(default)s)")
    parser.epilog = f"WORK is one of: {', '.join(names)}."
    args = parser.parse_args()
    ours, theirs = {}, {}

    def run(work, side, results):
        with tempfile.TemporaryDirectory() as folder:
            measures = work(Path(folder).resolve(), lambda n: max(1, round(n * args.scale)))
            for name, unit, samples in measures:
                results[name] = unit, samples
                median = report.figure(statistics.median(samples))
                print(f"{side}: {name}: {median} {unit}", file=sys.stderr)

    for work in beside_dsh.WORK:
        if work.__name__ in args.only:
            run(partial(work, Afterword), "Afterword", ours)
            if not args.no_dsh:
                run(partial(work, Dsh), "DSH", theirs)
    for work in alone.WORK:
        if work.__name__ in args.only:
            run(work, "Afterword", ours)
    report.print_table(ours, theirs)
    if beside_dsh.long_sessions.__name__ in args.only:
        report.draw(args.plot, ours, theirs)


if __name__ == "__main__":
    main()
