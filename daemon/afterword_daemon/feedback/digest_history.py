"""A cache of the digests that a conversation's model can already see in its history.

A fork copies its parent's digests, and some agents do not mark forks. Reading a history is slow
compared with the rest of a digest, so it is read once per compaction and cached. The cache misses
nothing, because every later delivery is recorded as consumed.
"""

import threading

from afterword_common import digests
from afterword_daemon.index.log import Log
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.messages import message_text, speaker_of
from afterword_schemas.sessions import MessagesParams

# A digest that is further back than this many pages of messages is delivered again.
_PAGES = 4
_REMEMBERED = 256
_QUOTING = ("assistant", "tool")
"""A digest in these speakers' messages is only quoted, and was not delivered."""


class DigestHistoryCache:
    """Caches the digest lines in each session's history. Thread-safe."""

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
