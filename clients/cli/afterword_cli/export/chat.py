"""DSH's messages in the conversational form that TRL and chat templates take. No I/O."""

from collections.abc import Iterable, Mapping
from typing import Any

from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.messages import blocks_of, source_of, speaker_of, tool_result_of
from afterword_schemas.text import well_formed, well_formed_json

_ROLES = {"context": "user", "developer": "system"}


def conversation(request: Json | None, messages: Iterable[Json]) -> list[Json]:
    """Up to v2 the system prompt is in the request's header, and later it is a message."""
    system = (request or {}).get("system")
    turns = [{"role": "system", "content": system}] if system and isinstance(system, str) else []
    tool_names: dict[str, str] = {}
    return _valid(turns + [_turn(message, tool_names) for message in messages])


def tool_schemas(request: Json | None) -> list[Json]:
    tools = (request or {}).get("tools")
    listed = tools if isinstance(tools, list) else []
    return _valid([{"type": "function", "function": tool} for tool in listed])


def _turn(message: Json, tool_names: dict[str, str]) -> Json:
    speaker = speaker_of(message)
    turn: Json = {
        "role": _ROLES.get(speaker, speaker),
        "content": _content(tool_result_of(message)),
    }
    if speaker == "tool":
        call_id = source_of(message, "callId") or str(message.get("callId", ""))
        turn |= {"name": tool_names.get(call_id, ""), "tool_call_id": call_id}
    for block in blocks_of(message, "tool-call"):
        call_id, name = str(block.get("id")), str(block.get("name"))
        tool_names[call_id] = name
        function = {"name": name, "arguments": _arguments(block.get("arguments"))}
        call = {"id": call_id, "type": "function", "function": function}
        turn.setdefault("tool_calls", []).append(call)
    return turn


def _content(holder: Mapping[str, Any]) -> str:
    """Reasoning is left out, and what is not text leaves a mark such as `[image]`."""
    return "\n".join(
        str(block.get("text", "")) if block.get("type") == "text" else f"[{block.get('type')}]"
        for block in blocks_of(holder)
        if block.get("type") not in ("reasoning", "tool-call")
    )


def _arguments(given: Any) -> Any:
    """Chat templates want an object. What a model wrote that is not JSON stays as it was."""
    try:
        return codec.decode(well_formed(given).encode()) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return given or {}


def _valid(turns: list[Json]) -> list[Json]:
    """Dataset loaders refuse lone surrogates."""
    return list(well_formed_json(turns))
