"""Cursors: a few whole numbers in a string that clients treat as opaque."""

import re

from afterword_schemas.errors import InvalidParams

_NUMBERS = re.compile(r"(?::-?[0-9]{1,18})+")


def make_cursor(kind: str, *numbers: int) -> str:
    return ":".join([kind, *map(str, numbers)])


def read_cursor(kind: str, cursor: str, count: int) -> list[int]:
    given, *numbers = cursor.split(":")
    if given != kind or len(numbers) != count or not _NUMBERS.fullmatch(cursor, len(kind)):
        raise InvalidParams("The cursor did not come from this kind of call. Start without one.")
    return [int(number) for number in numbers]
