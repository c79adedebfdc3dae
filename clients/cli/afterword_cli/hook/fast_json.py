"""JSON through the C functions behind the `json` module.

Importing `json` also imports `re` and `enum`, which takes about as long as starting Python. The
hook runs before every tool call, and needs neither.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _DecoderOptions:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def decode(data: bytes) -> Any:
    """Parse UTF-8 that may start with a byte-order mark. Raise `ValueError` if it is not JSON."""
    text = data.decode(errors="replace").lstrip("\ufeff \t\r\n")
    try:
        return _json.make_scanner(_DecoderOptions)(text, 0)[0]  # type: ignore[arg-type]
    except Exception:
        # The scanner can describe an error only once `json` is imported.
        import json

        return json.loads(text)


def encode_line(value: Any) -> bytes:
    """Return one line of ASCII."""
    quote = _json.encode_basestring_ascii
    encoder = _json.make_encoder(None, repr, quote, None, ":", ",", False, False, True)
    return "".join(encoder(value, 0)).encode() + b"\n"
