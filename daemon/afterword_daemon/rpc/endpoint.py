"""What all connections share."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from afterword_daemon.rpc.dispatch import Dispatcher
from afterword_daemon.rpc.handlers import Explain, Handler
from afterword_daemon.rpc.memory import Budget


class Endpoint:
    """`subjects` says what a request is about, from its unchecked params: see `ordering`."""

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
