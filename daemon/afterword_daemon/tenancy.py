"""A daemon serves only the home that it opened, at the address that clients look for.

The stores refuse a write whose file is no longer at its path. This puts right what can be put
right, a removed socket or lock file, and ends a daemon whose home has gone for good, so that the
next client starts one on whatever is there now.
"""

import contextlib
import logging
import os

import trio

from afterword_daemon.feedback import store
from afterword_daemon.platform import system
from afterword_daemon.platform.home import CannotStart, HomeInUse, Ownership
from afterword_daemon.platform.transport import Listener

logger = logging.getLogger(__name__)

# A look is four `stat`s. A change notice on the home would instead fire for every append.
_LOOK_SECONDS = 1.0
# A home may be moved aside and back, as by a script that backs it up.
_LOOKS_BEFORE_LEAVING = 5


class Tenancy:
    """Make it right after the stores are opened."""

    def __init__(self, ownership: Ownership, listener: Listener) -> None:
        self._ownership = ownership
        self._listener = listener
        self._database = os.path.join(ownership.home, store.FILE_NAME)
        self._opened = system.identity(self._database)

    async def keep(self, stop: trio.Event) -> None:
        """Sets `stop` if the home is lost."""
        absences = 0
        while absences < _LOOKS_BEFORE_LEAVING:
            await trio.sleep(_LOOK_SECONDS)
            if stop.is_set():
                return
            try:
                absences = 0 if self._look() else absences + 1
            except HomeInUse:
                break
        logger.error("%s was moved, replaced or taken over. Stopping", self._ownership.home)
        stop.set()

    def _look(self) -> bool:
        if not self._ownership.is_in_place():
            return False
        # A read-only or full home may allow neither, and the next look tries again.
        with contextlib.suppress(OSError):
            self._ownership.renew()
            with contextlib.suppress(CannotStart):
                if self._listener.restore():
                    logger.warning("The socket was removed. Listening on a new one")
        return system.identity(self._database) == self._opened
