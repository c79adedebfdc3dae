"""As much of MCP as a server with only tools needs: JSON-RPC, a message a line.

Codex waits about a second for a server's tools, and importing the official SDK takes longer than
that. The tests speak to this server through that SDK's client, in both kinds of revision.
"""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from afterword_schemas import __version__, codec, errors
from afterword_schemas.base import Json
from afterword_schemas.text import well_formed_json

# These begin with `initialize`. The stateless one names itself in each request instead.
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_INFO = {"name": "afterword", "version": __version__}
_CAPABILITIES: Json = {"tools": {}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


class ToolFailed(Exception):
    """The model reads the message, and may try again."""


class _UnsupportedVersion(errors.AfterwordError):
    number, code = -32022, "unsupported-protocol-version"


class _Params(msgspec.Struct, rename="camel"):
    protocol_version: str | None = None
    name: str = ""
    arguments: Json | None = None
    meta: Json | None = msgspec.field(default=None, name="_meta")


class Server:
    def __init__(self, tools: list[Json], call: Callable[[str, Json, Json], Json]) -> None:
        """Create a server. `call` takes a tool's name, its arguments and the request's `_meta`."""
        self._tools, self._call = tools, call

    def serve(self, lines: Iterable[bytes], send: Callable[[bytes], None]) -> None:
        for line in filter(bytes.strip, lines):
            reply: Any
            try:
                message = codec.decode(line)
            except (ValueError, RecursionError) as error:
                reply = _refusal(None, errors.ParseError(str(error)))
            else:
                batch = isinstance(message, list) and message
                reply = (
                    list(filter(None, map(self._reply, batch))) if batch else self._reply(message)
                )
            if reply:
                send(codec.encode(reply) + b"\n")

    def _reply(self, message: Any) -> Json | None:
        if not isinstance(message, dict):
            return _refusal(None, errors.InvalidRequest("A request is a JSON object."))
        if "id" not in message or "method" not in message:
            return None
        try:
            # A model may write half of an emoji.
            params = msgspec.convert(well_formed_json(message.get("params") or {}), _Params)
            version = (params.meta or {}).get(f"{_META}protocolVersion")
            if version not in (None, _STATELESS_VERSION, *_HANDSHAKE_VERSIONS):
                versions = {"supported": [_STATELESS_VERSION], "requested": version}
                raise _UnsupportedVersion("Unsupported protocol version", **versions)
            result = self._result(message["method"], params)
        except msgspec.ValidationError as error:
            return _refusal(message["id"], errors.InvalidParams(str(error)))
        except errors.AfterwordError as error:
            return _refusal(message["id"], error)
        if version == _STATELESS_VERSION:
            result |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _INFO}}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _result(self, method: str, params: _Params) -> Json:
        match method:
            case "initialize":
                asked = params.protocol_version
                version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
                return {
                    "protocolVersion": version,
                    "capabilities": _CAPABILITIES,
                    "serverInfo": _INFO,
                }
            case "server/discover":
                versions = [_STATELESS_VERSION]
                return {"supportedVersions": versions, "capabilities": _CAPABILITIES, **_UNCACHED}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": self._tools, **_UNCACHED}
            case "tools/call":
                return self._tool_result(params)
        raise errors.MethodNotFound(f"There is no method {method!r}.")

    def _tool_result(self, params: _Params) -> Json:
        try:
            value = self._call(params.name, params.arguments or {}, params.meta or {})
        except ToolFailed as failure:
            return {"content": [{"type": "text", "text": str(failure)}], "isError": True}
        content = [{"type": "text", "text": msgspec.json.encode(value).decode()}]
        return {"content": content, "structuredContent": value, "isError": False}


def _refusal(request_id: Any, error: errors.AfterwordError) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": error.to_json()}
