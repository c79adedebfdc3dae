"""JSON as the wire and the logs need it: msgspec's speed, and lone surrogates kept.

JavaScript hosts split emoji across stream deltas, so `"\\ud83d"` alone is ordinary data. msgspec
refuses it in both directions; only then does the standard library's `json` take over.
"""

import json
import math
import re
from typing import Any, NoReturn

import msgspec

_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_SEPARATORS = [(each.encode(), b"\\u%04x" % ord(each)) for each in "\u2028\u2029\x85"]
_decode = msgspec.json.Decoder().decode
_encoder = msgspec.json.Encoder()


def decode(data: bytes) -> Any:
    """Parse strict UTF-8 JSON. Raises `ValueError`, or `RecursionError` on very deep nesting."""
    try:
        return _decode(data)
    except msgspec.DecodeError as error:
        if not _SURROGATE_ESCAPE.search(data):
            raise ValueError(str(error)) from None
    return json.loads(data.decode(), parse_constant=_refuse, parse_float=_finite)


def encode(value: Any) -> bytes:
    """Encode a value as compact JSON on one line."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        plain = msgspec.to_builtins(value, enc_hook=lambda raw: decode(bytes(raw)))
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")


def encode_each(values: list[Any]) -> list[bytes]:
    """Encode every value, in one call where possible."""
    try:
        return _encoder.encode_lines(values).splitlines()
    except UnicodeEncodeError:
        return [encode(value) for value in values]


def encode_for_wire(value: Any) -> bytes:
    """Encode a value, escaping the Unicode line separators on which some clients split input."""
    data = encode(value)
    for separator, escape in _SEPARATORS:
        # Looking for one byte is many times quicker than looking for a sequence.
        if separator[-1] in data:
            data = data.replace(separator, escape)
    return data


def splice(encoded: bytes) -> Any:
    """Wrap JSON that is already encoded and valid, for use in place of a typed value."""
    return msgspec.Raw(encoded)


def splice_array(members: list[bytes]) -> Any:
    """Stand in for an array of JSON that is already encoded. A large page is copied only once."""
    parts = [b","] * (2 * len(members) + 1) if members else [b"", b""]
    parts[1:-1:2] = members
    parts[0], parts[-1] = b"[", b"]"
    return splice(b"".join(parts))


def _finite(literal: str) -> float:
    number = float(literal)
    return number if math.isfinite(number) else _refuse(literal)


def _refuse(literal: str) -> NoReturn:
    raise ValueError(f"{literal[:20]} is not a JSON number")
