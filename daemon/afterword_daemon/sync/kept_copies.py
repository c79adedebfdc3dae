"""Keeps a copy of each conversation that has feedback and whose agent may delete it.

The copy is a log of ours under `kept/`, which answers to the session's id once the original is
gone. It is made before the feedback is acknowledged, and then follows the original at the cost of
the new events alone. When the agent abandons a rated answer, as a rewind does, the old copy becomes
a session of its own, which the rating's `branch` names until the agent takes the answer up again.
"""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import pace
from afterword_daemon.feedback.identity import has_had_feedback
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import Root
from afterword_daemon.log import creation, frames, paths
from afterword_daemon.log.folders import subfolders, sync_names
from afterword_daemon.log.frames import Damage
from afterword_daemon.log.header import read_header
from afterword_daemon.log.rows import parse_blocks
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_daemon.sources.dsh.logs import kept_folder
from afterword_daemon.sources.dsh.reading import log_file
from afterword_schemas.errors import AfterwordError
from afterword_schemas.sessions import Header

logger = logging.getLogger(__name__)

# An answer that grows is among the last few frames, so older ends need not be remembered.
_ENDS = 8


class KeptCopyWriter:
    """Each method runs in the session's worker, and blocks."""

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog

    def keep(self, session: Session) -> None:
        """The session has just got feedback, which a failure here must not undo."""

        def start(session: Session) -> None:
            if (log := session.update_index()) and _may_expire(log):
                if not os.path.exists(os.path.join(self._folder(log), paths.LOG_NAME)):
                    os.makedirs(self._folder(log), exist_ok=True)
                    log.state.kept_seq, log.state.kept_ends = 0, []
                self.follow(log)

        with contextlib.suppress(AfterwordError):
            session.perform(start)

    def follow(self, log: Log) -> None:
        """Bring the copy up to date, if there is one. A failure is left for the next time."""
        # Without ends it was read afresh, and a rewind may have left it no event at all.
        is_behind = log.state.kept_seq < log.next_seq or not log.state.kept_ends
        if not (_may_expire(log) and is_behind and os.path.isdir(self._folder(log))):
            return
        try:
            self._update(log, os.path.join(self._folder(log), paths.LOG_NAME))
        except (OSError, sqlite3.Error) as error:
            logger.error("A rated conversation could not be copied, and will be later: %s", error)

    def _folder(self, log: Log) -> str:
        return kept_folder(self._catalog.kept.path, log.agent, log.header.id)

    def _update(self, log: Log, path: str) -> None:
        state = log.state
        ends = [end for end in state.kept_ends if end[0] <= state.kept_seq]
        if ends and os.path.exists(path) and os.path.getsize(path) == state.kept_ends[-1][1]:
            _extend(log, path, ends)
        else:
            self._save_abandoned(log, path)
            staged = creation.stage(self._catalog.kept.path, log.header)
            try:
                _extend(log, staged, ends := [(0, os.path.getsize(staged))])
                disk.rename(staged, path)
            finally:
                creation.discard(staged)
            sync_names(path)
        state.kept_seq, state.kept_ends = log.next_seq, ends[-_ENDS:]
        self._catalog.save(log.record)
        self._drop_returned(log)

    def _save_abandoned(self, log: Log, path: str) -> None:
        """Before the old copy is replaced: keep it, if it alone has some rated answer."""
        gone = [each for each, branch in self._rated(log) if not branch and not log.target(each)]
        if gone and os.path.exists(path):
            self._set_branch(log, gone, self._branch_off(log, path))

    def _drop_returned(self, log: Log) -> None:
        """Erase the branches that only held rated answers which are back, as after a redo."""
        back = {each: branch for each, branch in self._rated(log) if branch and log.target(each)}
        if not back:
            return
        self._set_branch(log, back, None)
        for folder in subfolders(self._folder(log)):
            branch_id = f"{log.header.id}-{os.path.basename(folder)}"
            if branch_id in back.values() and not self._has_feedback(branch_id):
                disk.remove_tree(folder)

    def _rated(self, log: Log) -> list[tuple[str, str | None]]:
        """The id and the branch of each rated answer."""
        with self._store.lookup() as database:
            query = "SELECT subject, branch FROM entries WHERE session = ? AND kind = 'rating'"
            return database.execute(query, (SessionFeedback(database, log).key,)).fetchall()

    def _set_branch(self, log: Log, message_ids: Iterable[str], branch_id: str | None) -> None:
        with self._store.transaction() as database:
            key = SessionFeedback(database, log).key
            database.executemany(
                "UPDATE entries SET branch = ?"
                " WHERE session = ? AND kind = 'rating' AND subject = ?",
                [(branch_id, key, message_id) for message_id in message_ids],
            )

    def _has_feedback(self, branch_id: str) -> bool:
        with self._store.lookup() as database:
            query = "SELECT 1 FROM entries WHERE branch = ?"
            is_named = bool(database.execute(query, (branch_id,)).fetchall())
            return is_named or has_had_feedback(database, branch_id)

    def _branch_off(self, log: Log, path: str) -> str:
        name = f"branch-{now_ms()}"
        header = msgspec.structs.replace(
            log.header, id=f"{log.header.id}-{name}", parent_session=log.header.id
        )
        with disk.opened(path) as fd:
            staged = creation.stage(self._catalog.kept.path, header, _intact_lines(fd, path))
        try:
            os.mkdir(folder := os.path.join(os.path.dirname(path), name))
            disk.rename(staged, branch := os.path.join(folder, paths.LOG_NAME))
        finally:
            creation.discard(staged)
        sync_names(branch)
        return header.id


def install_copy(root: Root, folder: str, header: Header, lines: Iterable[bytes]) -> None:
    """Durably make these events the kept log in `folder`, in place of any that is there."""
    staged = creation.stage(root.path, header, lines)
    try:
        os.makedirs(folder, exist_ok=True)
        disk.rename(staged, path := os.path.join(folder, paths.LOG_NAME))
    finally:
        creation.discard(staged)
    sync_names(path)


def _may_expire(log: Log) -> bool:
    root = log.record.root
    return root.is_attached and not root.source.keeps_history


def _extend(log: Log, path: str, ends: list[tuple[int, int]]) -> None:
    """Write the log's events after the last of `ends`, and add the new frames' ends to those."""
    seq, offset = ends[-1]
    # The last answer starts a frame, so that little is written again should it grow.
    last_answer = max(seq, log.last_answer_seq() or 0)
    with disk.opened(path, os.O_WRONLY) as fd:
        for stop in (last_answer, log.next_seq):
            with contextlib.closing(log.between(seq, stop)) as events:
                for text in creation.frame_texts(events):
                    disk.write(fd, frame := frames.compress(text), offset)
                    seq, offset = seq + text.count(b"\n"), offset + len(frame)
                    ends.append((seq, offset))
                    pace()
        disk.truncate(fd, offset)
        disk.sync(fd)


def _intact_lines(fd: int, path: str) -> Iterator[bytes]:
    file = log_file(fd, path, os.fstat(fd).st_size)
    with contextlib.suppress(Damage):
        for row in parse_blocks(file.blocks(read_header(file, path).first_event), 0):
            yield row.line
