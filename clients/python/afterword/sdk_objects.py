"""The objects of OpenAI's and Anthropic's SDKs as plain data. Neither SDK is imported."""

from collections.abc import Collection, Generator, Mapping
from typing import Any

import msgspec

from afterword_schemas.errors import InvalidParams

# The SDKs' ways of saying that an argument was left out.
_LEFT_OUT = ("NotGiven", "Omit")


def plain(value: Any) -> Any:
    """Convert `value` as its SDK would send it. Raises `InvalidParams` if JSON cannot hold it."""
    try:
        return msgspec.to_builtins(value, enc_hook=_dumped)
    except TypeError as error:
        raise InvalidParams(str(error)) from None


def _dumped(value: Any) -> Any:
    kind = type(value).__name__
    if kind in _LEFT_OUT:
        return None
    if hasattr(value, "model_dump"):
        # Helpers that parse an answer keep the result in fields of a type that pydantic warns of.
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection | Generator):
        return list(value)
    raise TypeError(
        f"A {kind} cannot be recorded. Give messages, as dicts or as an SDK's own objects. "
        "For a stream, give its final message."
    )
