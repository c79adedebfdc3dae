"""Compares the roots with the catalog, by stamps alone, to find conversations that need a look.

New ones are listed at once, by their headers. Indexing them is left to their workers. Every folder
that is listed is also watched, so that after one full sweep only what changed is looked at.
"""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from afterword_daemon.common.pacing import pace
from afterword_daemon.index.catalog import Catalog, Record
from afterword_daemon.index.locate import inspect
from afterword_daemon.index.roots import Root
from afterword_daemon.platform.watching import FolderWatch
from afterword_daemon.sources.protocol import Stamp
from afterword_schemas.text import is_well_formed

Stale = dict[str, int]
"""Session ids, each with the time of its last change."""

_BATCH = 200
# Network and virtual file systems send no change notices, so sweeps go on even when watching,
# for about this share of the time.
_SWEEP_SHARE = 1 / 300
# A search for one session that takes this long is worth a sweep, which spares the next ones.
_SLOW_SEARCH_SECONDS = 0.02


class _Swept(NamedTuple):
    epoch: int
    roots: dict[int, Root]
    at: float
    seconds: float


class Sweeper:
    """Thread-safe, and blocks. A full sweep and a look at the changes may run at the same time."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.watch = FolderWatch()
        self._swept: _Swept | None = None
        self._folders: dict[Root, dict[str, set[str]]] = defaultdict(dict)
        """The watched folders of each root, each with the folders below it."""
        self._looking = threading.Lock()
        self._uncollected: Stale = {}
        self.on_news: Callable[[], None] = lambda: None
        """Called when `discover` took changes that `changed` has yet to give."""
        self.on_slow_search: Callable[[], None] = lambda: None

    @property
    def has_swept(self) -> bool:
        """Whether the catalog has been compared with all of the present roots."""
        swept, catalog = self._swept, self._catalog
        return bool(swept and swept.epoch == catalog.index.epoch and swept.roots is catalog.roots)

    @property
    def seconds_to_next_sweep(self) -> float:
        if self._swept is None or not self.has_swept:
            return -math.inf
        seconds = self._swept.seconds
        pause = max(0.5, seconds / _SWEEP_SHARE) if self.watch.complete else min(0.5, 10 * seconds)
        return self._swept.at + pause - time.monotonic()

    def everything(self) -> Stale:
        epoch, roots, started = self._catalog.index.epoch, self._catalog.roots, time.monotonic()
        comparison = _Comparison(self._catalog)
        for root in roots.values():
            known: dict[str, list[Record]] = defaultdict(list)
            for record in self._catalog.in_root(root):
                known[record.folder].append(record)
            folders = [root.path]
            for folder in folders:
                folders += self._visit(root, folder, known.pop(folder, []), comparison)
                pace()
            for folder, records in known.items():
                comparison.compare(root, folder, {}, records)
        stale = comparison.finish()
        self._swept = _Swept(epoch, roots, started, time.monotonic() - started)
        return stale

    def changed(self) -> Stale:
        """What the watch has told of since the last call. If it missed any, `has_swept` ends."""
        with self._looking:
            self._take_changes()
            stale, self._uncollected = self._uncollected, {}
        return stale

    def discover(self, root: Root, session_id: str) -> None:
        """Make sure that the catalog has a row for any copy of this session in the root."""
        if self.watch.complete and self.watch.instant and self.seconds_to_next_sweep > 0:
            with self._looking:
                self._take_changes()
            if self._uncollected or not self.has_swept:
                self.on_news()
            if self.has_swept:
                return
        started = time.monotonic()
        for folder, address in root.source.find(root.path, session_id):
            self._register(root, folder, address)
        if time.monotonic() - started > _SLOW_SEARCH_SECONDS:
            self.on_slow_search()

    def _register(self, root: Root, folder: str, address: str) -> None:
        """Give one conversation its row, if it has none."""
        if any(record.address == address for record in self._catalog.in_folder(root, folder)):
            return
        if is_well_formed(address) and (stamp := root.source.stamp(address)):
            self._catalog.add([inspect(root, folder, address, stamp)])

    def expect(self, root: Root, folder: str, address: str) -> None:
        """We made this conversation, so its folder's notice is no reason to list its siblings."""
        self._register(root, folder, address)
        below = self._folders[root]
        while folder != root.path and os.path.dirname(folder) not in below:
            folder = os.path.dirname(folder)
        below.get(os.path.dirname(folder), set()).add(folder)

    def close(self) -> None:
        self.watch.close()

    def _take_changes(self) -> None:
        changes = self.watch.changes()
        if changes is None:
            self._swept = None
        if not changes:
            return
        comparison = _Comparison(self._catalog)
        try:
            for root in self._catalog.roots.values():
                self._follow(root, changes, comparison)
            self._uncollected |= comparison.finish()
        except BaseException:
            self._swept = None  # The changes are gone from the watch.
            raise

    def _follow(self, root: Root, changes: set[tuple[str, str]], comparison: "_Comparison") -> None:
        below, listed, walked = self._folders[root], set(), set()
        for folder, name in changes:
            path = os.path.join(folder, name)
            if path == root.path or (path in below.get(folder, ()) and os.path.isdir(path)):
                walked.add(path)
            elif folder in below and not name.startswith("."):
                listed.add(folder)
        waiting = [(folder, folder in walked) for folder in listed | walked]
        for folder, whole in waiting:
            before = below.get(folder, set())
            now = set(self._visit(root, folder, self._catalog.in_folder(root, folder), comparison))
            waiting += ((each, True) for each in (now | before if whole else now ^ before))

    def _visit(
        self, root: Root, folder: str, known: list[Record], comparison: "_Comparison"
    ) -> list[str]:
        """It is watched before it is listed, so that no change falls between the two."""
        self.watch.add(folder)
        listing = root.source.listing(root.path, folder)
        folders = list(filter(is_well_formed, listing.folders))
        self._folders[root][folder] = set(folders)
        comparison.compare(root, folder, listing.conversations, known)
        return folders


class _Comparison:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._stale: Stale = {}
        self._new: list[Record] = []

    def compare(
        self, root: Root, folder: str, stamps: Mapping[str, Stamp], known: Iterable[Record]
    ) -> None:
        unknown = dict(stamps)
        for record in known:
            stamp = unknown.pop(record.address, None)
            if stamp == record.state.stamp and not _has_work(record):
                continue
            if record.session_id is not None:
                self._stale[record.session_id] = stamp.modified_ns if stamp else 0
                continue
            # No worker answers for it, and at most it is a problem to name.
            self._catalog.remove(record)
            if stamp is not None:
                unknown[record.address] = stamp
        for address, stamp in unknown.items():
            if is_well_formed(address):
                self._add(inspect(root, folder, address, stamp))

    def finish(self) -> Stale:
        if self._new:
            self._catalog.add(self._new)
            self._new = []
        return self._stale

    def _add(self, record: Record) -> None:
        self._new.append(record)
        if record.session_id is not None:
            self._stale[record.session_id] = record.state.stamp.modified_ns
        if len(self._new) == _BATCH:
            self.finish()


def _has_work(record: Record) -> bool:
    state = record.state
    return record.listed and (not state.caught_up or state.is_new or state.has_feedback)
