"""Calls a request's handler through jsonrpcserver. No other module touches that library.

Its `async_dispatch` needs asyncio, validates slowly and sends exception text to clients. So
requests arrive here already parsed, and go to the one function below it that works under trio.
"""

import importlib
import importlib.util
import inspect
import logging
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from afterword_daemon.common.diagnostics import log_bug
from afterword_daemon.rpc.requests import Request
from afterword_daemon.sessions.session import storage_failure
from afterword_schemas import __version__, codec, errors

logger = logging.getLogger(__name__)

Action = Callable[[], Awaitable[Any]]


def _load_dispatcher() -> Any:
    """Import `jsonrpcserver.async_dispatcher` without running its package's `__init__`.

    That loads jsonschema and an HTTP server, which takes a quarter of the daemon's start-up.
    """
    if "jsonrpcserver" in sys.modules:
        return importlib.import_module("jsonrpcserver.async_dispatcher")
    spec = importlib.util.find_spec("jsonrpcserver")
    assert spec is not None
    sys.modules["jsonrpcserver"] = importlib.util.module_from_spec(spec)
    try:
        return importlib.import_module("jsonrpcserver.async_dispatcher")
    finally:
        del sys.modules["jsonrpcserver"]


_library = _load_dispatcher()
_results: Any = sys.modules["jsonrpcserver.result"]


class Dispatcher:
    def __init__(self, names: Iterable[str]) -> None:
        self._methods = {name: _method(name) for name in names}

    async def answer(self, request: Request, action: Action) -> bytes:
        """Run `action` if the method exists, and return the encoded response."""
        call = _library.Request(request.method, (), request.id)
        _, outcome = await _library.dispatch_request(self._methods, action, call)
        if not isinstance(outcome, _library.Left):
            return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (
                _id(request.id),
                outcome._value.result,
            )
        error = outcome._error.data
        if not isinstance(error, errors.AfterwordError):
            error = errors.MethodNotFound(
                f"Afterword {__version__} has no method {request.method[:100]!r}. `rpc.discover` "
                "lists its methods. After an upgrade, run `afterword stop` to restart the daemon."
            )
        return error_response(request.id, error)


def error_response(request_id: Any, error: errors.AfterwordError) -> bytes:
    body = codec.encode_for_wire(error.to_json())
    return b'{"jsonrpc":"2.0","id":%b,"error":%b}' % (_id(request_id), body)


def as_protocol_error(doing: str, error: Exception) -> errors.AfterwordError:
    if isinstance(error, ExceptionGroup):
        return as_protocol_error(doing, error.exceptions[0])
    if isinstance(error, errors.AfterwordError):
        return error
    if isinstance(error, OSError | sqlite3.Error):
        return storage_failure(error)
    log_bug(logger, doing, error)
    return errors.InternalError(f"{doing} failed because of a bug. The daemon's log says where.")


def _method(name: str) -> Callable[[Action], Awaitable[Any]]:
    async def method(action: Action) -> Any:
        try:
            return _results.Success(codec.encode_for_wire(await action()))
        except Exception as raised:
            error = as_protocol_error(name, raised)
            return _results.Error(error.number, error.message, error)

    # The library asks for the signature on every call.
    method.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return method


def _id(request_id: Any) -> bytes:
    if type(request_id) is int:
        return b"%d" % request_id
    return codec.encode_for_wire(request_id if isinstance(request_id, str | float) else None)
