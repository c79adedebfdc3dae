"""`session.delete`: erasing a session so that no text of it stays in the home's files.

The intent is committed together with the feedback's removal. From then on the session is gone
for every client, and the rest is finished by this call, the next use of the id, or the next start.
Of another agent's conversation it erases what is ours: the kept copy and the feedback.
"""

import contextlib
import logging
import os
import sqlite3
from pathlib import PurePath

import trio

from afterword_daemon.common.broadcast import Broadcast, Wakeup
from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.identity import has_had_feedback
from afterword_daemon.feedback.session_feedback import add_to_journal
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.database import IndexLost, retrying
from afterword_daemon.index.record import OWN
from afterword_daemon.log.folders import subfolders
from afterword_daemon.log.paths import ERASED_NAME
from afterword_daemon.log.recovery import orphaned_files
from afterword_daemon.platform import disk, system
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import SessionChange, Shared
from afterword_daemon.sources.dsh.logs import kept_folders
from afterword_daemon.sync.kept_copies import branch_ids
from afterword_schemas.errors import SessionReadOnly, StorageFailed
from afterword_schemas.feedback import JournalRow

logger = logging.getLogger(__name__)

_SCRUB_RETRY_SECONDS = 0.5


class Deletions:
    def __init__(self, store: FeedbackStore, shared: Shared) -> None:
        self._store = store
        self._catalog = shared.catalog
        self._wal = shared.wal
        self._changes = shared.changes
        self._scrub_delayed: Broadcast[None] = Broadcast()
        self._still_in_index_file: set[str] = set()
        """Deleted while `index.db` could not be written."""
        with store.locked_read() as database:
            rows = database.execute("SELECT session_id, folder FROM deletions").fetchall()
        self._unfinished = shared.deleting
        self._unfinished.update(rows)
        for session_id in list(self._unfinished):
            try:
                self.finish(session_id)
            except StorageFailed:
                logger.error("An earlier session.delete still cannot be finished")

    def delete(self, session: Session) -> None:
        """Erase a session, in its worker."""
        self.finish(session.id)
        with session.removing() as found:
            has_copy = bool(kept_folders(self._catalog.kept.path, session.id))
            has_copy = has_copy or (
                found is not None
                and not found.root.source.keeps_history
                and self._store.read(_holds_text_of, session.id)
            )
            if found is not None and found.root.is_attached and not has_copy:
                raise SessionReadOnly(
                    f"Session {session.id!r} is in an attached home, which Afterword never changes."
                )
            own = found if found is not None and found.root.rank == OWN else None
            relative = "/".join(PurePath(own.folder).parts[-2:]) if own else None
            branches = branch_ids(self._catalog.kept, session.id)
            self._commit(session.id, relative, branches, has_files=has_copy or own is not None)

        try:
            self.finish(session.id)
        finally:
            # Announce last, since listeners then query the catalog.
            if found is not None and not found.root.is_attached:
                session.announce("removed", found)
            for branch in branches:
                self._changes.send(SessionChange("removed", branch, None))

    def finish(self, session_id: str) -> None:
        """Complete the session's pending deletion, if any. Until then the id must not be used."""
        if session_id not in self._unfinished:
            return
        try:
            # First, so that whatever else fails, no recovery writes these events out again.
            self._wal.erase(session_id)
            if (relative := self._unfinished[session_id]) is not None:
                _remove_folder(os.path.join(self._catalog.own.path, *relative.split("/")))
            retrying(lambda: self._remove_copies(session_id))
            for path in orphaned_files(self._wal.folder, session_id):
                disk.remove(path)
            if self._catalog.index.is_in_memory:
                self._still_in_index_file.add(session_id)
            retrying(self._scrub)
            with self._store.transaction() as database:
                database.execute("DELETE FROM deletions WHERE session_id = ?", (session_id,))
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise StorageFailed(
                f"Session {session_id!r} is deleted, but its files could not all be erased: "
                f"{cause}. Fix that, and delete it again."
            ) from None
        del self._unfinished[session_id]

    async def keep_scrubbing(self) -> None:
        """Erase the text of deleted sessions and vanished transcripts, until cancelled.

        Start with whatever an earlier daemon could not erase.
        """
        wanted = Wakeup()
        with (
            self._scrub_delayed.listening(wanted.wake),
            self._catalog.removed.listening(wanted.wake),
        ):
            while True:
                with contextlib.suppress(OSError, sqlite3.Error, StorageFailed, IndexLost):
                    await trio.to_thread.run_sync(self._scrub)
                await wanted.wait()
                await trio.sleep(_SCRUB_RETRY_SECONDS)

    def erase_vanished(self) -> None:
        """Erase the indexed text of transcripts that are gone. The workers must have ended."""
        catalog = self._catalog
        with contextlib.suppress(OSError, sqlite3.Error, StorageFailed, IndexLost):
            for root in (each for each in catalog.roots.values() if each.is_attached):
                for record in catalog.in_root(root):
                    if root.source.stamp(record.address) is None:
                        catalog.remove(record)
            if catalog.has_removed:
                self._scrub()

    def _commit(
        self, session_id: str, relative: str | None, branches: list[str], *, has_files: bool
    ) -> None:
        with self._store.transaction() as database:
            for branch in branches:
                erase_feedback(database, branch, journal=has_had_feedback(database, branch))
            if has_files or _holds_text_of(database, session_id):
                erase_feedback(database, session_id, journal=True)
            elif not (self._wal.holds(session_id) or orphaned_files(self._wal.folder, session_id)):
                return
            database.execute("INSERT INTO deletions VALUES (?, ?)", (session_id, relative))
        self._unfinished[session_id] = relative

    def _remove_copies(self, session_id: str) -> None:
        """Remove the catalog's records of our own logs, and the kept copies with their branches."""
        catalog = self._catalog
        for record in catalog.copies_of(session_id):
            if not record.root.is_attached:
                catalog.remove(record)
        for folder in kept_folders(catalog.kept.path, session_id):
            for branch in subfolders(folder):
                for record in catalog.in_folder(catalog.kept, branch):
                    catalog.remove(record)
            _remove_folder(folder)

    def _scrub(self) -> None:
        """Clear deleted text out of both databases' files, waiting for no other program."""
        catalog = self._catalog
        catalog.has_removed = False
        for session_id in list(self._still_in_index_file):
            for record in catalog.copies_of(session_id):
                if not (catalog.index.is_in_memory or record.root.is_attached):
                    catalog.remove(record)
            if not catalog.index.is_in_memory:
                self._still_in_index_file.discard(session_id)
        erased = [self._store.erase_deleted(), catalog.index.erase_deleted()]
        if self._still_in_index_file or not all(erased):
            self._scrub_delayed.send(None)


def erase_feedback(database: sqlite3.Connection, session_id: str, *, journal: bool = False) -> None:
    """Delete a session's feedback. A branch's includes the ratings whose answers it holds."""
    held = database.execute(
        "SELECT s.session_id, e.kind, e.subject, e.ts FROM entries e"
        " JOIN sessions s ON s.id = e.session WHERE e.branch = ?",
        (session_id,),
    ).fetchall()
    database.execute("DELETE FROM entries WHERE branch = ?", (session_id,))
    for parent, kind, message_id, time in held:
        query = "DELETE FROM journal WHERE session_id = ? AND json_extract(row, ?) = ?"
        if kind == "rating":
            database.execute(query, (parent, "$.messageId", message_id))
            add_to_journal(database, JournalRow("deleted", now_ms(), parent, message_id))
        else:
            query += " AND json_extract(row, '$.messageId') IS NULL"
            database.execute(query, (parent, "$.ts", time))
    database.execute("DELETE FROM sessions WHERE session_id = ?", (session_id,))
    database.execute("DELETE FROM check_log WHERE session_id = ?", (session_id,))
    database.execute("DELETE FROM consumed WHERE delivered_to = ?", (session_id,))
    database.execute("DELETE FROM hook_states WHERE session_id = ?", (session_id,))
    database.execute("DELETE FROM lessons_given WHERE session_id = ?", (session_id,))
    suggestion_store.erase_session(database, session_id)
    database.execute("DELETE FROM journal WHERE session_id = ?", (session_id,))
    if journal:
        add_to_journal(database, JournalRow("session-deleted", now_ms(), session_id))


def _holds_text_of(database: sqlite3.Connection, session_id: str) -> bool:
    """Check for the session's notes, withdrawn ones included, its quotes and its checked calls."""
    query = "SELECT 1 FROM check_log WHERE session_id = ?"
    return (
        has_had_feedback(database, session_id)
        or suggestion_store.mentions_session(database, session_id)
        or database.execute(query, (session_id,)).fetchone() is not None
    )


def _remove_folder(path: str) -> None:
    if os.path.islink(path):
        disk.remove(path)
    elif os.path.exists(path):
        try:
            disk.remove_tree(path)
        except OSError as error:
            if not system.is_in_use(error):
                raise
            _truncate_files(path)
    if os.path.exists(os.path.dirname(path)):
        disk.sync_folder(os.path.dirname(path))


def _truncate_files(folder: str) -> None:
    """Empty a folder's files. Windows allows that, but not removal, while a file is open."""
    for inside, _, names in os.walk(folder):
        for name in {ERASED_NAME, *names}:
            with disk.opened(os.path.join(inside, name), os.O_WRONLY | os.O_CREAT) as fd:
                disk.truncate(fd, 0)
                disk.sync(fd)
        disk.sync_folder(inside)
