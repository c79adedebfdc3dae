"""The state that all sessions share, and the notifications that they broadcast."""

import logging
import sqlite3
import threading
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.sweep import Sweeper
from afterword_daemon.log.wal import WriteAheadLog
from afterword_schemas.errors import StorageFailed

logger = logging.getLogger(__name__)


class SessionChange(NamedTuple):
    """A notification about one session.

    written   the daemon appended events
    noticed   another program changed the file
    indexed   the index has a new summary
    unsynced  indexing found feedback events, which `sync_session` has yet to import
    removed   the session is gone
    """

    kind: Literal["written", "noticed", "indexed", "unsynced", "removed"]
    session_id: str
    cwd: str | None


@dataclass
class Shared:
    catalog: Catalog
    sweeper: Sweeper
    wal: WriteAheadLog
    lock_slots: threading.Semaphore
    """Bounds the lock files that stay open between jobs."""
    changes: Broadcast[SessionChange] = field(default_factory=Broadcast)
    deleting: dict[str, str | None] = field(default_factory=dict)
    """Deleted sessions whose files are not erased yet, each with the folder of its own log."""
    left_unwritten: bool = False
    """Some acknowledged events are not in their log, but in the write-ahead log or a side file."""

    def close(self) -> None:
        self.wal.close()
        self.sweeper.close()
        self.catalog.index.close()


def storage_failure(error: OSError | sqlite3.Error) -> StorageFailed:
    cause = getattr(error, "strerror", None) or str(error)
    logger.error("Storage failed: %s", cause)
    return StorageFailed(
        f"Storage failed: {cause}. The request had no effect; fix that, and send it again."
    )
