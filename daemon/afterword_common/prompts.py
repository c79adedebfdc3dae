"""A rating or a lesson typed where a prompt goes: `-1: too long`, `+1:`, `lesson: Use pnpm`.

The colon makes it a rating. `-1 is returned here` and a bare `+1` are said to the model, and a
prompt that is wrongly kept from it is worse than a rating that has to be typed again.

The prompt hook runs this before every prompt, so it imports nothing.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_schemas.feedback import Rating

# As a Chinese or Japanese keyboard types them, and the minus that text substitution makes.
_ASCII = str.maketrans("＋－−１：", "+--1:")
_MARKS: dict[str, Rating] = {"+1:": "positive", "-1:": "negative"}


def parse_rating(text: str) -> tuple[Rating, str | None] | None:
    """Return the rating and its note, if it has one, or None for any other prompt."""
    typed = text.lstrip("\ufeff").lstrip()
    rating = _MARKS.get(typed[:3].translate(_ASCII))
    return None if rating is None else (rating, typed[3:].strip() or None)


def parse_lesson(text: str) -> str | None:
    """Return the first paragraph after `lesson:`, or None for any other prompt.

    A paragraph that ends in a colon takes the next one with it.
    """
    typed = text.lstrip("\ufeff").lstrip()
    if typed[:7].translate(_ASCII).lower() != "lesson:":
        return None
    lesson = ""
    for line in map(str.strip, typed[7:].strip().splitlines()):
        if line:
            lesson += f" {line}"
        elif not lesson.endswith((":", "：")):
            break
    return lesson.lstrip()
