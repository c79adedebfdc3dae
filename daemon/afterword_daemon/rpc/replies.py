"""A message gets one reply, once each of its requests has a response. Notifications get none."""

from collections.abc import Sequence

from afterword_daemon.rpc.memory import Kept, Spool
from afterword_daemon.rpc.outbox import Outbox
from afterword_daemon.rpc.requests import NOTIFICATION, Rejected, Request


class Reply:
    """Sends each response as it comes. A connection has one for all requests outside batches."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.size = self.missing = 0
        """The bytes that are being held back, and the responses that they wait for."""

    def add(self, requests: Sequence[Request | Rejected], responses: list[bytes]) -> None:
        """Send the responses to the first of `requests`."""
        for request, response in zip(requests, responses):  # noqa: B905
            if request.id is not NOTIFICATION:
                self._outbox.put(response)


class BatchReply(Reply):
    """Sends the responses as one array, in the order of their requests."""

    def __init__(
        self, outbox: Outbox, requests: Sequence[Request | Rejected], spool: Spool
    ) -> None:
        super().__init__(outbox)
        self._responses: dict[int, Kept] = {id(request): b"" for request in requests}
        self.missing = len(requests)
        self._spool = spool

    def add(self, requests: Sequence[Request | Rejected], responses: list[bytes]) -> None:
        for request, response in zip(requests, responses, strict=False):
            if request.id is not NOTIFICATION:
                self._responses[id(request)] = self._spool.keep(response)
                self.size += len(response)
        self.missing -= len(responses)
        if self.missing:
            return
        if self.size:
            kept = filter(None, self._responses.values())
            self._outbox.put(b"[%b]" % self._spool.take(kept, b","))
        # A subscription made in the batch keeps this object for as long as it lasts.
        self._responses.clear()
