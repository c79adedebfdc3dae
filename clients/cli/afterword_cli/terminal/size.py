"""The terminal's width. `shutil` knows it too, but imports three compression libraries."""

import contextlib
import os


def terminal_columns() -> int:
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return int(given)
    with contextlib.suppress(OSError):
        return os.get_terminal_size(1).columns or 80
    return 80
