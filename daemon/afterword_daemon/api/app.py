"""The parts of a running daemon, wired together. Every handler is given the one `App`."""

import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import trio

from afterword_daemon.api.routes import Caller
from afterword_daemon.config import Config
from afterword_daemon.feedback.attachments import Attachments, open_catalog
from afterword_daemon.feedback.deletion import Deletions
from afterword_daemon.feedback.handover import hand_over
from afterword_daemon.feedback.history import Histories
from afterword_daemon.feedback.keeping import Keeper
from afterword_daemon.feedback.remarks import Remarks
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.index.sweep import Sweeper
from afterword_daemon.sessions.outlines import Outlines
from afterword_daemon.sessions.scanner import Scanner
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sharing import settings
from afterword_daemon.sharing.consent import Consent
from afterword_daemon.store import creation
from afterword_daemon.store.wal import WriteAheadLog
from afterword_schemas import methods
from afterword_schemas.daemon import LongJobParams, Progress
from afterword_schemas.errors import InvalidParams
from afterword_schemas.upkeep import MergeParams, PruneParams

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
        # One of each at a time. They wait here, where they take no thread from other reads.
        self.merging, self.attaching, self.searching = trio.Lock(), trio.Lock(), trio.Lock()
        self._queries = trio.CapacityLimiter(1)
        self.store = FeedbackStore(home)
        self.catalog = open_catalog(home, self.store)
        for root in (self.catalog.own, self.catalog.kept):
            creation.prepare_root(root.path)
        wal = WriteAheadLog(home)
        self.deletions = Deletions(self.store, self.catalog, wal)
        self.attachments = Attachments(self.store, self.catalog)
        self.keeper = Keeper(self.store, self.catalog)
        self.consent = Consent(self.store, settings.mode_of(config.sharing))
        self.histories = Histories()
        self.remarks = Remarks(self.store, self.consent.mode, self.consent.on_remark)
        self.shared = Shared(
            self.catalog,
            Sweeper(self.catalog),
            wal,
            threading.Semaphore(lock_slots),
            before_lookup=self.deletions.finish,
            after_lookup=self._after_lookup,
            before_appends=self.consent.before_appends,
        )
        self.workers = Workers(self.shared, config.flush_interval_ms / 1000)
        self.scanner = Scanner(
            self.shared,
            self.workers,
            self.attachments.out_of_step,
            partial(hand_over, self.shared, self.store),
        )
        self.outlines = Outlines()
        self.uploader: Uploader | None = None
        if config.sharing is not None and settings.uploads(config.sharing.mode):
            from afterword_daemon.sharing import uploader

            self.uploader = uploader.Uploader(
                config.sharing, self.consent, self.shared, self.workers, self.store.user_id
            )

    async def run_background(self) -> None:
        """Work that no request waits for at a stop, and that a later start takes up again."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.scanner.run)
            nursery.start_soon(self.deletions.keep_scrubbing)
            if self.uploader is not None:
                nursery.start_soon(self.uploader.run)

    async def catch_up(self, session_id: str | None) -> bool:
        """Take in what has been written to one session, or to any. True if that is not done yet."""
        if session_id is None:
            return await self.scanner.refresh()
        await self.workers.run(session_id, Session.find)
        return False

    async def query(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Run a read of the feedback database, in a thread."""

        def read() -> T:
            with self.store.searching() as database:
                return work(database, *args, **kw)

        return await trio.to_thread.run_sync(read, limiter=self._queries)

    def close(self) -> None:
        self.shared.close()
        self.store.close()

    def _after_lookup(self, session_id: str, log: Log | None) -> None:
        self.attachments.intake.catch_up(session_id, log)
        if log is not None:
            self.keeper.follow(log)


def progress_reporter(
    caller: Caller, params: LongJobParams | MergeParams | PruneParams
) -> Callable[[int, int], None]:
    """Sends `daemon.progress` if the request asked for it, at most 20 times a second."""
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if params.progress_token is not None and (done == total or trio.current_time() >= due):
            due = trio.current_time() + 0.05
            caller.notify(methods.DAEMON_PROGRESS, Progress(params.progress_token, done, total))

    return report


def check_folder_filter(cwd: str | None) -> None:
    """A drive letter passes, since an attached home may have been written on Windows."""
    if cwd is not None and not cwd.startswith(("/", "\\")) and cwd[1:2] != ":":
        raise InvalidParams("`cwd` must be absolute: the daemon does not share your folder.")
