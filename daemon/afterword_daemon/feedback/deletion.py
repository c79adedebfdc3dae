"""`session.delete`: erasing a session so that no text of it stays in the home's files.

The intent is committed together with the feedback's removal. From then on the session is gone
for every client, and the rest is finished by this call, the next use of the id, or the next start.
"""

import logging
import os
import shutil
import sqlite3

from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback.ledger import add_to_journal
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import retrying
from afterword_daemon.index.folders import OWN, Folder
from afterword_daemon.logformat import paths
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_schemas.errors import StorageFailed
from afterword_schemas.feedback import JournalRow

logger = logging.getLogger(__name__)


class Deletions:
    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        with store.looking_up() as database:
            rows = database.execute("SELECT session_id, folder FROM deletions").fetchall()
        self._unfinished: dict[str, str | None] = dict(rows)
        for session_id in list(self._unfinished):
            try:
                self.finish(session_id)
            except StorageFailed:
                logger.error("An earlier session.delete still cannot be finished")

    def delete(self, session: Session) -> None:
        session.remove(lambda folder: self._commit(session.id, folder))
        self.finish(session.id)

    def finish(self, session_id: str) -> None:
        """Complete a deletion, if one is under way. Until then the id must not be used."""
        if session_id not in self._unfinished:
            return
        try:
            if (relative := self._unfinished[session_id]) is not None:
                _remove_folder(f"{self._catalog.own.sessions}/{relative}")
            retrying(lambda: self._forget(session_id))
            self._store.erase_deleted()
            with self._store.changing() as database:
                database.execute("DELETE FROM deletions WHERE session_id = ?", (session_id,))
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise StorageFailed(
                f"Session {session_id!r} is deleted, but its files could not all be erased: "
                f"{cause}. Delete it again once that is put right."
            ) from None
        del self._unfinished[session_id]

    def _commit(self, session_id: str, folder: Folder | None) -> None:
        relative = folder and f"{folder.project}/{folder.name}"
        with self._store.changing() as database:
            query = "SELECT 1 FROM sessions WHERE session_id = ?"
            if folder is None and not database.execute(query, (session_id,)).fetchone():
                return
            erase_feedback(database, session_id)
            add_to_journal(database, JournalRow("session-deleted", now_ms(), session_id))
            database.execute("INSERT INTO deletions VALUES (?, ?)", (session_id, relative))
        self._unfinished[session_id] = relative

    def _forget(self, session_id: str) -> None:
        for record in self._catalog.named(paths.session_folder(session_id)):
            if record.folder.home.rank == OWN:
                self._catalog.remove(record)
        self._catalog.index.erase_deleted()


def erase_feedback(database: sqlite3.Connection, session_id: str) -> None:
    database.execute("DELETE FROM sessions WHERE session_id = ?", (session_id,))
    database.execute("DELETE FROM consumed WHERE delivered_to = ?", (session_id,))
    database.execute("DELETE FROM lessons_given WHERE session_id = ?", (session_id,))
    database.execute("DELETE FROM journal WHERE session_id = ?", (session_id,))


def _remove_folder(path: str) -> None:
    if os.path.islink(path):
        os.unlink(path)
    elif os.path.exists(path):
        shutil.rmtree(path)
    if os.path.exists(os.path.dirname(path)):
        disk.sync_folder(os.path.dirname(path))
