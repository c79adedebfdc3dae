"""What all sessions share, and how the layers above hear of what happens to them."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.index.sweep import Sweeper
from afterword_daemon.store.wal import WriteAheadLog
from afterword_schemas.errors import StorageFailed

logger = logging.getLogger(__name__)


class Change(NamedTuple):
    """`written`: we added events. `noticed`: a file changed. `indexed`: a new summary is listed."""

    kind: Literal["written", "noticed", "indexed", "removed"]
    session_id: str
    cwd: str | None


@dataclass
class Shared:
    catalog: Catalog
    sweeper: Sweeper
    wal: WriteAheadLog
    lock_slots: threading.Semaphore
    """Bounds the lock files that stay open between jobs."""
    changes: Broadcast[Change] = field(default_factory=Broadcast)
    before_lookup: Callable[[str], None] = lambda session_id: None
    """May raise, to keep a session id from being found or created."""
    after_lookup: Callable[[str, Log | None], None] = lambda session_id, log: None
    """Told of the up-to-date log behind an id, or that there is none."""
    before_appends: Callable[[Log, bool], None] = lambda log, history: None
    """Called before a host's first append to an opened log, and before any history. May raise."""
    left_unwritten: bool = False
    """Some answered events are not in their log, but in the write-ahead log or a side file."""

    def close(self) -> None:
        self.wal.close()
        self.sweeper.close()
        self.catalog.index.close()


def storage_failure(error: OSError | sqlite3.Error) -> StorageFailed:
    cause = getattr(error, "strerror", None) or str(error)
    logger.error("Storage failed: %s", cause)
    return StorageFailed(
        f"Storage failed: {cause}. The request had no effect; send it again once that is put right."
    )
