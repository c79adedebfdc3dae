"""Compares the contexts of answers, ignoring call ids, times and our digest. No I/O."""

import hashlib
import re
from collections.abc import Iterable

from afterword_common.chat import templates
from afterword_common.digests import find_digests
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.messages import blocks_of, speaker_of

_WEEKDAY = r"\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?,? "
_MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DAY = rf"\b\d{{4}}[-/]\d\d[-/]\d\d|\b\d\d?/\d\d?/\d{{4}}|{_MONTH} +\d\d?\b|\b\d\d? {_MONTH}"
_CLOCK = r"(?<![\d:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?(?![\d:])"
_TIME = re.compile(
    rf"(?:{_WEEKDAY})?(?:{_DAY})(?:,? \d{{4}}\b)?|{_CLOCK}"
    r"|\b1\d{9}(?:\d{3}|\.\d+)?\b"  # Unix time
    r"|(?<![\w.])\d+(?:\.\d+)? ?(?:ms|s|seconds?)\b"  # how long a tool took
)
# What is left of the tags and label in which a host wraps a hook's text.
_WRAPPING = re.compile(r"<([\w-]+)>[^<\0]{0,80}\0\s*</\1>|\0")


def without_digest(request: Json | None, messages: Iterable[Json]) -> list[Json]:
    """Return the conversation without the digests that the model was given."""
    return templates.conversation(_cleared_request(request), filter(None, map(_cleared, messages)))


def context_key(request: Json | None, messages: Iterable[Json]) -> bytes:
    """Hash a context, ignoring times except those that a person typed or a model wrote."""
    system = (_cleared_request(request) or {}).get("system")
    timeless = {"system": _TIME.sub("", system)} if isinstance(system, str) else None
    kept = filter(None, map(_cleared, messages))
    return answer_key(templates.conversation(timeless, map(_timeless, kept)))


def answer_key(turns: list[Json]) -> bytes:
    """Hash turns, ignoring their call ids and the whitespace around each text."""
    numbers: dict[str, int] = {}
    said = []
    for turn in turns:
        calls = turn.get("tool_calls", [])
        numbers |= {call["id"]: number for number, call in enumerate(calls)}
        answered = numbers.get(turn.get("tool_call_id", ""))
        functions = [call["function"] for call in calls]
        said.append([turn["role"], turn["content"].strip(), answered, functions])
    return hashlib.sha256(codec.encode(said)).digest()


def _cleared_request(request: Json | None) -> Json | None:
    system = (request or {}).get("system")
    return {"system": _cleared_text(system)} if isinstance(system, str) else None


def _cleared(message: Json) -> Json | None:
    """Remove the digests from a message. Return None if nothing is left."""
    if speaker_of(message) in ("assistant", "tool"):
        return message
    text = templates.content_of(message)
    rest = _cleared_text(text)
    if rest == text:
        return message
    return _saying(message, rest) if rest else None


def _cleared_text(text: str) -> str:
    digests = find_digests(text)
    if not digests:
        return text
    for digest in digests:
        text = text.replace(digest, "\0")
    parts = _WRAPPING.sub("\0", text).split("\0")
    return "\n\n".join(filter(None, map(str.strip, parts)))


def _timeless(message: Json) -> Json:
    if speaker_of(message) in ("user", "assistant") or blocks_of(message, "tool-call"):
        return message
    return _saying(message, _TIME.sub("", templates.content_of(message)))


def _saying(message: Json, text: str) -> Json:
    return message | {"content": [{"type": "text", "text": text}]}
