"""A message gets one reply, once each of its requests has a response. Notifications get none."""

from typing import Any

from afterword_daemon.rpc.memory import Kept, Spool
from afterword_daemon.rpc.outbox import Outbox
from afterword_daemon.rpc.requests import NOTIFICATION


class Reply:
    """To a single request. `size` counts the responses that are being held back."""

    __slots__ = ("_outbox", "is_sent", "size")

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.is_sent = False
        self.size = 0

    def add(self, slot: int, request_id: Any, response: bytes) -> None:
        self.is_sent = True
        if request_id is not NOTIFICATION:
            self._outbox.put(response)


class BatchReply(Reply):
    """Its responses stand in the order of their requests."""

    __slots__ = ("_missing", "_responses", "_spool")

    def __init__(self, outbox: Outbox, count: int, spool: Spool) -> None:
        super().__init__(outbox)
        self._responses: list[Kept] = [b""] * count
        self._missing = count
        self._spool = spool

    def add(self, slot: int, request_id: Any, response: bytes) -> None:
        if request_id is not NOTIFICATION:
            self._responses[slot] = self._spool.keep(response)
            self.size += len(response)
        self._missing -= 1
        if self._missing:
            return
        self.is_sent = True
        if self.size:
            self._outbox.put(b"[%b]" % self._spool.take(filter(None, self._responses), b","))
        # A subscription made in the batch keeps this object for as long as it lasts.
        self._responses.clear()
