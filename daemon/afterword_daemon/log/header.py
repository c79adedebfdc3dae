"""The first line of a log."""

import codecs
from typing import NamedTuple

import msgspec

from afterword_daemon.log.frames import Damage, LogFile, Place
from afterword_schemas import codec
from afterword_schemas.errors import FormatUnsupported
from afterword_schemas.sessions import Header

NEWEST_VERSION = 4


class StoredHeader(NamedTuple):
    """`encoded` is the header as the protocol gives it, with the keys that we don't know."""

    fields: Header
    encoded: bytes
    first_event: Place


def encode_header(header: Header) -> bytes:
    return codec.encode({"type": "session", **msgspec.to_builtins(header)}) + b"\n"


def check_version(version: int, path: str) -> None:
    if not 0 <= version <= NEWEST_VERSION:
        raise FormatUnsupported(
            f"{path} is in log format v{version}, and this release reads v0 to "
            f"v{NEWEST_VERSION}. Upgrade Afterword to read it.",
            version=version,
        )


def read_header(file: LogFile, path: str) -> StoredHeader:
    """Read a log's header. Raises `Damage`, never with `tail`, or `FormatUnsupported`."""
    try:
        block = next(file.blocks(Place(0), checked=True), None)
    except Damage as damage:
        raise Damage(0, f"the header is unreadable: {damage.reason}") from None
    if block is None:
        raise Damage(0, "the file is empty")
    start = len(block.text) - len(block.text.removeprefix(codecs.BOM_UTF8).lstrip())
    stop = block.text.find(b"\n", start) + 1 or len(block.text)
    try:
        value = codec.decode(block.text[start:stop])
    except (ValueError, RecursionError):
        raise Damage(0, "the first line is not a whole JSON object in UTF-8") from None
    if not isinstance(value, dict) or value.pop("type", None) != "session":
        raise Damage(0, 'the first line is not a header with "type":"session"')
    if type(value.get("version")) is int:
        check_version(value["version"], path)
    try:
        fields = msgspec.convert(value, Header)
    except ValueError as error:
        raise Damage(0, f"the header is malformed: {error}") from None
    ends_frame = block.end is not None and stop == len(block.text)
    first_event = Place(block.end or 0) if ends_frame else Place(0, stop)
    return StoredHeader(fields, codec.encode(value), first_event)
