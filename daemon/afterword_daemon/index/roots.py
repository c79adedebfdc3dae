"""The places where conversations are looked for, in order of precedence."""

import os
from dataclasses import dataclass, field

from afterword_daemon.sources.dsh.logs import KeptCopies, OwnLogs
from afterword_daemon.sources.protocol import Source

OWN = 0
KEPT = 2**31
"""Last, so that a kept copy answers to its id only once the original is gone."""


@dataclass(frozen=True, order=True)
class Root:
    """When roots hold the same id the lowest `rank` wins. Attached ones rank in order of age."""

    rank: int
    path: str
    source: Source = field(compare=False)

    @property
    def is_attached(self) -> bool:
        return self.rank not in (OWN, KEPT)


def roots_of(home: str) -> list[Root]:
    """The two that every home has."""
    return [
        Root(OWN, os.path.join(home, "sessions"), OwnLogs()),
        Root(KEPT, os.path.join(home, "kept"), KeptCopies()),
    ]
