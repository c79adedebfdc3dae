"""As much of the model's view of a conversation as it takes to say what a compaction hides."""

import zlib

from msgspec import Struct

# Agents keep about the last 20,000 tokens. If they keep more anchors than this, the model's view
# starts at the oldest that is remembered.
_ANCHORS = 192


class Surface(Struct, array_like=True):
    """`first` and `last` are the seqs at its ends. No node but the first is older than `oldest`."""

    first: int | None = None
    last: int | None = None
    oldest: int = 0
    anchors: list[tuple[int, int | None]] = []
    """The checksum of each recent anchor's name, and the seq of the node before it."""

    def append(self, seq: int) -> None:
        if self.first is None:
            self.first = self.oldest = seq
        self.last = seq

    def anchor(self, name: str) -> None:
        self.anchors.append((zlib.crc32(name.encode()), self.last))
        del self.anchors[:-_ANCHORS]

    def compact(self, seq: int, kept_from: str | None) -> tuple[int, int, int] | None:
        """Put `seq` in place of all before an anchor. Gives `first`, the last hidden, `oldest`."""
        kept = [] if kept_from is None else self._anchors_from(zlib.crc32(kept_from.encode()))
        end = kept[0][1] if kept else self.last
        if self.first is None or end is None:
            return None
        hidden = self.first, end, self.oldest
        if end != self.first:
            self.oldest = end + 1
        self.first = seq
        self.last = seq if end == self.last else self.last
        self.anchors = [(name, seq if before == end else before) for name, before in kept]
        return hidden

    def _anchors_from(self, wanted: int) -> list[tuple[int, int | None]]:
        for number in reversed(range(len(self.anchors))):
            if self.anchors[number][0] == wanted:
                return self.anchors[number:]
        return self.anchors if len(self.anchors) == _ANCHORS else []
