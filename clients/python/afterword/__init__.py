"""The Python client of Afterword: `Client` blocks, and `AsyncClient` runs on trio or asyncio.

Names load on first use, so that the prompt hook can import `afterword.link` and nothing more.
"""

from afterword import errors
from afterword.errors import AfterwordError
from afterword_schemas import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword import events
    from afterword.aio import AsyncClient, AsyncSubscription
    from afterword.client import Client
    from afterword.subscriptions import Subscription

__all__ = [
    "AfterwordError",
    "AsyncClient",
    "AsyncSubscription",
    "Client",
    "Subscription",
    "__version__",
    "errors",
    "events",
]

_MODULES = {
    "AsyncClient": "aio",
    "AsyncSubscription": "aio",
    "Client": "client",
    "Subscription": "subscriptions",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        if name == "events":
            return importlib.import_module("afterword.events")
        if name not in _MODULES:
            raise AttributeError(f"module 'afterword' has no attribute {name!r}")
        return getattr(importlib.import_module(f"afterword.{_MODULES[name]}"), name)
