"""Reads DSH's messages, whose shape differs a little between formats."""

from collections.abc import Mapping
from typing import Any

from afterword_schemas import codec

SURFACE_TYPES = frozenset(
    {"user/message", "assistant/message", "tool/result", "system/message", "developer/message"}
)
OWN_PLUGIN = "afterword:"
"""Followed by a role, the `source.plugin` of a recorded message that v0 has no event for."""
NOTE_START = '{"afterword":'
"""How the JSON text starts in which a recorded message keeps the form that its app gave it."""


def message_of(event_type: str, data: Any) -> dict[str, Any]:
    """Return the message in a surface event. In `user/message` and the oldest logs it is `data`."""
    if not isinstance(data, dict):
        return {}
    inner = data.get("message")
    return inner if event_type != "user/message" and isinstance(inner, dict) else data


def blocks_of(message: Mapping[str, Any], kind: str | None = None) -> list[dict[str, Any]]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    return [b for b in blocks if isinstance(b, dict) and kind in (None, b.get("type"))]


def message_text(message: Mapping[str, Any]) -> str:
    """Return the text blocks of a message, without its reasoning and tool calls."""
    blocks = blocks_of(message, "text")
    return "\n".join([text for block in blocks if isinstance(text := block.get("text"), str)])


def source_of(message: Mapping[str, Any], key: str) -> str | None:
    source = message.get("source")
    value = source.get(key) if isinstance(source, dict) else None
    return value if isinstance(value, str) else None


def speaker_of(message: Mapping[str, Any]) -> str:
    """Return `user`, `context` (injected), `assistant`, `tool`, `system` or `developer`."""
    role, kind = message.get("role"), source_of(message, "kind")
    if kind == "tool" or "callId" in message:
        return "tool"
    if role in ("assistant", "system", "developer", "tool"):
        return str(role)
    if source_of(message, "plugin") in (f"{OWN_PLUGIN}system", f"{OWN_PLUGIN}assistant"):
        return str(message["source"]["plugin"]).removeprefix(OWN_PLUGIN)
    if role is None and kind is None:
        return "assistant"
    return "user" if kind == "user" else "context"


def arguments_object(given: Any) -> dict[str, Any]:
    """Return a call's arguments as an object. Anything else is kept as text in `input`."""
    text = (
        given if isinstance(given, str) else codec.encode({} if given is None else given).decode()
    )
    try:
        parsed = codec.decode(text.encode(errors="backslashreplace") or b"{}")
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": text}


def tool_result_of(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the holder of a tool's output: a `tool-result` block, or from v4 the message."""
    return next(iter(blocks_of(message, "tool-result")), message)
