"""The `input` and `output` items of OpenAI's Responses API. Each item is one piece."""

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

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_ENVELOPE = ("type", "id", "call_id", "status")


def split(item: Json) -> list[Piece]:
    kind = field(item, "type", str, "message" if "role" in item else "item_reference")
    piece = _message(item) if kind == "message" else _other(kind, item)
    piece.original = _without_parsed(item)
    return [piece]


def render(piece: Piece) -> list[Json]:
    if piece.role == "tool":
        return [{"type": "function_call_output", "call_id": piece.call_id, "output": _input(piece)}]
    if piece.role != "assistant":
        return [{"role": "system" if piece.role == "system" else "user", "content": _input(piece)}]
    said: list[Json] = [{"role": "assistant", "content": piece.text}] if piece.text else []
    return said + [
        {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
        for call_id, name, arguments in piece.of(Call)
    ]


def _message(item: Json) -> Piece:
    if item.get("role") == "tool" or item.get("tool_calls"):
        raise wrong_format("a message with `tool_calls`, or with the role `tool`,", "openai")
    role = role_of(item, _ROLES)
    if item.get("content") is None:
        raise ValueError("`content` is missing")
    return Piece(role, list(map(_block, parts_of(item, "content"))))


def _other(kind: str, item: Json) -> Piece:
    """Convert a non-message item. Calls and outputs are recognised by suffix, as the API grows."""
    if kind == "reasoning":
        parts = parts_of(item, "content") or parts_of(item, "summary")
        text = "\n\n".join(field(part, "text", str, "") for part in parts)
        return Piece("assistant", [Reasoning(text)], label=field(item, "id", str, "reasoning"))
    if kind in ("function_call", "custom_tool_call"):
        arguments = field(item, "arguments" if kind == "function_call" else "input", str)
        call = Call(field(item, "call_id", str), nonempty(item, "name"), arguments)
        return Piece("assistant", [call])
    if kind in ("function_call_output", "custom_tool_call_output"):
        blocks = list(map(_block, parts_of(item, "output")))
        return Piece("tool", blocks, call_id=field(item, "call_id", str))
    call_id = field(item, "call_id", str, "")
    if call_id and kind.endswith("_call"):
        action = codec.encode({k: v for k, v in item.items() if k not in _ENVELOPE}).decode()
        return Piece("assistant", [Call(call_id, kind.removesuffix("_call") or kind, action)])
    if call_id and kind.endswith("_output"):
        output = item.get("output")
        block = Text(output) if isinstance(output, str) else Opaque(kind, item)
        return Piece("tool", [block], call_id=call_id)
    if kind == "item_reference":
        field(item, "id", str)
    return Piece("assistant" if kind.endswith("_call") else "context", [Opaque(kind, item)])


def _block(part: Json) -> Block:
    match part["type"]:
        case "input_text" | "output_text" | "text":
            return Text(field(part, "text", str))
        case "refusal":
            return Text(field(part, "refusal", str))
        case "input_image" if part.get("image_url"):
            return Image(field(part, "image_url", str))
        case "tool_use" | "tool_result" as kind:
            raise wrong_format(f"a `{kind}` part", "anthropic")
        case kind:
            return Opaque(kind, part)


def _input(piece: Piece) -> str | list[Json]:
    return list(map(_part, piece.blocks)) if piece.of(Image) else piece.text


def _part(block: Block) -> Json:
    if isinstance(block, Image):
        return {"type": "input_image", "image_url": block.url, "detail": "auto"}
    return {"type": "input_text", "text": block_text(block, "user") or ""}


def _without_parsed(item: Json) -> Json:
    """Drop the fields that the SDKs' helpers add to an answer, which are not part of the API."""
    cleaned = {name: value for name, value in item.items() if name != "parsed_arguments"}
    if item.get("role") == "assistant" and isinstance(item.get("content"), list):
        parts = parts_of(item, "content")
        cleaned["content"] = [{k: v for k, v in part.items() if k != "parsed"} for part in parts]
    return cleaned
