"""The parts of a running daemon, wired together. Every handler is given the one `App`."""

import re
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import trio

from afterword_common.masking import Masker
from afterword_daemon.api.routes import Caller
from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.config import Config, mode_of, uploads
from afterword_daemon.feedback.consent import Consent
from afterword_daemon.feedback.known_checkouts import CheckoutSaver
from afterword_daemon.feedback.remarks import Remarks
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.sweep import Sweeper
from afterword_daemon.lessons.enforcer import Enforcer
from afterword_daemon.lessons.hook_delivery import HookDelivery
from afterword_daemon.lessons.results import Results
from afterword_daemon.log import creation
from afterword_daemon.log.wal import WriteAheadLog
from afterword_daemon.sessions.recording import OutlineCache
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sharing import settings
from afterword_daemon.sync.attachments import open_catalog
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_daemon.sync.watcher import Watcher
from afterword_schemas import methods
from afterword_schemas.daemon import LongJobParams, Progress
from afterword_schemas.errors import InvalidParams
from afterword_schemas.lessons import LessonChanged
from afterword_schemas.maintenance import MergeParams, PruneParams

if TYPE_CHECKING:
    from afterword_daemon.sharing.uploader import Uploader

P = ParamSpec("P")
T = TypeVar("T")


class App:
    """Opens the home's stores, and raises `CannotStart` if it cannot. `close` closes them.

    `workers.run_all` and `run_background` must be running before any request is admitted.
    """

    def __init__(self, home: str, config: Config, lock_slots: int) -> None:
        settings.check(config.sharing)
        self.home = home
        self.config = config
        self.stop = trio.Event()
        self.connections = 0
        # These operations run one at a time. Waiting on a lock takes no thread from other reads.
        self.merging, self.attaching, self.searching = trio.Lock(), trio.Lock(), trio.Lock()
        self._queries = trio.CapacityLimiter(1)
        self.store = FeedbackStore(home)
        self.catalog = open_catalog(home, self.store)
        self.checkouts = CheckoutSaver(self.store, self.catalog)
        for root in (self.catalog.own, self.catalog.kept):
            creation.prepare_root(root.path)
        wal = WriteAheadLog(home)
        self.consent = Consent(self.store, mode_of(config.sharing))
        self.remarks = Remarks(self.store, self.consent)
        lock_files = threading.Semaphore(lock_slots)
        self.shared = Shared(self.catalog, Sweeper(self.catalog), wal, lock_files)
        self.workers = Workers(self.shared, config.flush_interval_ms / 1000)
        self.sync = Synchronizer(self.store, self.shared, self.workers)
        self.watcher = Watcher(self.shared, self.workers, self.sync)
        self.lesson_changes: Broadcast[LessonChanged] = Broadcast()
        """For `lesson.subscribe`, which fills in each `subscription_id`."""
        self.hook_delivery = HookDelivery(
            self.store, self.catalog, self.workers, self.sync, config.digest, self.lesson_changes
        )
        self.enforcer = Enforcer(self.store, self.lesson_changes)
        self.results = Results(self.catalog, self.store)
        self.outlines = OutlineCache()
        self.uploader: Uploader | None = None
        if config.sharing is not None and uploads(config.sharing.mode):
            from afterword_daemon.sharing import uploader

            self.uploader = uploader.Uploader(
                config.sharing, self.consent, self.shared, self.workers, self.store.user_id
            )

    async def run_background(self) -> None:
        """Run the background tasks.

        A stop does not wait for them, and the next start resumes them.
        """
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.watcher.run)
            nursery.start_soon(self.enforcer.run)
            nursery.start_soon(self.checkouts.run)
            nursery.start_soon(self.sync.deletions.keep_scrubbing)
            if self.uploader is not None:
                nursery.start_soon(self.uploader.run)

    async def refresh(self, session_id: str | None) -> bool:
        """Sync one session, or with None all that have changed.

        Return True if more remains to sync.
        """
        if session_id is None:
            return await self.watcher.refresh()
        await self.sync.synced(session_id)
        return False

    async def query(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Run a read of the feedback database, in a thread."""

        def read() -> T:
            with self.store.snapshot() as database:
                return work(database, *args, **kw)

        return await trio.to_thread.run_sync(read, limiter=self._queries)

    def masker(self) -> Masker:
        """Return a masker for text that goes to a model. `redact` applies even without sharing."""
        try:
            return Masker(self.config.sharing.redact if self.config.sharing else ())
        except re.error as error:
            message = f"An entry of `redact` in config.toml is not a regular expression: {error}."
            raise InvalidParams(message) from None

    @contextmanager
    def changing_lessons(self) -> Iterator[None]:
        """Announce a change when the block ends, even if it fails after its commit."""
        try:
            yield
        finally:
            self.enforcer.invalidate()
            self.lesson_changes.send(LessonChanged("", "lessons"))

    def close(self) -> None:
        self.shared.close()
        self.checkouts.save()
        self.store.close()


def progress_reporter(
    caller: Caller, params: LongJobParams | MergeParams | PruneParams
) -> Callable[[int, int], None]:
    """Return a callback that sends `daemon.progress`, if requested, at most 20 times a second."""
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if params.progress_token is not None and (done == total or trio.current_time() >= due):
            due = trio.current_time() + 0.05
            caller.notify(methods.DAEMON_PROGRESS, Progress(params.progress_token, done, total))

    return report


def check_folder_filter(cwd: str | None) -> None:
    """Refuse a relative `cwd`. A drive letter passes, since a home may come from Windows."""
    if cwd is not None and not cwd.startswith(("/", "\\")) and cwd[1:2] != ":":
        raise InvalidParams("`cwd` must be absolute: the daemon does not share your folder.")
