"""Converts any agent's messages to the form that TRL and chat templates take. No I/O.

Templates are strict, so only the first turn is ever `system`, an answer and its calls are one
turn, `content` is always a string, and `arguments` always an object.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from afterword_common.chat.pieces import Call
from afterword_common.chat.stored import plain_piece
from afterword_schemas.base import Json
from afterword_schemas.messages import (
    arguments_object,
    blocks_of,
    speaker_of,
    tool_result_of,
)
from afterword_schemas.text import well_formed

_INSTRUCTORS = ("system", "developer")


def conversation(request: Json | None, messages: Iterable[Json]) -> list[Json]:
    """Return the turns of a conversation. Later system messages become user turns in place."""
    messages = list(messages)
    system = system_prompt(request, messages)
    head = [{"role": "system", "content": system}] if system else []
    return _loadable(head + _turns(messages[_head_length(messages) :]))


def agent_turns(messages: Iterable[Json]) -> list[Json]:
    """Return an agent's turns. A host's reminder after a tool's output joins that output."""
    turns: list[Json] = []
    for turn in _turns(messages):
        if turn["role"] == "user" and turns and turns[-1]["role"] == "tool":
            turns[-1]["content"] += "\n\n" + turn["content"]
        else:
            turns.append(turn)
    return _loadable(turns)


def system_prompt(request: Json | None, messages: list[Json]) -> str:
    """Return the system prompt from the request's header, the leading messages, or both."""
    texts = [(request or {}).get("system"), *map(content_of, messages[: _head_length(messages)])]
    return "\n\n".join(dict.fromkeys(text for text in texts if text and isinstance(text, str)))


def tool_schemas(request: Json | None) -> list[Json]:
    tools = (request or {}).get("tools")
    listed = tools if isinstance(tools, list) else []
    return _loadable([{"type": "function", "function": tool} for tool in listed])


def content_of(message: Json) -> str:
    """Return a message's text without reasoning, with `[image]` and the like for other content."""
    blocks = blocks_of(tool_result_of(message))
    said = (block for block in blocks if block.get("type") not in ("reasoning", "tool-call"))
    return "\n".join(map(_text, said))


def _text(block: Mapping[str, Any]) -> str:
    if block.get("type") != "text":
        return f"[{block.get('type')}]"
    # An older client stored whatever it was given as an answer: None, or a list of parts.
    text = block.get("text")
    return text if isinstance(text, str) else content_of({"content": text})


def _head_length(messages: list[Json]) -> int:
    others = (n for n, message in enumerate(messages) if speaker_of(message) not in _INSTRUCTORS)
    return next(others, len(messages))


def _turns(messages: Iterable[Json]) -> list[Json]:
    turns: list[Json] = []
    tool_names: dict[str, str] = {}
    for message in messages:
        turn = _turn(message, tool_names)
        if turns and _are_one_answer(turns[-1], turn):
            first = turns.pop()
            turn["content"] = "\n".join(filter(None, (first["content"], turn["content"])))
            if "tool_calls" in first:
                turn["tool_calls"] = first["tool_calls"] + turn.get("tool_calls", [])
        if turn["content"] or turn["role"] != "user" or speaker_of(message) == "user":
            turns.append(turn)
    return turns


def _are_one_answer(first: Json, second: Json) -> bool:
    """Return whether two turns are one answer. Some APIs split reasoning, text and calls."""
    is_whole = all(turn["content"] and "tool_calls" not in turn for turn in (first, second))
    return first["role"] == second["role"] == "assistant" and not is_whole


def _turn(message: Json, tool_names: dict[str, str]) -> Json:
    piece = plain_piece(message)
    role = piece.role if piece.role in ("assistant", "tool") else "user"
    turn: Json = {"role": role, "content": content_of(message)}
    if role == "tool":
        turn |= {"name": tool_names.get(piece.call_id, ""), "tool_call_id": piece.call_id}
    for call in (block for block in piece.blocks if isinstance(block, Call)):
        tool_names[call.id] = call.name
        function = {"name": call.name, "arguments": arguments_object(call.arguments)}
        turn.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function}
        )
    return turn


def _loadable(turns: list[Json]) -> list[Json]:
    """Replace lone surrogates and integers over 64 bits, which dataset loaders refuse."""
    text = well_formed(json.dumps(turns, ensure_ascii=False))
    return list(json.loads(text, parse_int=_within_64_bits))


def _within_64_bits(digits: str) -> int | str:
    return int(digits) if abs(int(digits)) < 2**63 else digits
