"""Dispatches a request through jsonrpcserver. No other module uses that library.

It finds the method, calls it with the params, and makes the response of what comes back. We enter
at `dispatch_request`, because the functions above that one need asyncio.

There is one bypass, `answer_at_once`, which only appends have. A streamed token is little work
compared with the task and the dispatch that it would otherwise need: docs/performance.md has the
figures.
"""

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

import jsonrpcserver
from jsonrpcserver.async_dispatcher import dispatch_request
from jsonrpcserver.dispatcher import to_response
from jsonrpcserver.request import Request as LibraryRequest
from jsonrpcserver.response import to_serializable

from afterword_daemon.rpc.handlers import Caller, Explain, Handler
from afterword_daemon.rpc.memory import Budget
from afterword_daemon.rpc.requests import NOTIFICATION, Request, decode_params
from afterword_schemas import __version__, codec, errors


class Dispatcher:
    """Calls handlers. Its methods return the encoded response, and raise only cancellation."""

    def __init__(self, handlers: Mapping[str, Handler], explain: Explain) -> None:
        self._explain = explain
        self._methods = {name: self._method(name, each) for name, each in handlers.items()}

    async def answer(self, request: Request, caller: Caller) -> bytes:
        call = LibraryRequest(request.method, request.params, _id(request.id))
        response: Any = to_serializable(
            to_response(*await dispatch_request(self._methods, caller, call))
        )
        if "error" in response and response["error"]["code"] == errors.MethodNotFound.number:
            response["error"] = _no_such_method(request.method).to_json()
        try:
            return codec.encode_for_wire(response)
        except Exception as raised:
            return error_response(request.id, self._refusal(request.method, raised))

    def answer_at_once(self, requests: list[Request], handler: Handler) -> list[bytes]:
        """Answer all of the requests or none. An error is returned only for a lone request."""
        assert handler.at_once is not None
        try:
            results = handler.at_once([decode_params(r.params, handler.params) for r in requests])
        except Exception as raised:
            refusal = self._refusal(requests[0].method, raised)
            return [error_response(requests[0].id, refusal)] if len(requests) == 1 else []
        responses = []
        for request, result in zip(requests, results):  # noqa: B905
            response = {"jsonrpc": "2.0", "result": result, "id": _id(request.id)}
            responses.append(codec.encode_for_wire(response))
        return responses

    def _method(self, name: str, handler: Handler) -> Callable[..., Awaitable[Any]]:
        async def method(caller: Caller, /, *by_position: Any, **by_name: Any) -> Any:
            try:
                params = decode_params(list(by_position) or by_name, handler.params)
                return jsonrpcserver.Success(await handler.run(caller, params))
            except Exception as raised:
                # Left to the library, the exception's text would go to the client.
                return jsonrpcserver.Error(**self._refusal(name, raised).to_json())

        # The library asks for the signature on every call.
        method.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
        return method

    def _refusal(self, method: str, raised: Exception) -> errors.AfterwordError:
        refusal = self._explain(method, raised)
        # A traceback holds the request, and is often part of a cycle. The collector counts objects
        # and not bytes, so it would keep large requests in memory for a long time.
        link: BaseException | None = raised
        while link is not None:
            link.__traceback__, link = None, link.__context__
        return refusal


def error_response(request_id: Any, error: errors.AfterwordError) -> bytes:
    response = {"jsonrpc": "2.0", "error": error.to_json(), "id": _id(request_id)}
    return codec.encode_for_wire(response)


def _no_such_method(name: str) -> errors.MethodNotFound:
    return errors.MethodNotFound(
        f"Afterword {__version__} has no method {name[:100]!r}. `rpc.discover` lists its methods. "
        "After an upgrade, run `afterword stop` to restart the daemon."
    )


def _id(request_id: Any) -> Any:
    """Return a response's id. A notification gets a response too, which the connection drops."""
    return None if request_id is NOTIFICATION else request_id


class Endpoint:
    """What all connections share. `subjects` maps raw params to their keys for `ordering`."""

    def __init__(
        self,
        handlers: Mapping[str, Handler],
        *,
        subjects: Callable[[Any], Collection[str]],
        explain: Explain,
        max_message_bytes: int,
        private_folder: str,
    ) -> None:
        self.handlers = handlers
        self.subjects = subjects
        self.explain = explain
        self.max_message_bytes = max_message_bytes
        self.dispatcher = Dispatcher(handlers, explain)
        self.budget = Budget(private_folder)
        self.stopping = False
