"""A consistent copy of a home that is in use.

The feedback database is copied first and the logs after it. Logs only grow, so every copied
rating finds its target. A session that is deleted meanwhile is left out, log and feedback alike.
"""

import contextlib
import os
import shutil
import sqlite3
import stat
from functools import partial

import trio

from afterword_daemon.common import sql
from afterword_daemon.common.pacing import in_shielded_thread
from afterword_daemon.feedback import consent, queries
from afterword_daemon.feedback.store import FILE_NAME, FeedbackStore
from afterword_daemon.index.record import roots_of
from afterword_daemon.log import paths
from afterword_daemon.log.folders import newest_log, subfolders
from afterword_daemon.maintenance.long_jobs import Report
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sync.deletion import erase_feedback
from afterword_schemas.daemon import BackedUp
from afterword_schemas.errors import InvalidParams

_UNFINISHED = "unfinished-backup"


async def back_up(
    workers: Workers, store: FeedbackStore, home: str, target: str, report: Report
) -> BackedUp:
    backup = await trio.to_thread.run_sync(_Backup, store, home, target)
    try:
        folders = await trio.to_thread.run_sync(backup.begin)
        for done, folder in enumerate(folders, 1):
            name = os.path.basename(folder)
            session_id = paths.session_id_of(name) or name
            with trio.CancelScope(shield=True):
                await workers.run(session_id, partial(_copy_folder, backup, folder))
            await trio.lowlevel.checkpoint()
            report(done, len(folders))
        return await trio.to_thread.run_sync(backup.finish)
    finally:
        await in_shielded_thread(backup.clean_up)


class _Backup:
    """Call `begin`, `copy` for each folder, then `finish`; and `clean_up` in any case.

    Every method blocks. Until `finish` the target holds nothing that could pass for a home.
    """

    def __init__(self, store: FeedbackStore, home: str, target: str) -> None:
        if os.path.exists(target) and (not os.path.isdir(target) or os.listdir(target)):
            raise InvalidParams(
                f"{target} is not an empty folder, and a backup overwrites nothing."
            )
        self._store = store
        self._home = home
        self._target = target
        self._staged = os.path.join(target, _UNFINISHED)
        self._database = os.path.join(self._staged, FILE_NAME)
        self._journal_end = self._bytes = 0
        os.makedirs(self._staged)

    def begin(self) -> list[str]:
        """Copy the database and config, and return the folders of our own and the kept sessions."""
        os.chmod(self._target, 0o700)
        for root in roots_of(self._staged):
            os.mkdir(root.path)
        with (
            self._store.snapshot() as source,
            contextlib.closing(sql.connect(self._database, durable=True)) as copy,
        ):
            self._journal_end = queries.journal_end(source)
            source.backup(copy)
        self._copy_file(os.path.join(self._home, "config.toml"))
        return _session_folders(self._home)

    def copy(self, folder: str) -> None:
        """Copy a session's folder, damaged or not. Nothing may write to it meanwhile."""
        for inside, _, names in os.walk(folder):
            os.makedirs(self._copy_of(inside))
            for name in names:
                if name != paths.LOCK_NAME:
                    self._copy_file(os.path.join(inside, name))
        for inside, _, _ in os.walk(self._copy_of(folder)):
            disk.sync_folder(inside)

    def finish(self) -> BackedUp:
        """Drop the sessions that were deleted meanwhile, and move the backup into place."""
        with self._store.snapshot() as source:
            rows = source.execute(
                "SELECT session_id FROM journal"
                " WHERE cursor > ? AND json_extract(row, '$.kind') = 'session-deleted'",
                (self._journal_end,),
            )
            deleted = [session_id for (session_id,) in rows]
        with contextlib.closing(sql.connect(self._database, durable=True)) as copy:
            ratings = _tidy(copy, deleted)
        self._bytes += os.path.getsize(self._database)
        for root in roots_of(self._staged):
            for session_id in deleted:
                for folder, _ in list(root.source.find(root.path, session_id)):
                    disk.remove_tree(folder)
            for folder in (*subfolders(root.path), root.path):
                disk.sync_folder(folder)
        sessions = sum(newest_log(folder) is not None for folder in _session_folders(self._staged))
        for name in sorted(os.listdir(self._staged), reverse=True):
            disk.rename(os.path.join(self._staged, name), os.path.join(self._target, name))
        disk.sync_folder(self._target)
        with contextlib.suppress(PermissionError):
            disk.sync_folder(os.path.dirname(self._target))
        return BackedUp(sessions, ratings, self._bytes)

    def clean_up(self) -> None:
        shutil.rmtree(self._staged, ignore_errors=True)

    def _copy_of(self, path: str) -> str:
        return os.path.join(self._staged, os.path.relpath(path, self._home))

    def _copy_file(self, source: str) -> None:
        if not os.path.exists(source) or not stat.S_ISREG((status := os.stat(source)).st_mode):
            return
        with (
            disk.opened(source) as original,
            disk.opened(self._copy_of(source), os.O_WRONLY | os.O_CREAT | os.O_EXCL) as copy,
        ):
            self._bytes += disk.copy_range(original, 0, status.st_size, copy, 0)
            disk.sync(copy)


def _copy_folder(backup: _Backup, folder: str, session: Session) -> None:
    """Flush the session and copy its folder, since a backup has no write-ahead log."""
    session.appender.settle()
    session.appender.flush()
    backup.copy(folder)


def _session_folders(home: str) -> list[str]:
    groups = [group for root in roots_of(home) for group in subfolders(root.path)]
    return [folder for group in groups for folder in subfolders(group)]


def _tidy(database: sqlite3.Connection, session_ids: list[str]) -> int:
    """Erase deleted sessions and unsent consent from the copy, and return its rating count."""
    with sql.transaction(database):
        for session_id in session_ids:
            erase_feedback(database, session_id)
        # Consent may later be withdrawn in the home, which would not update this copy.
        consent.withdraw(database)
    return int(database.execute("SELECT count(*) FROM entries WHERE kind = 'rating'").fetchone()[0])
