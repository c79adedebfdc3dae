"""The `messages` of OpenAI's Chat Completions, which most other providers take too."""

from typing import Any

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
from afterword_schemas.base import Json

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
# Not OpenAI's own: DeepSeek and vLLM use the first, and OpenRouter and Ollama the second.
_REASONING_FIELDS = ("reasoning_content", "reasoning")


def split(message: Json) -> list[Piece]:
    if "role" not in message and "type" in message:
        raise wrong_format("an item without a `role`", "openai-responses")
    role = role_of(message, _ROLES)
    if role != "assistant" and "content" not in message:
        raise ValueError("`content` is missing")
    piece = Piece(role, list(map(_block, parts_of(message, "content"))), original=message)
    if role == "assistant":
        piece.original = _without_parsed(message)
        piece.blocks = [*_reasoning(message), *piece.blocks, *_beside_content(message)]
    if role != "tool":
        piece.label = field(message, "name", str, "")
    elif message["role"] == "tool":
        piece.call_id = field(message, "tool_call_id", str)
    return [piece]


def render(piece: Piece) -> list[Json]:
    if piece.role == "tool":
        return [{"role": "tool", "tool_call_id": piece.call_id, "content": piece.text}]
    if piece.role == "assistant":
        message: Json = {"role": "assistant", "content": piece.text or None}
        for call in piece.of(Call):
            function = {"name": call.name, "arguments": call.arguments}
            entry = {"id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        return [message] if piece.text or piece.of(Call) else []
    if piece.role == "system":
        return [{"role": "system", "content": piece.text}]
    content = list(map(_part, piece.blocks)) if piece.of(Image) else piece.text
    return [{"role": "user", "content": content}]


def joins(before: Piece, piece: Piece) -> bool:
    """Return whether two pieces form one message. Results must directly follow their calls."""
    return before.role == piece.role == "assistant" and bool(before.of(Call) or piece.of(Call))


def join(message: Json, more: Json) -> Json:
    texts = [part.get("text") for each in (message, more) for part in parts_of(each, "content")]
    joined = message | {"content": "\n".join(filter(None, texts)) or None}
    calls = [*(message.get("tool_calls") or ()), *(more.get("tool_calls") or ())]
    return joined | {"tool_calls": calls} if calls else joined


def _block(part: Json) -> Block:
    match part["type"]:
        case "text" | "refusal" as kind:
            return Text(field(part, kind, str))
        case "image_url":
            image = part.get("image_url")
            return Image(image if isinstance(image, str) else field(image, "url", str))
        case "tool_use" | "tool_result" as kind:
            raise wrong_format(f"a `{kind}` part", "anthropic")
        case "input_text" | "output_text" | "input_image" as kind:
            raise wrong_format(f"an `{kind}` part", "openai-responses")
        case kind:
            return Opaque(kind, part)


def _part(block: Block) -> Json:
    if isinstance(block, Image):
        return {"type": "image_url", "image_url": {"url": block.url}}
    return {"type": "text", "text": block_text(block, "user") or ""}


def _reasoning(message: Json) -> list[Block]:
    given = (message.get(name) for name in _REASONING_FIELDS)
    return next(([Reasoning(text)] for text in given if text and isinstance(text, str)), [])


def _beside_content(message: Json) -> list[Block]:
    audio = field(message, "audio", dict, {})
    said = field(message, "refusal", str, ""), field(audio, "transcript", str, "")
    blocks: list[Block] = [Text(text) for text in said if text]
    if function := field(message, "function_call", dict, {}):
        blocks.append(_call({"id": "", "function": function}))
    return blocks + list(map(_call, field(message, "tool_calls", list, [])))


def _call(call: Any) -> Call:
    call_id = field(call, "id", str)
    holder, name = ("custom", "input") if call.get("custom") else ("function", "arguments")
    tool = field(call, holder, dict)
    return Call(call_id, nonempty(tool, "name"), field(tool, name, str))


def _without_parsed(message: Json) -> Json:
    """Drop the fields that the SDKs' helpers add to an answer, which are not part of the API."""
    cleaned = {name: value for name, value in message.items() if name != "parsed"}
    if calls := field(message, "tool_calls", list, []):
        cleaned["tool_calls"] = list(map(_call_without_parsed, calls))
    return cleaned


def _call_without_parsed(call: Any) -> Any:
    function = field(call, "function", dict, {})
    kept = {name: value for name, value in function.items() if name != "parsed_arguments"}
    return call | {"function": kept} if function else call
