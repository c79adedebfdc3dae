"""Parses a framed message into typed requests. No I/O."""

import codecs
import contextlib
import gc
import json
import re
from typing import Any

import msgspec

from afterword_daemon.common.validation import describe
from afterword_daemon.rpc.framing import Framed, Skipped, Unframed
from afterword_schemas import codec, errors
from afterword_schemas.base import Params
from afterword_schemas.text import is_well_formed, well_formed

MAX_NESTING = 200
MAX_BATCH_REQUESTS = 1000

NOTIFICATION = object()
"""The `id` of a request that has none."""

# Lone surrogates in these become U+FFFD. In any other param they are an error.
_PROSE = frozenset({"note", "text", "line", "query", "better"})
_ID = rb'"id"\s*:\s*(-?[0-9]{1,30}|"[^"\\]*")\s*'
_OTHER = rb'"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{\s*(?:%b,\s*)*%b," % (_OTHER, _ID))
_ID_LAST = re.compile(rb",\s*%b(?:,\s*%b)*\}\s*$" % (_ID, _OTHER))
_BAD_ID_TYPES = frozenset({bool, list, dict})
_EVENT_PATH = re.compile(r"`\$\.events\[([0-9]+)\]")


class Request(msgspec.Struct):
    id: Any
    method: str
    params: Any


class Rejected(msgspec.Struct):
    id: Any
    error: errors.AfterwordError


def parse_message(message: Framed, max_bytes: int) -> Request | Rejected | list[Request | Rejected]:
    if isinstance(message, Unframed):
        return Rejected(None, errors.ParseError(f"Parse error: {message.reason}."))
    if isinstance(message, Skipped):
        reason = f"The message is over {max_bytes} bytes. Split it, or raise max_message_bytes."
        return Rejected(_id_at_ends(*message), errors.TooLarge(reason, limit=max_bytes))
    message = message.removeprefix(codecs.BOM_UTF8)
    try:
        value = codec.decode(message)
        too_deep = len(message) > 2 * MAX_NESTING and _is_too_deep(value)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        reason = f"The message is not JSON in UTF-8: {error}."
        return Rejected(_id_despite_errors(message), errors.ParseError(reason))
    if too_deep:
        refusal = errors.TooLarge(f"JSON may nest {MAX_NESTING} levels deep.", limit=MAX_NESTING)
        return Rejected(_id_at_ends(message[:512], message[-512:]), refusal)
    if not isinstance(value, list):
        return _request(value)
    if not value:
        return Rejected(None, errors.InvalidRequest("A batch needs at least one request."))
    if len(value) > MAX_BATCH_REQUESTS:
        reason = f"A batch may hold {MAX_BATCH_REQUESTS} requests. Split it."
        return Rejected(None, errors.TooLarge(reason, limit=MAX_BATCH_REQUESTS))
    return [_request(member) for member in value]


def decode_params(given: Any, kind: type[Params]) -> Params:
    """Convert params to `kind`. Raises `InvalidParams`, or `InvalidEvent` for one of `events`."""
    if not isinstance(given, dict):
        if given not in (None, [], [None]):
            raise errors.InvalidParams("Params go by name: send an object, not an array.")
        given = {}
    try:
        params = msgspec.convert(given, kind)
    except UnicodeEncodeError:
        raise errors.InvalidParams("A param's name or value holds a lone surrogate.") from None
    except msgspec.ValidationError as error:
        reason = describe(error, kind, "field" if "`$." in str(error) else "param")
        if event := _EVENT_PATH.search(str(error)):
            message = f"Event {event[1]} is invalid: {reason}. Nothing was appended."
            raise errors.InvalidEvent(message, index=int(event[1])) from None
        raise errors.InvalidParams(f"Invalid params: {reason}.") from None
    for name, value in given.items():
        if type(value) is str and not value.isascii() and not is_well_formed(value):
            if name not in _PROSE:
                raise errors.InvalidParams(f"`{name}` holds half of a surrogate pair.")
            setattr(params, name, well_formed(value))
    return params


def _request(value: Any) -> Request | Rejected:
    if not isinstance(value, dict):
        return Rejected(None, errors.InvalidRequest("A request must be a JSON object."))
    request_id = value.get("id", NOTIFICATION)
    readable = None if request_id is NOTIFICATION else request_id
    if type(request_id) in _BAD_ID_TYPES:
        return Rejected(None, errors.InvalidRequest("`id` must be a string, a number or null."))
    if value.get("jsonrpc") != "2.0":
        return Rejected(readable, errors.InvalidRequest('A request needs "jsonrpc": "2.0".'))
    if not isinstance(value.get("method"), str):
        return Rejected(readable, errors.InvalidRequest("`method` must be a string."))
    params = value.get("params")
    if params is not None and not isinstance(params, (dict, list)):
        return Rejected(readable, errors.InvalidRequest("`params` must be an object."))
    return Request(request_id, value["method"], params)


def _is_too_deep(value: Any) -> bool:
    """Walk parsed JSON level by level. `gc.get_referents` lists the members of containers in C."""
    level = [value]
    for _ in range(MAX_NESTING):
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(member, dict | list) for member in level)


def _id_at_ends(head: bytes, tail: bytes) -> Any:
    """Find the id of a message that cannot be parsed, if it comes before or after `params`."""
    found = _ID_FIRST.match(head.removeprefix(codecs.BOM_UTF8)) or _ID_LAST.search(tail)
    with contextlib.suppress(ValueError):
        return found and codec.decode(found[1])
    return None


def _id_despite_errors(message: bytes) -> Any:
    """Find the id of a request whose only fault is bad UTF-8, NaN or a raw control character."""
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(message.decode(errors="replace"), strict=False)
        if isinstance(value, dict) and type(value.get("id")) in (int, str):
            return value["id"]
    return None
