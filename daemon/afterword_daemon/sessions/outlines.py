"""The outlines of the sessions recorded to lately, so that a turn reads only its own events."""

import threading
from contextlib import closing
from typing import Any

from afterword_daemon.chat.outline import Outline
from afterword_daemon.index.log import Log
from afterword_schemas import codec

# A message takes about 400 bytes. An outline that was dropped costs one read of its log.
_MAX_MESSAGES = 100_000
_MAX_SESSIONS = 256


class Outlines:
    """Thread-safe, given that only a session's worker asks for that session's outline."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, ...], Outline] = {}
        """By the log's lineage, least recently used first."""
        self._lock = threading.Lock()

    def of(self, log: Log) -> Outline:
        """Blocks. The caller must not change it."""
        with self._lock:
            outline = self._kept.pop((log.header.id, log.lineage), None)
        if outline is None or outline.position.next_seq > log.next_seq:
            outline = Outline()
        log.check_intact()
        with closing(log.between(outline.position.next_seq, log.next_seq)) as events:
            for event in events:
                outline.add(codec.decode(event))
        with self._lock:
            room = _MAX_MESSAGES - len(outline.transcript)
            while self._kept and (len(self._kept) >= _MAX_SESSIONS or self._messages() > room):
                del self._kept[next(iter(self._kept))]
            self._kept[log.header.id, log.lineage] = outline
        return outline

    def _messages(self) -> int:
        return sum(len(outline.transcript) for outline in self._kept.values())
