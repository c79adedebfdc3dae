"""Helpers for parsing agents' records: JSON, times, ids, content blocks and typed text. No I/O."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import msgspec

from afterword_common import digests
from afterword_daemon.sources.transcripts.parts import Context, Interjection, Part, Prompt
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.text import well_formed_json

T = TypeVar("T")
ANYTHING: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
OBJECT: msgspec.json.Decoder[Json] = msgspec.json.Decoder(Json)
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+);base64,")
# Claude Code wraps what is pasted. Both tags have the id.
_PASTE_TAG = re.compile(r'<pasted_content id="[^"\n]*">\r?\n?|\r?\n?</pasted_content id="[^"\n]*">')
_EPOCH, _from_iso = datetime.fromtimestamp(0, UTC), datetime.fromisoformat
_NUMBER = (int, float)
_HOOK_REASON = "[Afterword]"
"""Starts the reason for which our hook blocks. Some agents store that as a user message."""
_PICTURE_CHARS = 8_000_000


def decode(decoder: "msgspec.json.Decoder[T]", data: bytes | msgspec.Raw) -> T:
    """Decode JSON, or raise `ValueError`. Half an emoji, as JavaScript cuts it, becomes U+FFFD."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return decoder.decode(json.dumps(well_formed_json(codec.decode(bytes(data)))))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def decode_known(
    decoder: "msgspec.json.Decoder[T]", record: bytes, known_types: Sequence[str | None]
) -> T | None:
    """Decode a record. Return None if it does not fit and its `type` is not a known one."""
    try:
        return decode(decoder, record)
    except msgspec.ValidationError:
        if decode(OBJECT, record).get("type") in known_types:
            raise
        return None


def parse_time(value: object) -> int | None:
    """Return Unix milliseconds, given those or an ISO 8601 time."""
    if isinstance(value, str):
        try:
            parsed = _from_iso(value)
        except ValueError:
            return None
        aware = parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        seconds = (aware - _EPOCH).total_seconds()
        return round(seconds * 1000) if seconds >= 0 else None
    return round(value) if isinstance(value, _NUMBER) and 0 <= value <= MAX_SAFE_INTEGER else None


def derive_id(timestamp: object, blocks: list[Json]) -> str:
    """Hash a message that has no lasting id. Stored ratings depend on this never changing."""
    said = [block.get("id") or block["text"] for block in blocks if block["type"] in _IDENTIFYING]
    return hashlib.sha256(codec.encode([timestamp, *said])).hexdigest()[:24]


_IDENTIFYING = ("text", "tool-call")


def text(value: str) -> Json:
    return {"type": "text", "text": value}


def reasoning(value: str) -> Json:
    return {"type": "reasoning", "text": value}


def tool_call(call_id: str, name: str, arguments: object) -> Json:
    if isinstance(arguments, msgspec.Raw):
        arguments = str(arguments, "utf-8", "replace")
    elif not isinstance(arguments, str):
        arguments = codec.encode({} if arguments is None else arguments).decode()
    return {"type": "tool-call", "id": call_id, "name": name, "arguments": arguments}


def attachment(media_type: object, data: object = None) -> Json:
    """Build an image block, with its base64 `data` if there is any, or a file block."""
    if not isinstance(media_type, str):
        return {"type": "image", "attachment": {}}
    is_image, details = media_type.startswith("image/"), {"mediaType": media_type}
    if is_image and isinstance(data, str) and len(data) <= _PICTURE_CHARS:
        details["data"] = data
    return {"type": "image" if is_image else "file", "attachment": details}


def blocks_of(content: Any) -> list[Json]:
    """Return the text and attachments in a string, or in any model API's content blocks."""
    if isinstance(content, str):
        return [text(content)] if content else []
    if isinstance(content, list):
        return [block for member in content if (block := _block(member))]
    return [block] if (block := _block(content)) else []


def _block(block: Any) -> Json | None:
    match block:
        case str(said) | {"text": str(said)}:
            return text(said)
        case {"source": {"media_type": media_type} as file} | ({"mimeType": media_type} as file):
            return attachment(media_type, file.get("data"))
        case {"inlineData": file} | {"fileData": file}:
            return _block(file)
        case (
            {"image_url": str(url)}
            | {"type": "file", "url": str(url)}
            | {"type": "file", "uri": str(url)}
        ):
            if found := _DATA_URL.match(url):
                return attachment(found[1], url[found.end() :])
            return attachment(block.get("mime"))
        case {"type": "image" | "local_image" | "input_image"}:
            return attachment(None)
    return None


def objects_in(value: object) -> list[Json]:
    """Return the objects in a JSON value that should be a list of them."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text_of(blocks: Iterable[Json]) -> str:
    """Join the text blocks."""
    return "\n".join([block["text"] for block in blocks if block["type"] == "text"])


class Injections(NamedTuple):
    """How an agent marks what it adds to the user's side of a conversation."""

    opening: re.Pattern[str] | None = None
    """A text that begins with this is entirely the agent's."""
    tags: tuple[str, ...] = ()
    """Elements that it puts before or after what was typed."""

    def parse_message(self, message_id: str, blocks: list[Json]) -> list[Part]:
        """Split a user message into what was typed and what the agent or our own hook added."""
        before: list[Json] = []
        typed: list[Json] = []
        after: list[Json] = []
        for block in blocks:
            if block["type"] != "text":
                typed.append(block)
                continue
            head, said, tail = self.split(block["text"])
            if head:
                (after if typed else before).append(text(head))
            if found := digests.find_digests(said):
                after += map(text, found)
                said = digests.without_digests(said)
            if "<pasted_content" in said:
                said = _PASTE_TAG.sub("", said).strip()
            if said.strip():
                typed.append(text(said))
            if tail:
                after.append(text(tail))
        if not typed:
            return [Context(message_id, before + after)] if before or after else []
        parts: list[Part] = [Context("", before)] if before else []
        parts.append(Prompt(message_id, typed))
        return [*parts, Context("", after)] if after else parts

    def interjections(self, message_id: str, said: str) -> list[Part]:
        """Return what a person typed in `said` as an interjection, if they typed anything."""
        parts = self.parse_message(message_id, [text(said)])
        return [Interjection(each.id, each.blocks) for each in parts if isinstance(each, Prompt)]

    def split(self, whole: str) -> tuple[str, str, str]:
        """Return what the agent put first, what was typed, and what the agent put last."""
        start, stop = 0, len(whole)
        while opened := _OPENING_TAG.match(whole, start):
            closing = f"</{opened[1]}>"
            if opened[1] not in self.tags or (end := whole.find(closing, start)) < 0:
                break
            start = end + len(closing)
        rest = whole[start:].lstrip()
        if not rest or rest.startswith(_HOOK_REASON) or (self.opening and self.opening.match(rest)):
            return whole, "", ""
        for tag in self.tags:
            # On a line of its own, since people also write about these tags.
            if rest.rstrip().endswith(f"</{tag}>") and (at := whole.find(f"\n<{tag}>", start)) >= 0:
                stop = min(stop, at)
        if (start, stop) == (0, len(whole)):
            return "", whole, ""
        return whole[:start], whole[start:stop].strip(), whole[stop:].lstrip()


_OPENING_TAG = re.compile(r"\s*<([\w-]+)[\s>]")
