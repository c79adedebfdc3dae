"""The figures that Afterword is meant to reach, each computed from the measures of one run."""

import statistics

from tests.bench.references import CurrentDsh, Dsh
from tests.bench.report import advantage, figure, p99
from tests.bench.servers import Afterword


def print_targets(results, size):
    """Markdown. A target whose work was not run is left out."""
    print("| target | goal | measured | |\n|---|--:|--:|---|")
    for name, measure, relation, goal, unit in _targets(results, size):
        try:
            value = measure()
        except KeyError:
            continue
        is_met = value >= goal if relation == "≥" else value <= goal
        cells = name, f"{relation} {goal:g}{unit}", figure(value) + unit, "" if is_met else "missed"
        print("|", " | ".join(cells), "|")


def _targets(results, size):
    ours = results[Afterword]

    def against(kind, name, goal):
        measure = lambda: advantage(ours[name], results[kind][name])  # noqa: E731
        return f"{name}, against {kind.label}", measure, "≥", goal, "×"

    def median(name):
        return statistics.median(ours[name].samples)

    def ratio(name, base, relation, goal):
        return f"{name}, over {base}", lambda: median(name) / median(base), relation, goal, "×"

    def at_most(name, goal, unit):
        return name, lambda: median(name), "≤", goal, f" {unit}"

    events, crowd = f"{size(100_000):,}", f"{size(500):,} streaming clients, one append"
    grown = f"on a transcript of {size(50):,} MB that has just grown"
    rated, bare = f"{size(10_000) * 10:,} ratings", "bare python -c pass, beside"
    yield ratio(f"`-1:` in the hook, {grown}", f"{bare} the hook", "≤", 3)
    yield ratio(f"the prompt hook, {grown}", f"{bare} the hook", "≤", 2)
    for words in ("sessions", "find the", "lesson list"):
        yield ratio(f"afterword {words}", f"{bare} commands", "≤", 7)
    yield ratio("attaching it, search index included", "bare parse of its every line", "≤", 3)
    yield against(Dsh, "single appends, each awaited", 1.2)
    yield against(Dsh, "appends of 100", 6)
    yield against(Dsh, "single appends, sent ahead", 4)
    yield against(Dsh, "one durable event", 3)
    yield against(Dsh, f"readFrom, last 100 of {events}", 600)
    yield against(Dsh, f"readFrom, all {events}", 6)
    yield against(CurrentDsh, f"a whole conversation of {events} events, without deltas", 2)
    yield ratio("put, taking turns with a bare write", "bare write and sync of 200 bytes", "≤", 4)
    yield ratio(f"{size(50)} clients appending durably", "one client appending durably", "≥", 3)
    yield f"{crowd}, p99", lambda: p99(ours[crowd]), "≤", 250, " ms"
    yield against(CurrentDsh, f"put, session of {events} events", 50)
    yield at_most(f"stats of {rated}, with a text filter", 50, "ms")
    yield at_most(
        f"first attach of {size(10_000):,} DSH sessions with {rated}", size(13_500) / 1000, "s"
    )
    yield at_most("peak memory meanwhile", 200, "MiB")
    yield at_most("its index, of the source's size", 15, "%")
    yield at_most("session.search, a common word", 50, "ms")
    yield at_most("idle CPU, every agent attached", 0, "%")
