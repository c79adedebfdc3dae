"""The benchmark's table and plot."""

import math
import re
import statistics

_CURVES = {"put": "put, session of", "readFrom, last 100": "readFrom, last 100 of"}
_COLOURS = {"Afterword": "#2563c9", "DSH 0.1.0-rc.8": "#c2571a"}


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.2g}" if value < 10 else f"{value:.0f}"


def print_table(ours, theirs):
    """Markdown. Each argument maps a name to `(unit, samples)`. A ratio over 1 favours us."""
    print("| work | unit | median | p99 | DSH median | DSH p99 | ratio |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, (unit, samples) in ours.items():
        cells = [name, unit, *_summary(unit, samples), "", "", ""]
        if name in theirs:
            ratio = statistics.median(theirs[name][1]) / statistics.median(samples)
            ratio = 1 / ratio if unit == "events/s" else ratio
            cells[4:] = [*_summary(*theirs[name]), f"{figure(ratio)}×"]
        print("|", " | ".join(cells), "|")


def _summary(unit, samples):
    """With fewer than 100 samples the p99 is the worst one."""
    ranked = sorted(samples, reverse=unit == "events/s")
    p99 = ranked[math.ceil(len(ranked) * 0.99) - 1]
    return figure(statistics.median(samples)), figure(p99) if len(samples) > 1 else ""


def draw(path, ours, theirs):
    from matplotlib.figure import Figure

    plot = Figure(figsize=(8, 3.4), layout="constrained")
    panels = plot.subplots(1, 2, sharey=True)
    for axes, (title, prefix) in zip(panels, _CURVES.items(), strict=True):
        for (label, colour), measures in zip(_COLOURS.items(), (ours, theirs), strict=True):
            points = [
                (int(re.sub(r"\D", "", name.removeprefix(prefix))), statistics.median(samples))
                for name, (_, samples) in measures.items()
                if name.startswith(prefix)
            ]
            if points:
                axes.loglog(*zip(*points, strict=True), "o-", color=colour, label=label)
        axes.set(title=title, xlabel="events in the session")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("median, ms")
    panels[0].yaxis.set_major_formatter("{x:,g}")
    panels[0].legend()
    plot.savefig(path, dpi=110)
