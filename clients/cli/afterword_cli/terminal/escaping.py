"""Escapes people's text for a spreadsheet."""

import re

from afterword_common.escaping import harmless as harmless
from afterword_common.escaping import one_line as one_line

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def cell(text: str) -> str:
    """Escape a cell, adding a leading apostrophe if a spreadsheet would take it for a formula."""
    text = harmless(text)
    return "'" + text if _FORMULA.match(text) else text
