"""Converts message lists to pieces and back, in any of the formats.

A piece comes back in its own format exactly as it was given. In another it keeps its text, images,
calls and results. Reasoning is left out there, since a provider takes back only its own.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from afterword_common.chat import anthropic, openai_chat, openai_responses
from afterword_common.chat.pieces import Piece, field, nonempty, parts_of
from afterword_schemas.base import Json
from afterword_schemas.errors import InvalidParams
from afterword_schemas.sessions import ChatFormat


class _Format(NamedTuple):
    split: Callable[[Json], list[Piece]]
    """Raises `ValueError` with what is wrong with the message."""
    render: Callable[[Piece], list[Json]]
    joins: Callable[[Piece, Piece], bool] = lambda before, piece: False
    """Whether two pieces that came from elsewhere must be one message here."""
    join: Callable[[Json, Json], Json] = lambda message, more: message


_FORMATS: dict[ChatFormat, _Format] = {
    "openai": _Format(openai_chat.split, openai_chat.render, openai_chat.joins, openai_chat.join),
    "openai-responses": _Format(openai_responses.split, openai_responses.render),
    "anthropic": _Format(anthropic.split, anthropic.render, anthropic.joins, anthropic.join),
}


def split(message: Json, format: ChatFormat) -> list[Piece]:
    """Split a message into pieces, of which all but the first have `joins`. Raises `ValueError`."""
    pieces = _FORMATS[format].split(message)
    for piece in pieces:
        piece.format = format
    return pieces


def split_given(index: int, message: Json, format: ChatFormat) -> list[Piece]:
    """Split a request's `messages[index]`. Raises `InvalidParams`."""
    try:
        return split(message, format)
    except ValueError as error:
        raise _invalid(f"messages[{index}]", f"as `{format}`: {error}") from None


def render_all(pieces: Iterable[Piece], format: ChatFormat) -> list[Json]:
    rules = _FORMATS[format]
    messages: list[Json] = []
    before = None
    for piece in pieces:
        if piece.format == format:
            rendered = [] if piece.original is None else [piece.original]
        else:
            rendered = rules.render(piece)
        if rendered and before is not None and joins(before, piece, format):
            messages[-1] = rules.join(messages[-1], rendered[0])
        else:
            messages += rendered
        before = piece if rendered else before
    return messages


def joins(before: Piece, piece: Piece, format: ChatFormat) -> bool:
    """Return whether the two are parts of one message in `format`."""
    if piece.format == format:
        return piece.joins and before.role != "assistant"
    return _FORMATS[format].joins(before, piece)


def is_plain(before: Piece | None, piece: Piece) -> bool:
    """Return whether `piece` renders exactly from its text and calls, and so needs no original."""
    assert piece.format is not None
    rules = _FORMATS[piece.format]
    would_join = before is not None and rules.joins(before, piece)
    return piece.joins == would_join and rules.render(piece) == [piece.original]


def system_text(system: str | list[Json]) -> str:
    """Return a system prompt as text. Raises `InvalidParams`."""
    try:
        return "\n".join(field(p, "text", str) for p in parts_of({"system": system}, "system"))
    except ValueError as error:
        raise _invalid("system", f"as text: {error}") from None


def tool_schemas(tools: Iterable[Json]) -> list[Json]:
    """Convert any format's tools to DSH's form. A provider's own tool has only a name or a type."""
    schemas = []
    for index, tool in enumerate(tools):
        try:
            inner = field(tool, "function", dict, {}) or field(tool, "custom", dict, {}) or tool
            parameters = field(inner, "parameters", dict, field(inner, "input_schema", dict, {}))
            name = nonempty(inner, "name" if "name" in inner or "type" not in inner else "type")
            description = field(inner, "description", str, "")
        except ValueError as error:
            raise _invalid(f"tools[{index}]", f"as a tool: {error}") from None
        schemas.append({"name": name, "description": description, "parameters": parameters})
    return schemas


def _invalid(param: str, how: str) -> InvalidParams:
    return InvalidParams(f"`{param}` cannot be read {how}. Nothing was stored.")
