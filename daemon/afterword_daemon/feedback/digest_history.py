"""The digests that a conversation's model can already see, because they are in its history.

A fork copies them from its parent, and some agents do not say that it is a fork. Reading a history
is slow beside the rest of a digest, so it is done once for each compaction and remembered. Nothing
is missed by that: whatever is told afterwards is recorded as consumed.
"""

import threading

from afterword_common import digests
from afterword_daemon.index.log import Log
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.messages import message_text, speaker_of
from afterword_schemas.sessions import MessagesParams

# A digest that lies further back than this many pages of messages is told again.
_PAGES = 4
_REMEMBERED = 256
_QUOTING = ("assistant", "tool")
"""A digest in these speakers' messages is only quoted, and was not delivered."""


class DigestHistoryCache:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[tuple[str, int, int, int], frozenset[str]] = {}

    def digest_lines(self, log: Log | None) -> frozenset[str]:
        """Return the lines of the digests since the last compaction. Runs in the log's worker."""
        if log is None or not log.next_seq:
            return frozenset()
        key = (log.header.id, log.header.created_at, log.state.rewrites, log.compacted_at)
        if (known := self._known.get(key)) is not None:
            return known
        lines: set[str] = set()
        params = MessagesParams(log.header.id, view="model", order="desc")
        for _ in range(_PAGES):
            try:
                page = log.messages(params)
            except LogCorrupt:
                break
            for each in page.messages:
                if each.seq > log.compacted_at and speaker_of(each.message) not in _QUOTING:
                    lines.update(digests.item_lines(message_text(each.message)))
            if page.next_cursor is None:
                break
            params.cursor = page.next_cursor
        with self._lock:
            if len(self._known) >= _REMEMBERED:
                del self._known[next(iter(self._known))]
            return self._known.setdefault(key, frozenset(lines))
