"""Compares the roots with the catalog, by stamps alone, to find conversations to sync.

New conversations are listed at once, from their headers, and their workers index them. Every listed
folder is also watched, so that after one full sweep only changed folders are scanned.
"""

import logging
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.common.pacing import pace
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.locate import inspect
from afterword_daemon.index.record import Record, Root
from afterword_daemon.log.folders import Stamp
from afterword_daemon.platform.watching import FolderWatch
from afterword_schemas.errors import StorageFailed
from afterword_schemas.text import is_well_formed

logger = logging.getLogger(__name__)

Stale = dict[str, int]
"""Session ids, each with the time of its last change."""

_BATCH = 200
# Network and virtual file systems send no change notices, so sweeps go on even when watching,
# for about this share of the time.
_SWEEP_SHARE = 1 / 300
# A search for one session that takes this long is worth a sweep, which makes later searches
# unnecessary.
_SLOW_SEARCH_SECONDS = 0.02
# Of CPU time. Changes are followed in steps of this length, since lookups wait for a step.
_STEP_SECONDS = 0.01


class _Swept(NamedTuple):
    epoch: int
    roots: dict[int, Root]
    losses: int
    at: float
    seconds: float


class Sweeper:
    """Scans the roots. Thread-safe, and blocks. `everything` and `changed` may run concurrently."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.watch = FolderWatch()
        self._swept: _Swept | None = None
        self._folders: dict[Root, dict[str, set[str]]] = defaultdict(dict)
        """The watched folders of each root, each with the folders below it."""
        self._lock = threading.Lock()
        self._unvisited: dict[tuple[Root, str], bool] = {}
        """The folders that have changed, each with whether all below it may have too."""
        self._uncollected: Stale = {}
        self._losses = 0
        """How often changes were missed."""
        self.changes_found: Broadcast[None] = Broadcast()
        """Sent when `discover` has read changes that `changed` has yet to return."""
        self.sweep_needed: Broadcast[None] = Broadcast()
        """Sent when `discover` was slow, which a full sweep would prevent."""

    @property
    def has_swept(self) -> bool:
        """Return whether the catalog has been compared with all of the present roots."""
        swept, catalog = self._swept, self._catalog
        if swept is None or swept.roots is not catalog.roots:
            return False
        return (swept.epoch, swept.losses) == (catalog.index.epoch, self._losses)

    @property
    def seconds_to_next_sweep(self) -> float:
        if self._swept is None or not self.has_swept:
            return -math.inf
        seconds = self._swept.seconds
        pause = max(0.5, seconds / _SWEEP_SHARE) if self.watch.complete else min(0.5, 10 * seconds)
        return self._swept.at + pause - time.monotonic()

    def everything(self) -> Stale:
        """Scan every folder of every root, and return the stale sessions."""
        epoch, roots, started = self._catalog.index.epoch, self._catalog.roots, time.monotonic()
        comparison, losses = _Comparison(self._catalog, pace), self._losses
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
        self._swept = _Swept(epoch, roots, losses, started, time.monotonic() - started)
        return stale

    def changed(self) -> Stale:
        """Return the sessions changed since the last call. A missed change resets `has_swept`."""
        is_done = self._follow_changes()
        while not is_done:
            pace()
            # Not the newer ones, which busy writers would never let come to an end.
            is_done = self._follow_changes(take_new=False)
        with self._lock:
            stale, self._uncollected = self._uncollected, {}
        return stale

    def discover(self, root: Root, session_id: str) -> None:
        """Make sure that the catalog has a row for any copy of this session in the root."""
        is_watched = self.watch.complete and self.watch.instant
        if is_watched and self.seconds_to_next_sweep > 0:
            is_current = self._follow_changes() and self.has_swept
            if self._uncollected or not is_current:
                self.changes_found.send(None)
            if is_current:
                return
        started = time.monotonic()
        for folder, address in root.source.find(root.path, session_id):
            self._register(root, folder, address)
            pace()
        if is_watched and time.monotonic() - started > _SLOW_SEARCH_SECONDS:
            self.sweep_needed.send(None)

    def _register(self, root: Root, folder: str, address: str) -> None:
        """Give one conversation its row, if it has none."""
        if any(record.address == address for record in self._catalog.in_folder(root, folder)):
            return
        if is_well_formed(address) and (stamp := root.source.stamp(address)):
            self._catalog.add([inspect(root, folder, address, stamp)])

    def expect(self, root: Root, folder: str, address: str) -> None:
        """Register a conversation that we created, so that its notification causes no rescan."""
        self._register(root, folder, address)
        below = self._folders[root]
        while folder != root.path and os.path.dirname(folder) not in below:
            folder = os.path.dirname(folder)
        below.get(os.path.dirname(folder), set()).add(folder)

    def close(self) -> None:
        self.watch.close()

    def _follow_changes(self, *, take_new: bool = True) -> bool:
        """Process changes for one time slice. Return True if none is left."""
        with self._lock:
            changes = self.watch.changes() if take_new else set()
            if changes is None:
                self._losses += 1
            try:
                for root in self._catalog.roots.values():
                    self._note(root, changes or ())
                self._visit_some()
            except BaseException:
                self._losses += 1  # The changes are gone from the watch.
                self._unvisited.clear()
                raise
            return not self._unvisited

    def _note(self, root: Root, changes: Iterable[tuple[str, str]]) -> None:
        below = self._folders[root]
        for folder, name in changes:
            path = os.path.join(folder, name)
            if path == root.path or (path in below.get(folder, ()) and os.path.isdir(path)):
                self._unvisited[root, path] = True
            elif folder in below and not name.startswith("."):
                self._unvisited.setdefault((root, folder), False)

    def _visit_some(self) -> None:
        comparison, deadline = _Comparison(self._catalog), time.thread_time() + _STEP_SECONDS
        while self._unvisited and time.thread_time() < deadline:
            (root, folder), whole = self._unvisited.popitem()
            before = self._folders[root].get(folder, set())
            now = set(self._visit(root, folder, self._catalog.in_folder(root, folder), comparison))
            for each in now | before if whole else now ^ before:
                self._unvisited[root, each] = True
        self._uncollected |= comparison.finish()

    def _visit(
        self, root: Root, folder: str, known: list[Record], comparison: "_Comparison"
    ) -> list[str]:
        """List a folder and return its subfolders. Watch it first, so that no change is missed."""
        self.watch.add(folder)
        try:
            listing = root.source.listing(root.path, folder)
        except OSError as error:
            # What was known of it stays, and the other folders are still scanned.
            logger.warning("A folder could not be listed: %s", error.strerror)
            return list(self._folders[root].setdefault(folder, set()))
        folders = list(filter(is_well_formed, listing.folders))
        self._folders[root][folder] = set(folders)
        comparison.compare(root, folder, listing.conversations, known)
        return folders


class _Comparison:
    def __init__(self, catalog: Catalog, after_each: Callable[[], None] = lambda: None) -> None:
        self._catalog = catalog
        self._after_each = after_each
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
            # It has no session id and so no worker. At most it is a problem to report.
            self._catalog.remove(record)
            if stamp is not None:
                unknown[record.address] = stamp
        for address, stamp in unknown.items():
            if is_well_formed(address):
                self._add(inspect(root, folder, address, stamp))
                self._after_each()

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
    # What kept a file from being opened can pass without changing its stamp.
    if record.problem is not None and record.problem["data"]["code"] == StorageFailed.code:
        return True
    return record.listed and (not state.caught_up or state.is_new or bool(state.feedback_seqs))
