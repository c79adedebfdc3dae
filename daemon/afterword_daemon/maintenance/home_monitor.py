"""Checks that the daemon's home and socket are still where clients look for them.

The stores refuse a write whose file is no longer at its path. The monitor recreates a removed
socket or lock file. If the home is gone for good it stops the daemon, so that the next client
starts a new daemon on whatever is there now.
"""

import contextlib
import logging
import os

import trio

from afterword_common.home import LOCK_NAME, address_file
from afterword_daemon.feedback.store import FILE_NAME, FeedbackStore
from afterword_daemon.platform.home import CannotStart, HomeInUse, Ownership
from afterword_daemon.platform.transport import Listener
from afterword_daemon.platform.watching import FolderWatch, name_only_notices

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0
# No notice comes when a folder further up is moved, nor from a network file system.
_WATCHED_CHECK_SECONDS = 60.0
# A home may be moved aside and back, as by a script that backs it up.
_CHECKS_BEFORE_STOPPING = 4


class HomeMonitor:
    def __init__(self, ownership: Ownership, listener: Listener, store: FeedbackStore) -> None:
        self._ownership = ownership
        self._listener = listener
        self._database = os.path.join(ownership.home, FILE_NAME)
        self._store = store

    async def keep(self, stop: trio.Event) -> None:
        """Monitor the home, and set `stop` if it is lost."""
        with (
            contextlib.closing(FolderWatch(name_only_notices)) as watch,
            contextlib.suppress(HomeInUse),
        ):
            absences = 0
            while absences < _CHECKS_BEFORE_STOPPING and not stop.is_set():
                self._renew(watch)
                absences = 0 if self._is_in_place() else absences + 1
                if not absences and self._restore_files() and watch.complete:
                    with trio.move_on_after(_WATCHED_CHECK_SECONDS):
                        await watch.wait()
                # Wait first, so that a program that is removing the home finds no new files in it.
                await trio.sleep(_CHECK_SECONDS)
        if not stop.is_set():
            logger.error("%s was moved, replaced or taken over. Stopping", self._ownership.home)
            stop.set()

    def _renew(self, watch: FolderWatch) -> None:
        """Renew the watch before a check, so that no change is missed before the wait."""
        home = self._ownership.home
        for path in (home, os.path.join(home, LOCK_NAME), self._database, address_file(home)):
            watch.add_name(path)
        watch.changes()

    def _is_in_place(self) -> bool:
        return self._ownership.is_in_place() and self._store.is_in_place()

    def _restore_files(self) -> bool:
        """Restore the lock file and socket. Return False if the home is read-only or full.

        Raises `HomeInUse`.
        """
        try:
            self._ownership.renew()
            if self._listener.restore():
                logger.warning("The socket was removed. Listening on a new one")
        except HomeInUse:
            raise
        except (OSError, CannotStart):
            return False
        return True
