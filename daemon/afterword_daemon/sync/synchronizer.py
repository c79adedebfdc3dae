"""`sync_session`: the one job that brings what the home stores about a session up to date."""

import contextlib

from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sync.attachments import Attachments
from afterword_daemon.sync.deletion import Deletions
from afterword_daemon.sync.feedback_import import PreparedImport
from afterword_daemon.sync.kept_copies import KeptCopyWriter
from afterword_daemon.sync.takeover import take_over
from afterword_schemas.base import Problem
from afterword_schemas.errors import AfterwordError


class Synchronizer:
    """Methods that take a `Session` block, and run as jobs of that session's worker."""

    def __init__(self, store: FeedbackStore, shared: Shared, workers: Workers) -> None:
        self._store = store
        self._shared = shared
        self._workers = workers
        self.deletions = Deletions(store, shared)
        self.attachments = Attachments(store, shared.catalog)
        self.kept_copies = KeptCopyWriter(store, shared.catalog)
        self.copies_changed: Broadcast[None] = Broadcast()
        """Sent when there may be another copy to follow, or one to retry."""

    def sync_session(
        self,
        session: Session,
        *,
        all_copies: bool = False,
        batch: list[PreparedImport] | None = None,
    ) -> Log | None:
        """Update the session's index, imported feedback and kept copy, and return its log.

        `all_copies` also checks whether another file with this id should now be read instead.
        `batch` collects first imports, which the caller must pass to `FeedbackImporter.commit`.
        """
        self.deletions.finish(session.id)
        log = session.update_index(all_copies=all_copies)
        if all_copies and log is not None and take_over(self._shared, self._store, session, log):
            log = session.update_index(all_copies=True)
        is_new = log is not None and log.state.is_new
        if log is not None and is_new:
            self.kept_copies.adopt_feedback(log)
        self.attachments.import_feedback(session.id, log, batch)
        if log is None:
            self.kept_copies.failures.pop(session.id, None)
        else:
            self._update_copy(log, recheck=is_new)
            log.parsed = {}
        return log

    def after_write(self, session: Session) -> None:
        """Run `sync_session` after a write that has succeeded, and so ignore any failure."""
        with contextlib.suppress(AfterwordError):
            session.perform(self.sync_session)

    def after_feedback(self, session: Session) -> str | None:
        """Write or remove the kept copy after a change of feedback. A failure is not raised.

        Return a warning for the user if the copy could not be written.
        """

        def update(session: Session) -> None:
            if log := session.lookup() or session.update_index():
                self._update_copy(log, recheck=True)

        with contextlib.suppress(AfterwordError):
            session.perform(update)
        failure = self.kept_copies.failures.get(session.id)
        return failure.message if failure else None

    def problems(self) -> list[Problem]:
        """Return what could not be read or copied."""
        return [*self.kept_copies.failures.values(), *self.attachments.problems()]

    def _update_copy(self, log: Log, *, recheck: bool) -> None:
        copies = self.kept_copies
        before = log.header.id in copies.followed, log.header.id in copies.failures
        copies.update(log, recheck=recheck)
        if before != (log.header.id in copies.followed, log.header.id in copies.failures):
            self.copies_changed.send(None)

    def open(self, session: Session) -> Log:
        """Run `sync_session`, and raise `SessionNotFound` if there is no log."""
        return session.require(self.sync_session(session))

    def read(self, session: Session) -> Log:
        """Flush, then `open`. If the flush fails, the log ends at its last durable event."""
        session.flush_quietly()
        return self.open(session)

    async def synced(self, session_id: str) -> Log | None:
        """Queue `sync_session` in the session's worker, and wait for it."""
        return await self._workers.run(session_id, self.sync_session)
