"""Orders rows so that a loader which learns the column types from a file's start learns them all.

Hugging Face's `datasets` looks at the first 10 MiB. It gives a field whose objects differ in their
keys the type "any JSON", and fails on a later row that does not fit what it has inferred. A type
such as "a list of tool calls" cannot be shown by an empty list, so the rows that show it go first.
"""

import tempfile
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from afterword_cli.terminal.output import json_line

_SAMPLE_BYTES = 10 * 2**20
_ANY = "any"

Shape = Hashable
"""None, a type's name, a list's `(member,)`, or an object's `frozenset` of `(key, shape)`."""


def lines_with_types_first(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Yield the rows in order, but move a few forward if the file's start would lack a type."""
    smallest: dict[Shape, tuple[int, int, int]] = {}
    """The size, number and offset of the shortest line of each shape."""
    sampled: dict[str, Shape] = {}
    whole: dict[str, Shape] = {}
    with tempfile.TemporaryFile() as spool:
        for number, row in enumerate(rows):
            line, shape, offset = json_line(row), _shape(row), spool.tell()
            spool.write(line)
            place = len(line), number, offset
            smallest[shape] = min(smallest.get(shape, place), place)
            whole = _with_row(whole, shape)
            sampled = whole if offset < _SAMPLE_BYTES else sampled
        first: set[int] = set()
        shown = whole if sampled == whole else {}
        for shape, (size, number, offset) in sorted(smallest.items(), key=lambda each: each[1]):
            if (widened := _with_row(shown, shape)) != shown:
                shown = widened
                first.add(number)
                spool.seek(offset)
                yield spool.read(size)
        spool.seek(0)
        yield from (line for number, line in enumerate(spool) if number not in first)


def _with_row(columns: dict[str, Shape], row: Shape) -> dict[str, Shape]:
    """Merge a row's shape into the columns. Rows may differ in their keys."""
    assert isinstance(row, frozenset)
    return columns | {key: _merged(columns.get(key), shape) for key, shape in row}


def _shape(value: Any) -> Shape:
    if isinstance(value, dict):
        return frozenset((key, _shape(member)) for key, member in value.items()) or _ANY
    if isinstance(value, list):
        members: Shape = None
        for member in value:
            members = _merged(members, _shape(member))
            if members == _ANY:
                break
        return (members,)
    return None if value is None else type(value).__name__


def _merged(one: Shape, other: Shape) -> Shape:
    if one is None or other is None or one == other:
        return other if one is None else one
    if isinstance(one, tuple) and isinstance(other, tuple):
        return (_merged(one[0], other[0]),)
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        ours, theirs = dict(one), dict(other)
        if ours.keys() == theirs.keys():
            return frozenset((key, _merged(ours[key], theirs[key])) for key in ours)
    return "float" if {one, other} == {"int", "float"} else _ANY
