"""Recognises a digest inside a text, such as a prompt that a host has stored with it.

A digest has up to three sections. Each is a frame line, then one line for each thumbs-down or
lesson. People's text stands only between quotes on such a line, so it can never end a section.
"""

import re

TAGS = {"en": "[User feedback]", "zh": "[用户反馈]"}
"""What a frame line starts with."""
THUMBS_DOWN, LESSON, WITHDRAWN = MARKS = "👎", "📌", "🚫"
"""What the other lines start with."""

_TAG = "|".join(map(re.escape, TAGS.values()))
# Hosts wrap context in tags of their own, so an item ends at its last quote, not with its line.
_ITEM = re.compile(rf'[{THUMBS_DOWN}{LESSON}{WITHDRAWN}](?:"(?:[^"\\\n]|\\.)*+"|[^"<\r\n])*+')
_SECTION = rf"(?:{_TAG}) [^\n]{{1,120}}[:：](?:\r?\n{_ITEM.pattern})++"
_DIGEST = re.compile(rf"{_SECTION}(?:\r?\n{_SECTION})*+")


def find_digests(text: str) -> list[str]:
    return _DIGEST.findall(text) if _may_hold_one(text) else []


def without_digests(text: str) -> str:
    """Return the rest of `text`, trimmed. A text with no digest is returned as it is."""
    parts = _DIGEST.split(text) if _may_hold_one(text) else [text]
    if len(parts) == 1:
        return text
    return "\n\n".join(filter(None, (part.strip() for part in parts)))


def item_lines(text: str) -> list[str]:
    """Return the thumbs-downs and lessons of each digest in `text`."""
    lines = (line for digest in find_digests(text) for line in digest.splitlines())
    return [line.rstrip() for line in lines if line.startswith(MARKS)]


def _may_hold_one(text: str) -> bool:
    return THUMBS_DOWN in text or LESSON in text or WITHDRAWN in text
