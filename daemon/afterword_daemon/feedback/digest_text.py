"""Formats the text of a digest, with no I/O.

A section is a frame line and one line for each thumbs-down or lesson. People's text appears only
between quotes, on one line, so it cannot pass for a frame or for another item. Lengths are in
UTF-16 units, which is how the hosts that cut a hook's output count.
"""

import unicodedata
from collections.abc import Collection, Sequence

import msgspec

from afterword_common.digests import LESSON, TAGS, THUMBS_DOWN, WITHDRAWN
from afterword_daemon.config import DigestConfig
from afterword_schemas.base import MAX_SAFE_INTEGER
from afterword_schemas.feedback import Entry
from afterword_schemas.text import CATEGORY_LABELS

_RATED = {"en": "The user rated these answers down{}:", "zh": "用户对以下回答给出了差评{}："}
_LESSONS = {"en": "The user asks you to keep to these lessons{}:", "zh": "用户要求遵守以下经验{}："}
_WITHDRAWN = {
    "en": "The user has retired or changed these lessons, so do not keep to this wording{}:",
    "zh": "用户已撤销或修改以下经验，请不要再按此执行{}：",
}
_PATHS = {"en": "only for these paths: ", "zh": "仅适用于以下路径："}
_MORE = {"en": " ({} more waiting)", "zh": "（另有 {} 条待告知）"}
_NOTE = {"en": "note: ", "zh": "备注："}
_ANSWER_CHARS = 80
# The shortest excerpt from which a model can still recognise the answer.
_SHORT_ANSWER_CHARS = 24
_PATHS_CHARS = 500
# Less than this has no room for a frame line and the start of a note.
_MIN_THUMBS_DOWN_CHARS = 100


class DigestBuilder:
    """Builds a digest of at most `max_chars`. Each method returns how many of its items fit."""

    def __init__(self, max_chars: int | None) -> None:
        self._left = MAX_SAFE_INTEGER if max_chars is None else max_chars
        self._sections: list[str] = []

    @property
    def text(self) -> str | None:
        return "\n".join(self._sections) or None

    def add_thumbs_downs(self, entries: Sequence[Entry], waiting: int, config: DigestConfig) -> int:
        limit = min(config.max_total_chars, self._left)
        if limit < _MIN_THUMBS_DOWN_CHARS:
            return 0
        config = msgspec.structs.replace(config, max_total_chars=limit)
        return self._add(*compose(entries, config, waiting))

    def add_withdrawn(self, lesson_lines: Sequence[str], config: DigestConfig) -> int:
        lines = [WITHDRAWN + line.removeprefix(LESSON) for line in lesson_lines]
        heading = _WITHDRAWN[config.locale]
        return self._add(*_section(heading, lines, len(lines), self._left, config.locale))

    def add_lessons(self, lines: Sequence[str], config: DigestConfig) -> int:
        """Add the lessons that fit whole. A truncated lesson could say the opposite."""
        limit = min(config.max_lesson_chars or self._left, self._left)
        return self._add(
            *_section(_LESSONS[config.locale], lines, len(lines), limit, config.locale)
        )

    def _add(self, section: str | None, count: int) -> int:
        if section is not None:
            self._sections.append(section)
            self._left -= size(section) + 1
        return count


def size(text: str) -> int:
    """Return the length of `text` in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def compose(
    entries: Sequence[Entry], config: DigestConfig, waiting: int | None = None
) -> tuple[str | None, int]:
    """Return the text for the first entries that fit, and their count. `waiting` counts all.

    A note is cut only if it is alone in the digest and still too long, since it would otherwise
    never be delivered.
    """
    waiting, locale = waiting or len(entries), config.locale
    lines = [item_line(entry, config) for entry in entries[: config.max_items]]
    text, count = _section(_RATED[locale], lines, waiting, config.max_total_chars, locale)
    if count or not entries:
        return text, count
    frame = _frame(_RATED[locale], waiting - 1, locale)
    return f"{frame}\n{_cut_line(entries[0], config.max_total_chars - size(frame) - 1, locale)}", 1


def lesson_line(text: str, paths: Sequence[str], locale: str) -> str:
    where = _quoted(flatten(", ".join(paths)), _PATHS_CHARS)
    return f"{LESSON} {_quoted(flatten(text))}" + (where and f" | {_PATHS[locale]}{where}")


def item_line(entry: Entry, config: DigestConfig) -> str:
    """Format a thumbs-down, keeping its whole note and cutting the rest to `max_chars_per_item`."""
    limit, locale = config.max_chars_per_item, config.locale
    note = _quoted(flatten(entry.note or ""))
    for label in (_label(entry, locale), ""):
        spare = limit - size(_line(entry, 0, label, note, locale))
        if spare >= 0:
            return _line(entry, min(_ANSWER_CHARS, spare - len(" | ")), label, note, locale)
    return _line(entry, _SHORT_ANSWER_CHARS, _label(entry, locale), note, locale)


def is_among(entry: Entry, lines: Collection[str], config: DigestConfig) -> bool:
    """Return whether a line of an earlier digest describes `entry`, perhaps with its note cut."""
    whole = item_line(entry, config) if lines else ""
    return any(
        line == whole or (line.endswith('…"') and whole.startswith(line[:-2]) and "|" in line)
        for line in lines
    )


def flatten(text: str) -> str:
    """Replace control characters and line separators by spaces, and drop invisible formatting."""
    if not text.isprintable():
        text = "".join(
            " " if category in ("Cc", "Zl", "Zp") else char
            for char, category in zip(text, map(unicodedata.category, text), strict=True)
            if category != "Cf" or char == "\u200d"
        )
    return " ".join(text.split())


def _section(
    heading: str, lines: Sequence[str], waiting: int, room: int, locale: str
) -> tuple[str | None, int]:
    """Fit as many lines as possible. The frame is shorter when no line is left over."""
    count = used = 0
    for number, line in enumerate(lines, 1):
        used += 1 + size(line)
        if used > room:
            break
        if size(_frame(heading, waiting - number, locale)) + used <= room:
            count = number
    if not count:
        return None, 0
    return "\n".join([_frame(heading, waiting - count, locale), *lines[:count]]), count


def _frame(heading: str, more: int, locale: str) -> str:
    return f"{TAGS[locale]} {heading.format(_MORE[locale].format(more) if more else '')}"


def _cut_line(entry: Entry, limit: int, locale: str) -> str:
    note = flatten(entry.note or "")
    label = _label(entry, locale)
    for kept in (label, ""):
        spare = limit - size(_line(entry, 0, kept, _quoted(note), locale))
        if spare >= 0:
            return _line(entry, spare - len(" | "), kept, _quoted(note), locale)
    answer_chars, label = (_SHORT_ANSWER_CHARS, label) if limit >= 120 else (0, "")
    spare = limit - size(_line(entry, answer_chars, label, "", locale) + " | " + _NOTE[locale])
    return _line(entry, answer_chars, label, _quoted(note, spare), locale)


def _line(entry: Entry, answer_chars: int, label: str, quoted_note: str, locale: str) -> str:
    answer = _quoted(flatten(entry.answer or ""), answer_chars)
    parts = (answer, label, quoted_note and _NOTE[locale] + quoted_note)
    return f"{THUMBS_DOWN} {' | '.join(filter(None, parts))}".rstrip()


def _label(entry: Entry, locale: str) -> str:
    return CATEGORY_LABELS[entry.category][locale] if entry.category else ""


def _quoted(text: str, limit: int | None = None) -> str:
    """Return `text` as a JSON string within `limit`, or nothing if none of it fits."""
    whole = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if limit is None or size(whole) <= limit:
        return whole if text else ""
    units = ["\\" + char if char in '"\\' else char for char in text[: max(0, limit)]]
    used = size("".join(units)) + len('"…"')
    while units and used > limit:
        used -= size(units.pop())
    return f'"{"".join(units)}…"' if units else ""
