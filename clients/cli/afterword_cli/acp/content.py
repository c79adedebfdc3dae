"""ACP's content as the text that a log keeps. No I/O.

Current DSH takes a picture or a sound only as an attachment in its own store, so those are named
and not kept.
"""

import difflib
import json
from collections.abc import Iterable
from typing import Any

from afterword_schemas.base import Json

_MAX_OUTPUT_CHARS = 1_000_000


def text_of(block: Json) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource_link", "uri": str(uri)} | {"resource": {"uri": str(uri)}}:
            return f"[@{block.get('name') or uri.rpartition('/')[2]}]({uri})"
    return f"[{block.get('mimeType') or block.get('type')}]"


def embedded_files(blocks: Iterable[Json]) -> list[str]:
    """Return the files that the editor sent along with a prompt."""
    resources = (block.get("resource") or {} for block in blocks)
    return [f"{each.get('uri')}\n{each['text']}" for each in resources if "text" in each]


def tool_name(call: Json) -> str:
    kind = call.get("kind") if call.get("kind") != "other" else None
    return str(call.get("name") or kind or call.get("title") or "tool")


def tool_arguments(call: Json) -> str:
    """Return a call's input as JSON, or its title if the agent shows no input."""
    return _json(call.get("rawInput") or {"description": call.get("title", "")})


def printed(update: Json) -> str:
    """Return the command output that Zed's and Codex's extensions send as metadata."""
    meta = update.get("_meta") or {}
    piece = meta.get("terminal_output") or meta.get("terminal_output_delta") or {}
    return str(piece.get("data", ""))


def tool_output(call: Json) -> str:
    shown = "\n".join(filter(None, map(_tool_content, call.get("content") or ())))
    raw = "".join(call["printed"]) or call.get("rawOutput", "")
    output = shown or (raw if isinstance(raw, str) else _json(raw))
    # A step that passed the daemon's limit on a message would be lost whole, with its answer.
    return output[:_MAX_OUTPUT_CHARS] + ("\n[cut]" if len(output) > _MAX_OUTPUT_CHARS else "")


def _tool_content(item: Json) -> str:
    match item:
        case {"type": "content", "content": dict(block)}:
            return text_of(block)
        case {"type": "diff", "path": str(path), "newText": str(new)}:
            old = item.get("oldText") or ""
            lines = difflib.unified_diff(
                old.splitlines(), new.splitlines(), path, path, lineterm=""
            )
            return "\n".join(lines)
    return ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
