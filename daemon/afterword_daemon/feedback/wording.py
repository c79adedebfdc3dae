"""The text of a digest. Plain functions with no I/O.

A digest is a frame line and one line for each thumbs-down. People's text appears only between
quotes, on one line, so it cannot pass for the frame or for another item.
"""

import unicodedata
from collections.abc import Sequence

from afterword_daemon.config import DigestConfig
from afterword_schemas.feedback import Entry
from afterword_schemas.text import CATEGORY_LABELS

_FRAME = {
    "en": "[User feedback] The user rated these answers down:",
    "zh": "[用户反馈] 用户对以下回答给出了差评：",
}
_NOTE = {"en": "note: ", "zh": "备注："}
_ANSWER_CHARS = 80
# The least of an answer by which a model can still tell which one is meant.
_SHORT_ANSWER_CHARS = 24


def compose(entries: Sequence[Entry], config: DigestConfig) -> tuple[str | None, int]:
    """The text for the first entries that fit, and how many those are."""
    text, count = _FRAME[config.locale], 0
    # The first item is cut to fit the whole, or it would wait for ever.
    limit = min(config.max_chars_per_item, config.max_total_chars - len(text) - 1)
    for entry in entries[: config.max_items]:
        line = item_line(entry, limit, config.locale)
        if len(text) + 1 + len(line) > config.max_total_chars:
            break
        text, count = f"{text}\n{line}", count + 1
    return (text if count else None), count


def item_line(entry: Entry, limit: int, locale: str) -> str:
    """The answer is cut first and the category next. The note is cut only if it must be."""
    label = CATEGORY_LABELS[entry.category][locale] if entry.category else ""
    answer, note = _one_line(entry.answer or ""), _one_line(entry.note or "")

    def line(answer_chars: int, label: str, note_chars: int) -> str:
        quoted_note = _quoted(note, note_chars)
        parts = (_quoted(answer, answer_chars), label, quoted_note and _NOTE[locale] + quoted_note)
        return f"👎 {' | '.join(filter(None, parts))}".rstrip()

    for category in (label, ""):
        spare = limit - len(line(0, category, 2 * limit))
        if spare >= 0:
            return line(min(_ANSWER_CHARS, spare - len(" | ")), category, 2 * limit)
    kept = (_SHORT_ANSWER_CHARS, label) if limit >= 120 else (0, "")
    return line(*kept, limit - len(line(*kept, 0)) - len(" | ") - len(_NOTE[locale]))


def _one_line(text: str) -> str:
    """Control characters, line separators and invisible formatting become spaces or go."""
    kept = (
        " " if category in ("Cc", "Zl", "Zp") else char
        for char, category in zip(text, map(unicodedata.category, text), strict=True)
        if category != "Cf" or char == "\u200d"
    )
    return " ".join("".join(kept).split())


def _quoted(text: str, limit: int) -> str:
    """`text` as a JSON string of at most `limit` characters, or nothing if none of it fits."""
    units = ["\\" + char if char in '"\\' else char for char in text[: max(0, limit)]]
    size = 2 + sum(map(len, units))
    if len(units) == len(text) and size <= limit:
        return f'"{"".join(units)}"' if units else ""
    while units and size + 1 > limit:
        size -= len(units.pop())
    return f'"{"".join(units)}…"' if units else ""
