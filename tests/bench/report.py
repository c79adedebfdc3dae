"""The benchmark's table and plot. Results map each kind of server to its `Measure`s by name."""

import math
import re
import statistics
from typing import NamedTuple

from tests.bench.servers import Afterword

_CURVES = {"put": "put, session of", "readFrom, last 100": "readFrom, last 100 of"}


class Measure(NamedTuple):
    unit: str
    samples: list


def figure(value):
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.2g}"


def p99(measure):
    """With fewer than 100 samples, the worst one."""
    ranked = sorted(measure.samples, reverse=measure.unit == "events/s")
    return ranked[math.ceil(len(ranked) * 0.99) - 1]


def advantage(ours, theirs):
    """Over 1 if our median is the better one."""
    ratio = statistics.median(theirs.samples) / statistics.median(ours.samples)
    return 1 / ratio if ours.unit == "events/s" else ratio


def print_table(results):
    """Markdown. Each reference has its median, and our advantage over it."""
    others = {kind: found for kind, found in results.items() if found and kind is not Afterword}
    print("| work | unit | median | p99 |", *(f"{kind.label} |" for kind in others))
    print("|---|---|--:|--:|" + "--:|" * len(others))
    for name, ours in results[Afterword].items():
        worst = figure(p99(ours)) if len(ours.samples) > 1 else ""
        cells = [name, ours.unit, _median(ours), worst]
        for theirs in (found.get(name) for found in others.values()):
            cells.append(
                f"{_median(theirs)} ({figure(advantage(ours, theirs))}×)" if theirs else ""
            )
        print("|", " | ".join(cells), "|")


def _median(measure):
    return figure(statistics.median(measure.samples))


def draw(path, results):
    from matplotlib.figure import Figure

    plot = Figure(figsize=(8, 3.4), layout="constrained")
    panels = plot.subplots(1, 2, sharey=True)
    for axes, (title, prefix) in zip(panels, _CURVES.items(), strict=True):
        for number, (kind, measures) in enumerate(results.items()):
            points = [
                (int(re.sub(r"\D", "", name.removeprefix(prefix))), statistics.median(samples))
                for name, (_, samples) in measures.items()
                if name.startswith(prefix)
            ]
            if points:
                axes.loglog(*zip(*points, strict=True), "o-", color=f"C{number}", label=kind.label)
        axes.set(title=title, xlabel="events in the session")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("median, ms")
    panels[0].yaxis.set_major_formatter("{x:,g}")
    plot.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    plot.savefig(path, dpi=110)
