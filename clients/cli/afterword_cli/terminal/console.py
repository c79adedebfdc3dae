"""Styled text, wrapping and tables for stdout and stderr.

Importing rich's own console and table takes longer than the rest of a command such as `sessions`,
so only its measure of a character's width is used here. Callers escape people's text first.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TextIO

from rich.cells import cell_len, chop_cells

from afterword_cli.terminal.size import terminal_columns

Span = str | tuple[str, str]
"""Plain text, or text with a style such as "bold red"."""
Cell = str | Sequence[Span]

_STYLE_CODES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4"}
_COLOR_CODES = {
    name: str(code)
    for code, name in enumerate(("red", "green", "yellow", "blue", "magenta", "cyan"), 31)
}
_PIPE_COLUMNS = 240
_COLUMN_GAP = "  "
_WORD = re.compile(r"\s*\S+")


class Column(NamedTuple):
    """A table's column. Unless `no_wrap` is set, it may be narrowed down to `min_width`."""

    header: str
    justify: Literal["left", "right"] = "left"
    no_wrap: bool = False
    min_width: int = 4


class Console:
    """Writes to one standard stream. It obeys NO_COLOR, FORCE_COLOR, COLUMNS and TERM=dumb."""

    def __init__(self, stream_name: Literal["stdout", "stderr"]) -> None:
        self._stream_name = stream_name

    @property
    def _stream(self) -> TextIO:
        stream: TextIO = getattr(sys, self._stream_name)
        return stream

    @cached_property
    def is_terminal(self) -> bool:
        return bool(os.environ.get("FORCE_COLOR")) or self._stream.isatty()

    @cached_property
    def width(self) -> int:
        return terminal_columns() if self.is_terminal else _PIPE_COLUMNS

    @cached_property
    def _codes(self) -> dict[str, str]:
        """Return the escape codes that this stream takes, by style name."""
        if not self.is_terminal or os.environ.get("TERM") == "dumb":
            return {}
        if sys.platform == "win32":
            from rich.console import detect_legacy_windows

            if detect_legacy_windows():
                return {}
        return _STYLE_CODES if os.environ.get("NO_COLOR") else _STYLE_CODES | _COLOR_CODES

    def print(self, *spans: Span) -> None:
        """Write the spans as one line, and flush it."""
        self._stream.write("".join(map(self._styled, spans)) + "\n")
        self._stream.flush()

    def print_table(self, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> None:
        """Write a table that fits the width. A cell is a line of text, or spans (not wrapped)."""
        headers = [[(column.header, "bold")] for column in columns]
        widths = [max(map(_cell_width, cells)) for cells in zip(headers, *rows, strict=True)]
        self._narrow(columns, widths)
        lines = []
        for row in (headers, *rows):
            cells: list[Sequence[Cell]] = [
                list(wrap(cell, width)) if isinstance(cell, str) else [cell]
                for cell, width in zip(row, widths, strict=True)
            ]
            for number in range(max(map(len, cells))):
                padded = (
                    self._padded(cell[number] if number < len(cell) else "", column, width)
                    for cell, column, width in zip(cells, columns, widths, strict=True)
                )
                lines.append(_COLUMN_GAP.join(padded).rstrip())
        self.print("\n".join(lines))

    def _narrow(self, columns: Sequence[Column], widths: list[int]) -> None:
        """Narrow the widest column that may wrap, until the table fits or none can shrink."""
        least = [max(column.min_width, cell_len(column.header)) for column in columns]
        wrapping = [number for number, column in enumerate(columns) if not column.no_wrap]
        for _ in range(sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1) - self.width):
            if not (wrapping := [number for number in wrapping if widths[number] > least[number]]):
                return
            widths[max(wrapping, key=widths.__getitem__)] -= 1

    def _padded(self, cell: Cell, column: Column, width: int) -> str:
        text = cell if isinstance(cell, str) else "".join(map(self._styled, cell))
        padding = " " * (width - _cell_width(cell))
        return padding + text if column.justify == "right" else text + padding

    def _styled(self, span: Span) -> str:
        text, style = (span, "") if isinstance(span, str) else span
        codes = ";".join(self._codes[name] for name in style.split() if name in self._codes)
        return f"\x1b[{codes}m{text}\x1b[0m" if codes and text else text


def wrap(line: str, width: int) -> Iterator[str]:
    """Break a line between words, and inside any word that is wider than `width`."""
    if _cell_width(line) <= width:
        yield line
        return
    current = ""
    for word in _WORD.findall(line.rstrip()):
        if current and cell_len(current + word) > width:
            yield current
            current, word = "", word.lstrip()
        current += word
        if cell_len(current) > width:
            *full, current = chop_cells(current, width)
            yield from full
    yield current


def shorten(line: str, width: int) -> str:
    """Cut a line to `width`, marking the cut with an ellipsis."""
    return line if cell_len(line) <= width else chop_cells(line, max(width - 1, 2))[0] + "…"


def _cell_width(cell: Cell) -> int:
    text = (
        cell if isinstance(cell, str) else "".join(s if isinstance(s, str) else s[0] for s in cell)
    )
    return len(text) if text.isascii() else cell_len(text)
