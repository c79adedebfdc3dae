"""The format-neutral form of a message, called a piece: what one message of a log holds.

An app's message is one piece, unless it holds tool results, each of which DSH keeps by itself.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import ChatFormat

T = TypeVar("T")
Role = Literal["system", "user", "context", "assistant", "tool"]
"""`context` is what an app tells the model without a person having typed it."""

_KINDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


class Text(NamedTuple):
    text: str


class Reasoning(NamedTuple):
    text: str


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


class Image(NamedTuple):
    """`url` may be a data URL."""

    url: str


class Opaque(NamedTuple):
    """A part that only its own format has, such as a file or the work of a provider's own tool."""

    kind: str
    part: Json


Block = Text | Reasoning | Call | Image | Opaque


@dataclass(slots=True)
class Piece:
    """`original` is the piece as the app gave it, in `format`. One without it is only `blocks`."""

    role: Role
    blocks: list[Block]
    call_id: str = ""
    is_error: bool = False
    label: str = ""
    """Tells apart pieces that say the same: a speaker's name, or the id of hidden reasoning."""
    format: ChatFormat | None = None
    original: Json | None = None
    joins: bool = False
    """In `format`, it is part of the same message as the piece before it."""

    def of(self, kind: type[T]) -> list[T]:
        """Return the blocks of this type."""
        return [block for block in self.blocks if isinstance(block, kind)]

    @property
    def text(self) -> str:
        """Return the text, with a placeholder such as `[image]` for other content."""
        return "\n".join(filter(None, (block_text(block, self.role) for block in self.blocks)))

    @property
    def is_incidental(self) -> bool:
        """Return whether apps routinely change or drop such a piece."""
        only_reasoning = bool(self.blocks) and len(self.of(Reasoning)) == len(self.blocks)
        return self.role == "system" or only_reasoning

    def key(self) -> bytes:
        """Return a hash that is equal for pieces with the same content, in any format.

        It leaves out what apps vary between requests: nulls, a text's division into parts, cache
        markers, the order of keys, and earlier reasoning.
        """
        role = "user" if self.role == "context" else self.role
        text = "".join(block.text for block in self.of(Text))
        calls = [(call.id, call.name, _sorted_json(call.arguments)) for call in self.of(Call)]
        parts = [json.dumps(_uncached(block.part), sort_keys=True) for block in self.of(Opaque)]
        return _hash([role, self.call_id, self.label, text, calls, self.of(Image), parts])

    def reasoning_key(self) -> bytes | None:
        text = "".join(block.text for block in self.of(Reasoning))
        return _hash(text) if text else None


def no_result(call_id: str) -> Piece:
    """Return a filler result, since DSH and the providers refuse a call that has none."""
    return Piece("tool", [Text("The call got no result.")], call_id, is_error=True)


def with_every_result(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Yield the pieces, adding a filler result for each call that was interrupted."""
    waiting: dict[str, None] = {}
    for piece in pieces:
        if piece.role not in ("assistant", "tool"):
            yield from map(no_result, waiting)
            waiting = {}
        waiting.pop(piece.call_id, None)
        waiting |= dict.fromkeys(call.id for call in piece.of(Call))
        yield piece


def block_text(block: Block, role: Role) -> str | None:
    """Return a block as text, or None for a model's reasoning, calls and provider tools."""
    if isinstance(block, Text):
        return block.text
    if isinstance(block, Image):
        return "[image]"
    return f"[{block.kind}]" if isinstance(block, Opaque) and role != "assistant" else None


def field(holder: Any, name: str, kind: type[T], default: T | None = None) -> T:
    """Return a field. Raises `ValueError` for another type, or if missing with no `default`."""
    if not isinstance(holder, dict):
        raise ValueError(f"`{name}` must be in an object")
    value = holder.get(name)
    if value is None and default is not None:
        return default
    if not isinstance(value, kind):
        raise ValueError(f"`{name}` must be {_KINDS[kind]}")
    return value


def role_of(message: Json, roles: Mapping[str, Role]) -> Role:
    if (role := roles.get(field(message, "role", str))) is None:
        raise ValueError(f"`role` must be one of {', '.join(roles)}")
    return role


def nonempty(holder: Any, name: str) -> str:
    if not (text := field(holder, name, str)):
        raise ValueError(f"`{name}` must not be empty")
    return text


def parts_of(holder: Json, name: str) -> list[Json]:
    """Return content as typed parts. A string is one text part, and null is none."""
    content = holder.get(name)
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if content is None:
        return []
    if not isinstance(content, list) or not all(map(_is_part, content)):
        raise ValueError(f"`{name}` must be a string, or a list of objects that have a `type`")
    return content


def wrong_format(sign: str, likely: ChatFormat) -> ValueError:
    return ValueError(f'{sign} belongs to another format; try `format: "{likely}"`')


def _is_part(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("type"), str)


def _uncached(part: Json) -> Json:
    return {k: v for k, v in part.items() if v is not None and k != "cache_control"}


def _sorted_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return text


def _hash(value: Any) -> bytes:
    return hashlib.blake2b(codec.encode(value), digest_size=16).digest()
