"""Makes people's text safe to print in a terminal."""

import re

# Controls but tab and newline, the bidirectional overrides, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    r"""Escape each character that a terminal would obey, as in `\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(harmless(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"
