"""A daemon serves only the home that it opened, at the address that clients look for.

The stores refuse a write whose file is no longer at its path. This puts right what can be put
right, a removed socket or lock file, and ends a daemon whose home has gone for good, so that the
next client starts one on whatever is there now.
"""

import contextlib
import logging
import os

import trio

from afterword_common.home import LOCK_NAME, address_file
from afterword_daemon.feedback.store import FILE_NAME, FeedbackStore
from afterword_daemon.platform.home import CannotStart, HomeInUse, Ownership
from afterword_daemon.platform.transport import Listener
from afterword_daemon.platform.watching import FolderWatch, name_notices

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0
# No notice comes when a folder further up is moved, nor from a network file system.
_WATCHED_LOOK_SECONDS = 60.0
# A home may be moved aside and back, as by a script that backs it up.
_LOOKS_BEFORE_LEAVING = 4


class HomeMonitor:
    def __init__(self, ownership: Ownership, listener: Listener, store: FeedbackStore) -> None:
        self._ownership = ownership
        self._listener = listener
        self._database = os.path.join(ownership.home, FILE_NAME)
        self._store = store

    async def keep(self, stop: trio.Event) -> None:
        """Sets `stop` if the home is lost."""
        with contextlib.closing(FolderWatch(name_notices)) as watch, contextlib.suppress(HomeInUse):
            absences = 0
            while absences < _LOOKS_BEFORE_LEAVING and not stop.is_set():
                self._renew(watch)
                absences = 0 if self._is_in_place() else absences + 1
                if not absences and self._mend() and watch.complete:
                    with trio.move_on_after(_WATCHED_LOOK_SECONDS):
                        await watch.wait()
                # Not at once: whoever is removing the whole home must find no new files in it.
                await trio.sleep(_LOOK_SECONDS)
        if not stop.is_set():
            logger.error("%s was moved, replaced or taken over. Stopping", self._ownership.home)
            stop.set()

    def _renew(self, watch: FolderWatch) -> None:
        """Before each look, so that no change falls between the look and the wait."""
        home = self._ownership.home
        for path in (home, os.path.join(home, LOCK_NAME), self._database, address_file(home)):
            watch.add_name(path)
        watch.changes()

    def _is_in_place(self) -> bool:
        return self._ownership.is_in_place() and self._store.is_in_place()

    def _mend(self) -> bool:
        """False if a read-only or full home did not allow it. Raises `HomeInUse`."""
        try:
            self._ownership.renew()
            if self._listener.restore():
                logger.warning("The socket was removed. Listening on a new one")
        except HomeInUse:
            raise
        except (OSError, CannotStart):
            return False
        return True
