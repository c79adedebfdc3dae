"""Compares the homes' folders with the catalog, by `stat`, to find logs that need a look."""

import os
import threading
from collections.abc import Iterable

from afterword_daemon.index.catalog import Catalog, Record
from afterword_daemon.index.folders import Folder, Home, subfolders
from afterword_daemon.index.locate import inspect
from afterword_daemon.logformat import paths
from afterword_daemon.platform.watching import FolderWatch

Stale = dict[str, int]
"""Session ids, each with the number of bytes that are left to index."""

_BATCH = 200


class Sweeper:
    """Blocks. A full sweep and a look at the changes may run at the same time."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._watch: FolderWatch | None = None
        self._watch_lock = threading.Lock()

    @property
    def is_watching(self) -> bool:
        """Whether `changed` finds what changed since the last `everything`."""
        return self._watch is not None and self._watch.complete

    def everything(self) -> Stale:
        self._watch = self._watch or FolderWatch()
        self._catalog.forget_strangers()
        stale: Stale = {}
        for home in self._catalog.homes.values():
            known = {record.folder: record for record in self._catalog.in_home(home)}
            self._add_watch(home.sessions)
            folders = set(known)
            for project in subfolders(home.sessions):
                folders.update(self._in_project(home, project))
            stale |= self._compare((folder, known.get(folder)) for folder in folders)
        return stale

    def changed(self) -> Stale | None:
        """None if only a full sweep can tell."""
        with self._watch_lock:
            changes = self._watch.changes() if self._watch else None
        if changes is None:
            return None
        folders: set[Folder] = set()
        for home in self._catalog.homes.values():
            for parent, name in changes:
                if not f"{parent}/".startswith(f"{home.sessions}/") or not name.isprintable():
                    continue
                parts = [*parent[len(home.sessions) :].split("/")[1:], name]
                if len(parts) > 1:
                    folders.add(Folder(home, parts[0], parts[1]))
                elif os.path.isdir(f"{home.sessions}/{name}"):
                    folders.update(self._in_project(home, name))
                elif not name.startswith("."):
                    return None
        return self._compare((folder, self._record_of(folder)) for folder in folders)

    def close(self) -> None:
        if self._watch is not None:
            self._watch.close()

    def _in_project(self, home: Home, project: str) -> list[Folder]:
        self._add_watch(f"{home.sessions}/{project}")
        return [Folder(home, project, name) for name in subfolders(f"{home.sessions}/{project}")]

    def _record_of(self, folder: Folder) -> Record | None:
        return next((r for r in self._catalog.named(folder.name) if r.folder == folder), None)

    def _add_watch(self, path: str) -> None:
        assert self._watch is not None
        with self._watch_lock:
            self._watch.add(path)

    def _compare(self, folders: Iterable[tuple[Folder, Record | None]]) -> Stale:
        """New logs are listed at once, by their headers. Indexing them is left to workers."""
        stale: Stale = {}
        new: list[Record] = []
        for folder, record in folders:
            self._add_watch(folder.path)
            stamp = folder.stamp()
            if stamp == (record and record.state.stamp) and not _has_work(record):
                continue
            session_id = paths.session_id_of(folder.name)
            if session_id is None:
                # No worker answers for this folder, and at most it is a problem to name.
                if stamp is not None:
                    self._catalog.replace(record, inspect(folder, stamp))
                elif record is not None:
                    self._catalog.remove(record)
                continue
            done = record.state.resume.offset if record else 0
            stale[session_id] = max(0, stamp.size - done) if stamp else 0
            if record is None and stamp is not None:
                new.append(inspect(folder, stamp))
            if len(new) == _BATCH:
                self._catalog.add_new(new)
                new = []
        if new:
            self._catalog.add_new(new)
        return stale


def _has_work(record: Record | None) -> bool:
    if record is None or not record.listed:
        return False
    state = record.state
    return not state.caught_up or state.is_new or state.has_notices
