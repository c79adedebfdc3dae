"""The `messages` of Anthropic's Messages API, where tool results are parts of a user's message."""

import itertools
import re

from afterword_common.chat.pieces import (
    Block,
    Call,
    Image,
    Opaque,
    Piece,
    Reasoning,
    Role,
    Text,
    block_text,
    field,
    nonempty,
    parts_of,
    role_of,
    wrong_format,
)
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.messages import arguments_object

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_DATA_URL = re.compile(r"data:([^;,]+);base64,")
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")


def split(message: Json) -> list[Piece]:
    if message.get("role") == "tool" or message.get("tool_calls"):
        raise wrong_format("a message with `tool_calls`, or with the role `tool`,", "openai")
    role = role_of(message, _ROLES)
    if message.get("content") is None:
        raise ValueError("`content` is missing")
    parts = parts_of(message, "content")
    if role == "assistant":
        message = _as_request(message)
    if role != "user" or not any(map(_is_result, parts)):
        return [Piece(role, [_block(part, role) for part in parts], original=message)]
    groups: list[list[Json]] = []
    for are_results, run in itertools.groupby(parts, _is_result):
        held = list(run)
        groups += [[part] for part in held] if are_results else [held]
    pieces = list(map(_user_piece, groups))
    for index, (piece, group) in enumerate(zip(pieces, groups, strict=True)):
        piece.original, piece.joins = message | {"content": group}, index > 0
    return pieces


def render(piece: Piece) -> list[Json]:
    role = "assistant" if piece.role == "assistant" else "user"
    content: str | list[Json] = piece.text
    if any(isinstance(block, Image | Call) for block in piece.blocks):
        content = list(filter(None, (_part(block, piece.role) for block in piece.blocks)))
    if piece.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _id(piece.call_id), "content": content}
        content = [result | {"is_error": True} if piece.is_error else result]
    # The API refuses a message with nothing in it.
    return [{"role": role, "content": content}] if content else []


def joins(before: Piece, piece: Piece) -> bool:
    """Return whether two pieces form one message, as all results of an answer's calls must."""
    has_calls = bool(before.of(Call) or piece.of(Call))
    return before.role == piece.role and (piece.role == "tool" or has_calls)


def join(message: Json, more: Json) -> Json:
    return message | {"content": parts_of(message, "content") + parts_of(more, "content")}


def _as_request(message: Json) -> Json:
    """Drop the response-only fields (id, usage, parsed output), which the API would refuse."""
    if message.get("type") == "message" and "usage" in message:
        message = {"role": message["role"], "content": message["content"]}
    if isinstance(message["content"], str):
        return message
    parts = [{k: v for k, v in p.items() if k != "parsed_output"} for p in message["content"]]
    return message | {"content": parts}


def _is_result(part: Json) -> bool:
    return bool(part["type"] == "tool_result")


def _user_piece(parts: list[Json]) -> Piece:
    """Build a piece from one tool result, or from the parts between results."""
    part = parts[0]
    if not _is_result(part):
        return Piece("user", [_block(each, "user") for each in parts])
    blocks = [_block(inner, "tool") for inner in parts_of(part, "content")]
    return Piece("tool", blocks, field(part, "tool_use_id", str), part.get("is_error") is True)


def _block(part: Json, role: Role) -> Block:
    match part["type"]:
        case "text":
            return Text(field(part, "text", str))
        case "thinking" | "redacted_thinking" if role == "assistant":
            return Reasoning(field(part, "thinking", str, ""))
        case "tool_use" if role == "assistant":
            arguments = codec.encode(field(part, "input", dict)).decode()
            return Call(field(part, "id", str), nonempty(part, "name"), arguments)
        case "image":
            return _image(part)
        case kind:
            return Opaque(kind, part)


def _image(part: Json) -> Block:
    source = field(part, "source", dict)
    if source.get("type") == "base64":
        return Image(f"data:{field(source, 'media_type', str)};base64,{field(source, 'data', str)}")
    return Image(field(source, "url", str)) if "url" in source else Opaque("image", part)


def _part(block: Block, role: Role) -> Json | None:
    if isinstance(block, Call):
        given = arguments_object(block.arguments)
        return {"type": "tool_use", "id": _id(block.id), "name": block.name, "input": given}
    if isinstance(block, Image):
        source = {"type": "url", "url": block.url}
        if inline := _DATA_URL.match(block.url):
            source = {"type": "base64", "media_type": inline[1], "data": block.url[inline.end() :]}
        return {"type": "image", "source": source}
    text = block_text(block, role)
    return {"type": "text", "text": text} if text else None


def _id(call_id: str) -> str:
    return _NOT_IN_AN_ID.sub("_", call_id) or "_"
