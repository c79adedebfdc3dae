"""Rewords msgspec's validation errors about params and settings for the user."""

import re

from msgspec import inspect

_WRONG_CHOICE = re.compile(r"Invalid enum value .* - at `\$\.([\w.]+)`", re.DOTALL)


def describe(error: Exception, kind: type, noun: str) -> str:
    """Describe an error from converting to `kind`, calling its fields by the word `noun`."""
    text = str(error)[:500].replace("`$.", "`")
    text = text.replace("Object contains unknown field", f"unknown {noun}")
    text = text.replace("Object missing required field", f"missing {noun}")
    if wrong := _WRONG_CHOICE.fullmatch(str(error)):
        text += f". It can be: {', '.join(_choices(inspect.type_info(kind), wrong[1].split('.')))}"
    return text


def _choices(info: inspect.Type, path: list[str]) -> list[str]:
    match info:
        case inspect.UnionType(types=members):
            return [choice for member in members for choice in _choices(member, path)]
        case inspect.StructType(fields=fields):
            (field,) = (each for each in fields if each.encode_name == path[0])
            return _choices(field.type, path[1:])
        case inspect.LiteralType(values=values):
            return [str(value) for value in values]
    return []
