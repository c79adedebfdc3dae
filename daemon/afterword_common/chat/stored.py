"""Converts a piece to a message of a v0 log, and back.

Current DSH refuses a log with any key or kind of block that it does not know. So a message holds
only text, reasoning and calls, and whatever else the app gave goes, as JSON text, into the one
place that DSH leaves free on that kind of event. That text is called its note:

    an answer         source.replayState.response
    a tool's result   the event's data.meta
    a person's words  source.rpcId
    anything else     source.sections[0].text, in a message from the plugin `afterword:ROLE`
"""

from dataclasses import replace
from typing import Any

import msgspec

from afterword_common.chat import formats
from afterword_common.chat.pieces import (
    Block,
    Call,
    Opaque,
    Piece,
    Reasoning,
    Role,
    Text,
    block_text,
)
from afterword_common.events import (
    assistant_message,
    tool_message,
    user_message,
)
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.messages import (
    NOTE_START,
    OWN_PLUGIN,
    blocks_of,
    source_of,
    speaker_of,
    tool_result_of,
)
from afterword_schemas.sessions import ChatFormat

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "system": "system",
    "developer": "system",
}


class _Note(msgspec.Struct, omit_defaults=True):
    """Without `original`, the piece is no part of the app's list."""

    format: ChatFormat = msgspec.field(name="afterword")
    original: Json | None = None
    joins: bool = False


def content_of(piece: Piece) -> list[Json]:
    """Return at least one block, since an empty answer cannot be rated and DSH ignores it."""
    return [_stored_block(block, piece.role) for block in piece.blocks or [Text("")]]


def note_of(piece: Piece) -> str:
    assert piece.format is not None
    return codec.encode(_Note(piece.format, piece.original, piece.joins)).decode()


def needed_note(before: Piece | None, piece: Piece) -> str | None:
    """Return the piece's note, or None if its stored blocks reproduce it exactly."""
    as_stored = replace(piece, blocks=_blocks({"content": content_of(piece)}))
    return None if formats.is_plain(before, as_stored) else note_of(piece)


def question(message_id: str, piece: Piece, note: str | None) -> Json:
    message = user_message(message_id, content_of(piece))
    if note:
        message["source"]["rpcId"] = note
    return message


def answer(message_id: str, content: list[Json], note: str | None, model: str) -> Json:
    message = assistant_message(message_id, content, "unknown", model)
    if note:
        message["source"]["replayState"] = {"response": note}
    return message


def result(message_id: str, piece: Piece, call_id: str) -> Json:
    return tool_message(message_id, call_id, content_of(piece), piece.is_error or None)


def context(message_id: str, piece: Piece | None) -> Json:
    """Build a message for a piece that v0 has no event for. None gives a trimmed blank."""
    source: Json = {"kind": "plugin", "plugin": OWN_PLUGIN + (piece.role if piece else "blank")}
    if piece and (piece.role != "system" or needed_note(None, piece)):
        source |= {"form": "snapshot", "sections": [{"name": "original", "text": note_of(piece)}]}
    content = content_of(piece) if piece else []
    return {"id": message_id, "role": "user", "content": content, "source": source}


def plain_piece(message: Json) -> Piece:
    """Convert any agent's message, ignoring the form that an app may have given it."""
    holder = tool_result_of(message)
    role = _ROLES.get(speaker_of(message), "context")
    piece = Piece(role, _blocks(holder), is_error=holder.get("isError") is True)
    if role == "tool":
        piece.call_id = source_of(message, "callId") or str(message.get("callId", ""))
    return piece


def piece_of(message: Json, meta: Any = None) -> Piece | None:
    """Convert any agent's message, or return None for a blank. `meta` is a tool result's."""
    piece = plain_piece(message)
    if piece.role != "tool" and not blocks_of(message):
        return None
    try:
        note = _note_in(message, meta)
        if note is None or note.original is None:
            return replace(piece, format=note.format if note else None)
        (original,) = formats.split(note.original, note.format)
    except ValueError:
        # Only a host's own append can have put something else there.
        return piece
    # A result whose output was replaced later has to keep its old note.
    if piece.role == "tool" and content_of(original) != tool_result_of(message).get("content"):
        return piece
    return replace(original, joins=note.joins)


def _note_in(message: Json, meta: Any) -> _Note | None:
    match message.get("source"):
        case {"rpcId": text} | {"replayState": {"response": text}} | {"sections": [{"text": text}]}:
            pass
        case _:
            text = meta
    if not (isinstance(text, str) and text.startswith(NOTE_START)):
        return None
    return msgspec.convert(codec.decode(text.encode(errors="backslashreplace")), _Note)


def _stored_block(block: Block, role: Role) -> Json:
    if isinstance(block, Call):
        return {"type": "tool-call", **block._asdict()}
    if isinstance(block, Reasoning):
        return {"type": "reasoning", "text": block.text}
    if isinstance(block, Opaque) and role == "assistant":
        return {"type": "reasoning", "text": f"[{block.kind}]"}
    return {"type": "text", "text": block_text(block, role)}


def _blocks(holder: Any) -> list[Block]:
    blocks: list[Block] = []
    for block in blocks_of(holder):
        match block:
            case {"type": "text", "text": str(text)}:
                blocks.append(Text(text))
            case {"type": "reasoning"}:
                blocks.append(Reasoning(str(block.get("text") or "")))
            case {"type": "tool-call"}:
                given = block.get("arguments", "{}")
                arguments = given if isinstance(given, str) else codec.encode(given).decode()
                blocks.append(Call(str(block.get("id")), str(block.get("name")), arguments))
            case _:
                blocks.append(Opaque(str(block.get("type")), block))
    return blocks
