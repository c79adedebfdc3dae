"""What all wire types share. Python's `snake_case` fields are `camelCase` on the wire."""

from typing import Annotated, Any

from msgspec import Meta, Struct

MAX_SAFE_INTEGER = 2**53 - 1

Json = dict[str, Any]
Id = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0, le=MAX_SAFE_INTEGER)]
Positive = Annotated[int, Meta(ge=1, le=MAX_SAFE_INTEGER)]
Time = Annotated[int, Meta(ge=0, le=MAX_SAFE_INTEGER, description="Unix milliseconds")]
PageSize = Annotated[int, Meta(ge=1, le=10_000)]


class Params(Struct, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    """No params."""


class Result(Struct, rename="camel", omit_defaults=True):
    """An empty result."""


class Problem(Result):
    """A file, or a part of a file, that could not be read."""

    path: str
    code: str
    message: str


class Absent(Result):
    absent: bool
