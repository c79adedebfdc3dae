"""Keeps a copy of each conversation that has feedback and that its agent may delete.

The invariant: every stored rating can be read, with the conversation that led to it, whatever
happens to the original. The copy is a log under `kept/`, which takes over the session's id once the
original is gone. It is written before the feedback is acknowledged, and then extended.

If the agent rewinds or trims its transcript, the old copy is not overwritten while it alone holds
the messages that led to a rated answer. It is set aside as a *branch*: a session of its own, which
the rating's `branch` names. A copy that cannot be written is listed in `failures` and retried.
"""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import pace
from afterword_daemon.feedback.identity import OWN_AGENT, find_row, has_had_feedback
from afterword_daemon.feedback.session_feedback import Excerpt, SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log, Target
from afterword_daemon.index.record import KEPT, Root
from afterword_daemon.log import creation, frames, paths
from afterword_daemon.log.folders import subfolders, sync_names
from afterword_daemon.log.frames import Damage
from afterword_daemon.log.header import read_header
from afterword_daemon.log.rows import encoded_events, parse_blocks
from afterword_daemon.platform import disk
from afterword_daemon.sources.dsh.logs import kept_folder, kept_folders
from afterword_daemon.sources.dsh.reading import log_file
from afterword_schemas import codec
from afterword_schemas.base import Json, Problem
from afterword_schemas.errors import StorageFailed
from afterword_schemas.messages import SURFACE_TYPES, message_of, speaker_of
from afterword_schemas.sessions import Header

logger = logging.getLogger(__name__)

NOT_COPIED = "not-copied"
AGENTS_THAT_KEEP_HISTORY = (OWN_AGENT, "dsh")
# An answer that grows is among the last few frames, so older ends need not be remembered.
_ENDS = 8
# Readers refuse a longer line, so an event past this size is cut in the copy.
_MAX_EVENT_BYTES = frames.MAX_LINE_BYTES // 2


class KeptCopyWriter:
    """Writes the kept copies. Each method blocks, and runs in the worker of its log's session."""

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        with store.lookup() as database:
            rows = database.execute(
                "SELECT session_id FROM sessions s WHERE agent NOT IN (?, ?)"
                " AND EXISTS (SELECT 1 FROM entries WHERE session = s.id)",
                AGENTS_THAT_KEEP_HISTORY,
            )
            self.followed: set[str] = {session_id for (session_id,) in rows}
            """The sessions whose copies must be kept up to date."""
        self.failures: dict[str, Problem] = {}
        """The sessions whose copies could not be written, with a message for the user."""
        self._still_needed: set[tuple[Any, ...]] = set()
        """Each branch, with a rated answer and a version of the log that cannot replace it."""

    def adopt_feedback(self, log: Log) -> None:
        """Move a session's feedback to its transcript after that transcript's start time changed.

        A transcript's `createdAt` is the time of its first record, which its agent may drop. If a
        rated message id now names another answer, this is a different conversation. The earlier one
        then moves to a branch, with all its feedback.
        """
        if log.header.id not in self.followed or log.agent in AGENTS_THAT_KEEP_HISTORY:
            return
        with self._store.lookup() as database:
            earlier = database.execute(
                "SELECT id FROM sessions s WHERE session_id = ? AND agent = ?"
                " AND EXISTS (SELECT 1 FROM entries WHERE session = s.id) ORDER BY id DESC",
                (log.header.id, log.agent),
            ).fetchone()
            if earlier is None or find_row(database, log) is not None:
                return
            query = "SELECT subject, answer FROM entries WHERE session = ? AND kind = 'rating'"
            rated = dict(database.execute(query, earlier).fetchall())
        found = {key: Excerpt.of(target).answer for key, target in log.targets(rated).items()}
        new_id = log.header.id
        if found and not any(answer.startswith(rated[key]) for key, answer in found.items()):
            if not os.path.exists(self._path(log)):
                return
            new_id = self._write_branch(log)
        with self._store.transaction() as database:
            query = "UPDATE sessions SET session_id = ?, created_at = ? WHERE id = ?"
            database.execute(query, (new_id, log.header.created_at, *earlier))
            query = "UPDATE journal SET session_id = ?1, row = json_set(row, '$.sessionId', ?1)"
            if new_id != log.header.id:
                database.execute(f"{query} WHERE session_id = ?2", (new_id, log.header.id))

    def update(self, log: Log, *, recheck: bool) -> None:
        """Bring the copy up to date. A failure is recorded in `failures`, and not raised.

        Set `recheck` if the session's feedback has changed, or its log was indexed from the start.
        """
        session_id, state = log.header.id, log.state
        if log.agent in AGENTS_THAT_KEEP_HISTORY:
            return
        # With no `kept_ends` the log was reindexed from the start, and a rewind may have emptied
        # it.
        is_behind = state.kept_seq < log.next_seq or not state.kept_ends
        is_due = is_behind and session_id in self.followed and log.record.root.rank != KEPT
        if not (is_due or recheck or session_id in self.failures):
            return
        try:
            if not self._has_feedback(log):
                self.followed.discard(session_id)
                self._remove_duplicate(log)
            else:
                self.followed.add(session_id)
                if log.record.root.is_attached and (
                    is_behind or not os.path.exists(self._path(log))
                ):
                    self._write(log)
                self._check_branches(log)
        except (OSError, sqlite3.Error, StorageFailed) as error:
            cause = getattr(error, "strerror", None) or error
            if session_id not in self.failures:
                logger.error(
                    "A rated conversation could not be copied, and will be later: %s", cause
                )
            message = (
                f"Afterword could not copy the rated conversation {session_id}: {cause}. It keeps "
                "trying. Until then, the conversation is lost if its agent deletes it."
            )
            self.failures[session_id] = Problem(log.record.address, NOT_COPIED, message)
        else:
            self.failures.pop(session_id, None)

    def find_abandoned(self, log: Log, message_id: str) -> tuple[Target, str] | None:
        """Return an answer from the newest branch that has it, and that branch's id."""
        for folder in sorted(subfolders(self._folder(log)), reverse=True):
            prompt = None
            for seq, message in _messages(_stored_events(os.path.join(folder, paths.LOG_NAME))):
                if speaker_of(message) == "user":
                    prompt = message
                elif speaker_of(message) == "assistant" and message.get("id") == message_id:
                    return Target(seq, message, prompt), _branch_id(log, folder)
        return None

    def _folder(self, log: Log) -> str:
        return kept_folder(self._catalog.kept.path, log.agent, log.header.id)

    def _path(self, log: Log) -> str:
        return os.path.join(self._folder(log), paths.LOG_NAME)

    def _has_feedback(self, log: Log) -> bool:
        query = "SELECT 1 FROM sessions s JOIN entries e ON e.session = s.id WHERE session_id = ?"
        with self._store.lookup() as database:
            return database.execute(f"{query} LIMIT 1", (log.header.id,)).fetchone() is not None

    def _ratings(self, log: Log) -> list[tuple[str, int, str | None]]:
        """Return the id, the seq and the branch of each rated answer."""
        query = "SELECT subject, seq, branch FROM entries WHERE session = ? AND kind = 'rating'"
        with self._store.lookup() as database:
            return database.execute(query, (SessionFeedback(database, log).key,)).fetchall()

    def _remove_duplicate(self, log: Log) -> None:
        """Erase a copy that no feedback needs, if the original still holds the conversation."""
        if log.record.root.is_attached and os.path.exists(path := self._path(log)):
            disk.remove(path)
            with contextlib.suppress(OSError):
                os.rmdir(self._folder(log))
            for record in self._catalog.in_folder(self._catalog.kept, self._folder(log)):
                self._catalog.remove(record)

    def _write(self, log: Log) -> None:
        state, path, ratings = log.state, self._path(log), self._ratings(log)
        ends = [end for end in state.kept_ends if end[0] <= state.kept_seq]
        # Frames are overwritten only if they hold no rated answer, since a write can fail halfway.
        is_safe = ends == state.kept_ends or (
            ends and all(branch or seq < ends[-1][0] for _, seq, branch in ratings)
        )
        if (
            ends
            and is_safe
            and os.path.exists(path)
            and os.path.getsize(path) == state.kept_ends[-1][1]
        ):
            _extend(log, path, ends)
        else:
            rated = [message_id for message_id, _, branch in ratings if branch is None]
            if lost := _only_in_copy(path, log, rated):
                self._set_branch(log, lost, self._write_branch(log))
            staged = creation.stage(self._catalog.kept.path, log.header)
            try:
                _extend(log, staged, ends := [(0, os.path.getsize(staged))])
                _publish(staged, self._folder(log))
            finally:
                creation.discard(staged)
        state.kept_seq, state.kept_ends = log.next_seq, ends[-_ENDS:]
        self._catalog.save(log.record)

    def _check_branches(self, log: Log) -> None:
        """Point each rating at the log or the branch that has its answer.

        An answer returns to the log after a redo. A rating lacks its branch in a backup that was
        made during a rewind.
        """
        if not (folders := {_branch_id(log, each): each for each in subfolders(self._folder(log))}):
            return
        ratings = self._ratings(log)
        targets = log.targets([message_id for message_id, _, _ in ratings])
        for message_id, _, branch in ratings:
            comparison = (branch, message_id, log.lineage)
            if message_id not in targets:
                if branch not in folders and (found := self.find_abandoned(log, message_id)):
                    self._set_branch(log, {message_id: found[0].seq}, found[1])
            elif branch in folders and comparison not in self._still_needed:
                if _only_in_copy(os.path.join(folders[branch], paths.LOG_NAME), log, [message_id]):
                    self._still_needed.add(comparison)
                    continue
                self._set_branch(log, {message_id: targets[message_id].seq}, None)
                if not self._is_needed(branch):
                    disk.remove_tree(folders[branch])

    def _set_branch(self, log: Log, seqs: dict[str, int], branch_id: str | None) -> None:
        with self._store.transaction() as database:
            key = SessionFeedback(database, log).key
            database.executemany(
                "UPDATE entries SET branch = ?, seq = ?"
                " WHERE session = ? AND kind = 'rating' AND subject = ?",
                [(branch_id, seq, key, message_id) for message_id, seq in seqs.items()],
            )

    def _is_needed(self, branch_id: str) -> bool:
        with self._store.lookup() as database:
            query = "SELECT 1 FROM entries WHERE branch = ?"
            is_named = bool(database.execute(query, (branch_id,)).fetchall())
            return is_named or has_had_feedback(database, branch_id)

    def _write_branch(self, log: Log) -> str:
        """Save the present copy as a branch, and return the branch's session id."""
        time = now_ms()
        while os.path.exists(folder := os.path.join(self._folder(log), f"branch-{time}")):
            time += 1
        header = msgspec.structs.replace(
            log.header, id=_branch_id(log, folder), parent_session=log.header.id
        )
        install_copy(self._catalog.kept, folder, header, _stored_events(self._path(log)))
        return header.id


def install_copy(root: Root, folder: str, header: Header, lines: Iterable[bytes]) -> None:
    """Write these events durably as the kept log in `folder`, replacing any that is there."""
    staged = creation.stage(root.path, header, lines)
    try:
        _publish(staged, folder)
    finally:
        creation.discard(staged)


def branch_ids(root: Root, session_id: str) -> list[str]:
    """Return the session ids of a conversation's branches."""
    folders = (each for kept in kept_folders(root.path, session_id) for each in subfolders(kept))
    return [f"{session_id}-{os.path.basename(folder)}" for folder in folders]


def _publish(staged: str, folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    disk.rename(staged, path := os.path.join(folder, paths.LOG_NAME))
    sync_names(path)


def _branch_id(log: Log, folder: str) -> str:
    return f"{log.header.id}-{os.path.basename(folder)}"


def _only_in_copy(path: str, log: Log, message_ids: list[str]) -> dict[str, int]:
    """Return the seq in a copy of each answer that `log` lacks, or whose history it lacks."""
    if not message_ids or not os.path.exists(path):
        return {}
    with contextlib.closing(log.between(0, log.next_seq)) as events:
        current = {_content_key(message) for _, message in _messages(map(_within_limit, events))}
    in_log, lost, is_complete = log.targets(message_ids), {}, True
    for seq, message in _messages(_stored_events(path)):
        message_id = message.get("id") if speaker_of(message) == "assistant" else None
        if message_id in message_ids and not (is_complete and message_id in in_log):
            lost[message_id] = seq
        # After the test above, since the rated answer itself may have grown.
        is_complete = is_complete and _content_key(message) in current
    return lost


def _content_key(message: Json) -> int:
    return hash(codec.encode(message.get("content")))


def _messages(events: Iterable[bytes]) -> Iterator[tuple[int, Json]]:
    for event in map(codec.decode, events):
        if event["type"] in SURFACE_TYPES:
            yield event["seq"], message_of(event["type"], event.get("data"))
        pace()


def _extend(log: Log, path: str, ends: list[tuple[int, int]]) -> None:
    """Write the log's events after the last of `ends`, and add the new frames' ends to those."""
    seq, offset = ends[-1]
    # The last answer starts a frame, so that little is written again should it grow.
    last_answer = max(seq, log.last_answer_seq() or 0)
    with disk.opened(path, os.O_WRONLY) as fd:
        for stop in (last_answer, log.next_seq):
            with contextlib.closing(log.between(seq, stop)) as events:
                for text in creation.frame_texts(map(_within_limit, events)):
                    disk.write(fd, frame := frames.compress(text), offset)
                    seq, offset = seq + text.count(b"\n"), offset + len(frame)
                    ends.append((seq, offset))
                    pace()
        disk.truncate(fd, offset)
        disk.sync(fd)


def _within_limit(event: bytes) -> bytes:
    """Shorten the longest texts and lists of an event until it is small enough to read back."""
    longest, shortened = 2**20, event
    while len(shortened) > _MAX_EVENT_BYTES:
        shortened, longest = codec.encode(_cut(codec.decode(event), longest)), longest // 8
    return shortened


def _cut(value: Any, longest: int) -> Any:
    if isinstance(value, str) and len(value) > longest:
        return f"{value[:longest]}\n[Afterword cut {len(value) - longest:,} more characters here]"
    if isinstance(value, list):
        return [_cut(each, longest) for each in value[:longest]]
    if isinstance(value, dict):
        return {key: _cut(each, longest) for key, each in value.items()}
    return value


def _stored_events(path: str) -> Iterator[bytes]:
    """Yield the intact events of a copy, or none if there is no such file."""
    with contextlib.suppress(Damage, FileNotFoundError), disk.opened(path) as fd:
        file = log_file(fd, path, os.fstat(fd).st_size)
        for row in parse_blocks(file.blocks(read_header(file, path).first_event), 0):
            yield from encoded_events(row, row.first)
