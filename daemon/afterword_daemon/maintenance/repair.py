"""Repairs a home under its lock. No byte of a log or of `feedback.db` is ever destroyed."""

import contextlib
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence

import trio

from afterword_daemon import home as homes
from afterword_daemon.feedback.store import FeedbackStore, remembered_homes
from afterword_daemon.logformat import paths
from afterword_daemon.maintenance.findings import Finding
from afterword_daemon.maintenance.log_check import LOG_CORRUPT, TORN_TAIL
from afterword_daemon.sessions import creation, index
from afterword_daemon.sessions.catalog import Catalog
from afterword_daemon.sessions.folders import OWN, Home
from afterword_daemon.sessions.session import Session, Shared
from afterword_daemon.sessions.sweep import Sweeper
from afterword_schemas.errors import AfterwordError, SessionExists

Progress = Callable[[int, int], None]


def repair_home(home: str, findings: Sequence[Finding], progress: Progress) -> list[str]:
    """What was done, in words. Raises `CannotStart` if the home cannot be had."""

    async def with_a_trio_token() -> list[str]:
        return list(_repair(home, findings, progress))

    with homes.own(home):
        return trio.run(with_a_trio_token)


def _repair(home: str, findings: Sequence[Finding], progress: Progress) -> Iterator[str]:
    codes = {finding.code for finding in findings}
    homes.remove_socket(home)
    if "home-readable" in codes:
        os.chmod(home, 0o700)
        yield f"Only you can enter {home} now."
    # Logs can be repaired without the ratings, but an index belongs to one feedback.db.
    has_store = not codes & {"feedback-damaged", "feedback-newer"}
    path, owner, known = index.IN_MEMORY, "", [Home(OWN, home)]
    if has_store:
        with contextlib.closing(FeedbackStore(home)) as store:
            path = os.path.join(home, index.FILE_NAME)
            owner, known = store.user_id, remembered_homes(store, home)
        index.remove_files(path)
    with contextlib.closing(index.Index(path, owner)) as rebuilt:
        shared = Shared(Catalog(rebuilt, known), threading.Semaphore(0))
        creation.prepare_home(shared.catalog.own)
        for finding in findings:
            fix = {TORN_TAIL: _cut_tail, LOG_CORRUPT: _save_prefix}.get(finding.code)
            if fix is not None and finding.session_id is not None:
                # What cannot be repaired is still there for the check that follows to name.
                with contextlib.suppress(AfterwordError):
                    yield from fix(finding.session_id, shared)
        if has_store:
            yield _index_everything(shared, progress)


def _cut_tail(session_id: str, shared: Shared) -> Iterator[str]:
    """Any append begins by saving and cutting a tail, even one of no events."""
    Session(session_id, shared).perform(lambda session: session.append([], flush=True))
    yield f"The torn tail of session {session_id} is cut off, and saved beside its log."


def _save_prefix(session_id: str, shared: Shared) -> Iterator[str]:
    """As a fork, under an id that a second repair arrives at too."""
    log = Session(session_id, shared).perform(Session.open)
    if not log.writable or not log.next_seq:
        return
    new_id = f"{session_id}-recovered"
    if len(paths.session_folder(new_id)) > paths.MAX_NAME_BYTES:
        new_id = str(uuid.uuid5(uuid.NAMESPACE_URL, new_id))
    header = creation.fork_header(log.header, new_id, log.next_seq)

    def create(session: Session) -> None:
        rows = creation.seed_rows(log, log.next_seq, between_turns=False)
        staged = creation.stage(shared.catalog.own, header, rows)
        try:
            session.create(header, staged)
        finally:
            creation.discard(staged)

    with contextlib.suppress(SessionExists):
        Session(new_id, shared).perform(create)
    yield f"The first {log.next_seq} events of session {session_id} are saved as session {new_id}."


def _index_everything(shared: Shared, progress: Progress) -> str:
    with contextlib.closing(Sweeper(shared.catalog)) as sweeper:
        stale = index.retrying(sweeper.everything)
    for done, session_id in enumerate(stale, 1):
        Session(session_id, shared).index_quietly()
        progress(done, len(stale))
    return "The index is rebuilt."
