"""What commands print: tables and bars for people, JSON for scripts."""

import argparse
import contextlib
import datetime
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from afterword_cli.terminal.console import Cell, Column, Console
from afterword_common.escaping import harmless, one_line
from afterword_common.wording import counted as counted
from afterword_common.wording import verdict as verdict
from afterword_schemas import codec
from afterword_schemas.base import Problem
from afterword_schemas.text import THUMBS as THUMBS

_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")
_ID_TAIL = re.compile(
    r"(?<=[0-9a-f]{8})(-[0-9a-f]{4}-(?!7)[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})\Z"
    r"|(?<=[0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\Z"
    r"|(?<=\A[0-9a-f]{8})[0-9a-f]{16}\Z"
)
_SHOWN_PROBLEMS = 20

out, err = Console("stdout"), Console("stderr")


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def json_line(value: Any) -> bytes:
    """Encode a line of JSON, also escaping the C1 controls, which some terminals obey."""
    line = codec.encode_for_wire(value)
    return _C1_CONTROL.sub(lambda found: b"\\u%04x" % found[1][0], line) + b"\n"


def print_json(value: Any, *, compact: bool = False) -> None:
    line = json_line(value)
    if out.is_terminal and not compact:
        with contextlib.suppress(msgspec.DecodeError):
            line = msgspec.json.format(line) + b"\n"
    sys.stdout.flush()
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def say(text: str, style: str = "") -> None:
    out.print((harmless(text), style))


def warn(text: str) -> None:
    """Print on stderr, so that the text never mixes with a result."""
    err.print((harmless(text), "yellow"))


def warn_of(problems: list[Problem]) -> None:
    for problem in problems[:_SHOWN_PROBLEMS]:
        named = problem.path in problem.message
        warn(problem.message if named else f"{problem.path}: {problem.message}")
    if len(problems) > _SHOWN_PROBLEMS:
        warn(f"{len(problems) - _SHOWN_PROBLEMS} more problems are listed with --json.")


def print_table(columns: Sequence[Column], rows: Iterable[Iterable[Cell]]) -> None:
    """Print a table. A cell that is a string is escaped and put on one line."""
    escaped = [[one_line(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    out.print_table(columns, escaped)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes `(done, total)`. Only a terminal shows the bar."""
    if not err.is_terminal:
        yield lambda done, total: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def local_time(milliseconds: int, form: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return datetime.datetime.fromtimestamp(milliseconds / 1000).strftime(form)
    except (ValueError, OverflowError, OSError):
        return str(milliseconds)


def short_id(full: str) -> str:
    """Return a prefix that commands accept. An id that ends in a UUID or hash keeps 8 digits.

    A UUID of version 7 keeps 12, because its first 8 stay the same for a minute.
    """
    return _ID_TAIL.sub("", full)
