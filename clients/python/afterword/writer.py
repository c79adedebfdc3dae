"""Numbers a client's writes, so that the daemon stores a repeated write only once.

The daemon is responsible for an append once it has replied. Only pipelined appends with no reply
yet are held here, to be sent again on the next connection.
"""

import os
import time

from afterword.channel import LOST, Channel
from afterword.errors import AfterwordError, ConnectionLost, ShuttingDown
from afterword_schemas import codec, errors, methods
from afterword_schemas.base import Json

# The daemon remembers this many of a writer's counters in each session.
MAX_UNANSWERED = 256
_MAX_SESSIONS = 1024
# Polling for replies after every append would halve the rate of a burst.
_POLL_SECONDS = 0.002
_APPEND = methods.SESSION_APPEND.name
_NEW_OR_GONE = {
    each.name for each in (methods.SESSION_CREATE, methods.SESSION_FORK, methods.SESSION_DELETE)
}


class Writer:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self._id = os.urandom(12).hex()
        self._counter = 0
        self._unanswered: dict[int, Json] = {}
        """Params by request id, in the order sent."""
        self._polled_at = 0.0
        self._latest: dict[str, Json] = {}
        """The reply to each session's latest append, the longest unused first."""
        self._refusals: dict[str, AfterwordError] = {}

    def numbered(self, params: Json) -> Json:
        """Add `writerId` and `counter` to the params, unless the caller has set either."""
        if params.get("writerId") is not None or params.get("counter") is not None:
            return params
        self._counter += 1
        return {**params, "writerId": self._id, "counter": self._counter}

    def repeated(self, method: str, params: Json) -> Json:
        """Return params to resend. `createdAt` keeps them out of a new session with the same id."""
        latest = method == _APPEND and self._latest.get(params.get("sessionId", ""))
        return {"createdAt": latest["createdAt"], **params} if latest else params

    def note(self, method: str, params: Json, result: Json) -> None:
        """Update the state of a session's appends after a successful call."""
        if method == _APPEND:
            self.forget_appends(params["sessionId"])
            self._latest[params["sessionId"]] = dict(result)
            if len(self._latest) > _MAX_SESSIONS:
                self.forget_appends(next(iter(self._latest)))
        elif method == methods.SESSION_FLUSH.name and params["sessionId"] in self._latest:
            self._latest[params["sessionId"]]["durableSeq"] = result["nextSeq"]
        elif method in _NEW_OR_GONE:
            self.forget_appends(
                result["header"]["id"] if "header" in result else params["sessionId"]
            )

    def unflushed(self) -> list[str]:
        return [key for key, each in self._latest.items() if each["durableSeq"] < each["nextSeq"]]

    def forget_appends(self, session_id: str) -> None:
        self._latest.pop(session_id, None)

    def has_unanswered(self) -> bool:
        return bool(self._unanswered)

    def send_ahead(self, channel: Channel, append: Json) -> None:
        self._unanswered[channel.send(_APPEND, append)] = append

    def send_again(self, channel: Channel) -> None:
        """Resend the unanswered appends on a new channel.

        If that breaks too, they stay unanswered.
        """
        self._unanswered = {
            channel.send(_APPEND, self.repeated(_APPEND, append)): append
            for append in self._unanswered.values()
        }

    def read_replies(self, channel: Channel, leave: int) -> None:
        """Read replies, and wait for more until at most `leave` appends are unanswered."""
        if leave and self._unanswered and time.monotonic() - self._polled_at > _POLL_SECONDS:
            self._polled_at = time.monotonic()
            for message in channel.arrived(0):
                self._take(message)
        while len(self._unanswered) > leave:
            self._take(channel.receive())

    def give_up(self, why: AfterwordError) -> None:
        for append in self._unanswered.values():
            self._refuse(append, ConnectionLost(f"{LOST} {why.message}"))
        self._unanswered.clear()

    def report(self, session_id: str) -> None:
        """Raise, once, if pipelined appends were refused. Their events are `data["unsent"]`."""
        if refusal := self._refusals.pop(session_id, None):
            raise refusal

    def report_all(self) -> None:
        """Raise the first refusal, with those of other sessions as its `data["others"]`."""
        if self._refusals:
            first, *others = self._refusals.values()
            self._refusals.clear()
            first.data["others"] = others
            raise first

    def _take(self, message: Json) -> None:
        if message.get("id") not in self._unanswered:
            return
        refusal = errors.from_json(message["error"]) if "error" in message else None
        if isinstance(refusal, ShuttingDown):
            raise refusal
        append = self._unanswered.pop(message["id"])
        if refusal is None:
            self.note(_APPEND, append, message["result"])
        else:
            self._refuse(append, refusal)

    def _refuse(self, append: Json, refusal: AfterwordError) -> None:
        data = self._refusals.setdefault(append["sessionId"], refusal).data
        data["sessionId"] = append["sessionId"]
        data.setdefault("unsent", []).extend(codec.decode(bytes(append["events"])))
