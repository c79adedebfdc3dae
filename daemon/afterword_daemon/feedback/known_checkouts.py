"""Stores `projects.known` in `feedback.db`, since a deleted worktree cannot be read again."""

import logging
import sqlite3
from collections.abc import Iterable

import trio

from afterword_daemon.common import projects
from afterword_daemon.common.broadcast import Broadcast, Wakeup
from afterword_daemon.common.projects import Checkout
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_schemas.errors import StorageFailed

logger = logging.getLogger(__name__)


def stored_in(database: sqlite3.Connection) -> list[Checkout]:
    return [Checkout(*row) for row in database.execute("SELECT * FROM checkouts")]


class CheckoutSaver:
    """Loads `projects.known` at startup, and saves the checkouts that are added to it."""

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._changed: Broadcast[None] = Broadcast()
        self._saved = set(store.read(stored_in))
        projects.known.reset(self._saved, self._changed)
        if not self._saved:
            # An earlier release stored only folders.
            _read_checkouts({*store.read(_folders_in), *catalog.project_keys()})

    async def run(self) -> None:
        """Look for origins that changed while the daemon was stopped, then save each change."""
        changed = Wakeup()
        with self._changed.listening(changed.wake):
            if roots := [checkout.root for checkout in self._saved]:
                await trio.to_thread.run_sync(_read_checkouts, roots, abandon_on_cancel=True)
            while True:
                if self._unsaved():
                    await trio.to_thread.run_sync(self.save)
                await changed.wait()

    def save(self) -> None:
        """Store new and changed checkouts. After a failure, the next call tries them again."""
        if not (unsaved := self._unsaved()):
            return
        try:
            with self._store.transaction(synced=False) as database:
                database.executemany("REPLACE INTO checkouts VALUES (?, ?, ?)", unsaved)
                stored = stored_in(database)
            self._saved = set(stored)
        except (StorageFailed, OSError, sqlite3.Error) as error:
            logger.warning("The list of checkouts could not be saved: %s", error)

    def _unsaved(self) -> set[Checkout]:
        return set(projects.known.by_root.values()) - self._saved


def _folders_in(database: sqlite3.Connection) -> list[str]:
    query = (
        "SELECT ifnull(moved_to, cwd) FROM sessions"
        " UNION SELECT cwd FROM lesson_revisions WHERE cwd IS NOT NULL"
    )
    return [folder for (folder,) in database.execute(query)]


def _read_checkouts(folders: Iterable[str]) -> None:
    for folder in folders:
        projects.remember(folder)
