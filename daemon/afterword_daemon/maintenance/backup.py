"""A consistent copy of a home that is in use.

The feedback database is copied first and the logs after it. Logs only grow, so every copied
rating finds its target, unless its session was deleted in between: that feedback is dropped.
"""

import contextlib
import os
import shutil
import sqlite3
import stat

from afterword_daemon.common import sql
from afterword_daemon.feedback import queries
from afterword_daemon.feedback.deletion import erase_feedback
from afterword_daemon.feedback.store import FILE_NAME, FeedbackStore
from afterword_daemon.index.folders import Folder, Home, subfolders
from afterword_daemon.logformat import paths
from afterword_daemon.platform import disk
from afterword_daemon.sharing import consent
from afterword_schemas.daemon import BackedUp
from afterword_schemas.errors import InvalidParams

_UNFINISHED = "unfinished-backup"


class Backup:
    """Call `begin`, `copy` for each folder, then `finish`; and `clean_up` in any case.

    Every method blocks. Until `finish` the target holds nothing that could pass for a home.
    """

    def __init__(self, store: FeedbackStore, home: Home, target: str) -> None:
        if os.path.exists(target) and (not os.path.isdir(target) or os.listdir(target)):
            raise InvalidParams(
                f"{target} is not an empty folder, and a backup overwrites nothing."
            )
        self._store = store
        self._home = home
        self._target = target
        self._staged = Home(home.rank, f"{target}/{_UNFINISHED}")
        self._database = f"{self._staged.path}/{FILE_NAME}"
        self._journal_end = self._sessions = self._bytes = 0
        os.makedirs(self._staged.path)

    def begin(self) -> list[Folder]:
        os.chmod(self._target, 0o700)
        os.mkdir(self._staged.sessions)
        with (
            self._store.searching() as source,
            contextlib.closing(sql.connect(self._database, durable=True)) as copy,
        ):
            self._journal_end = queries.journal_end(source)
            source.backup(copy)
        self._copy_file(f"{self._home.path}/config.toml", f"{self._staged.path}/config.toml")
        return [
            Folder(self._home, project, name)
            for project in os.listdir(self._home.sessions)
            for name in subfolders(f"{self._home.sessions}/{project}")
        ]

    def copy(self, folder: Folder) -> None:
        """Nothing may write to the folder meanwhile. Damaged logs are copied as they are."""
        if not os.path.isdir(folder.path):
            return
        names = [name for name in os.listdir(folder.path) if name != paths.LOCK_NAME]
        copied = folder._replace(home=self._staged)
        os.makedirs(copied.path)
        for name in names:
            self._copy_file(f"{folder.path}/{name}", f"{copied.path}/{name}")
        disk.sync_folder(copied.path)
        self._sessions += paths.newest_generation(names) is not None

    def finish(self) -> BackedUp:
        with self._store.searching() as source:
            deleted = source.execute(
                "SELECT session_id FROM journal"
                " WHERE cursor > ? AND json_extract(row, '$.kind') = 'session-deleted'",
                (self._journal_end,),
            ).fetchall()
        with contextlib.closing(sql.connect(self._database, durable=True)) as copy:
            ratings = _tidy(copy, [session_id for (session_id,) in deleted])
        self._bytes += os.path.getsize(self._database)
        for project in subfolders(self._staged.sessions):
            disk.sync_folder(f"{self._staged.sessions}/{project}")
        disk.sync_folder(self._staged.sessions)
        for name in sorted(os.listdir(self._staged.path), reverse=True):
            disk.rename(f"{self._staged.path}/{name}", f"{self._target}/{name}")
        disk.sync_folder(self._target)
        with contextlib.suppress(PermissionError):
            disk.sync_folder(os.path.dirname(self._target))
        return BackedUp(self._sessions, ratings, self._bytes)

    def clean_up(self) -> None:
        shutil.rmtree(self._staged.path, ignore_errors=True)

    def _copy_file(self, source: str, target: str) -> None:
        if not os.path.exists(source) or not stat.S_ISREG((status := os.stat(source)).st_mode):
            return
        with (
            disk.opened(source) as original,
            disk.opened(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as copy,
        ):
            self._bytes += disk.copy_range(original, 0, status.st_size, copy, 0)
            disk.sync(copy)


def _tidy(database: sqlite3.Connection, session_ids: list[str]) -> int:
    """Returns how many ratings are left."""
    with sql.transaction(database):
        for session_id in session_ids:
            erase_feedback(database, session_id)
        # Consent can be taken back in the home, where a copy would not hear of it.
        consent.withdraw(database)
    return int(database.execute("SELECT count(*) FROM entries WHERE kind = 'rating'").fetchone()[0])
