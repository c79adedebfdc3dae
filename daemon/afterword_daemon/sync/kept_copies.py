"""Keeps a copy of each conversation that has feedback and that its agent may delete.

The invariant: every stored rating can be read, with the conversation that led to it, whatever
happens to the original. The copy is a log under `kept/`, which takes over the session's id once the
original is gone. It is written before the feedback is acknowledged, and then extended.

If the agent rewinds or trims its transcript, the old copy is not overwritten while it alone holds
the messages that led to a rated answer, or an answer given before a remark or an observation. It is
set aside as a *branch*: a session of its own, which that entry's `branch` names.

A copy that cannot be written is listed in `failures` and retried.
"""

import contextlib
import logging
import math
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import pace
from afterword_daemon.feedback.identity import find_row, has_had_feedback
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
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.base import Json, Problem
from afterword_schemas.errors import StorageFailed
from afterword_schemas.messages import SURFACE_TYPES, message_of, message_text, speaker_of
from afterword_schemas.sessions import Header

logger = logging.getLogger(__name__)

NOT_COPIED = "not-copied"
AGENTS_THAT_KEEP_HISTORY = (OWN_AGENT, "dsh")
# The readers' id for a message that has none. After a rewind it names another message.
_POSITIONAL_ID = re.compile(r"message-\d+")
# An answer that grows is among the last few frames, so older ends need not be remembered.
_ENDS = 8
# Readers refuse a longer line, so an event past this size is cut in the copy.
_MAX_EVENT_BYTES = frames.MAX_LINE_BYTES // 2


class Placement(NamedTuple):
    """Where a rating, a remark or an observation belongs. Only a rating has a `message_id`."""

    row: int
    message_id: str | None
    time: int
    seq: int | None
    branch: str | None


class KeptCopyWriter:
    """Writes the kept copies. Each method blocks, and runs in the worker of its log's session."""

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        with store.locked_read() as database:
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
        if log.agent in AGENTS_THAT_KEEP_HISTORY:
            return
        with self._store.locked_read() as database:
            earlier = database.execute(
                "SELECT id FROM sessions s WHERE session_id = ? AND agent = ?"
                " ORDER BY EXISTS (SELECT 1 FROM entries WHERE session = s.id) DESC, id DESC",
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
            new_id = self._write_branch(log, self._path(log))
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

    def find_answer(self, log: Log, message_id: str) -> tuple[Target | None, str | None]:
        """Return an answer and its branch, from wherever most of what led to it is stored."""
        best, branch = log.target(message_id), None
        for folder in sorted(subfolders(self._folder(log)), reverse=True):
            found = _find_target(os.path.join(folder, paths.LOG_NAME), message_id)
            if found and (best is None or found.seq > best.seq):
                best, branch = found, _branch_id(log, folder)
        return best, branch

    def set_aside(
        self, log: Log, path: str, entries: list[Placement], name: str | None = None
    ) -> None:
        """Save the copy at `path` as a branch, if `log` lacks what led to any of these entries."""
        if lost := _only_in_copy(path, log, entries):
            self._set_branch(lost, self._write_branch(log, path, name))

    def _folder(self, log: Log) -> str:
        return kept_folder(self._catalog.kept.path, log.agent, log.header.id)

    def _path(self, log: Log) -> str:
        return os.path.join(self._folder(log), paths.LOG_NAME)

    def _has_feedback(self, log: Log) -> bool:
        query = "SELECT 1 FROM sessions s JOIN entries e ON e.session = s.id WHERE session_id = ?"
        with self._store.locked_read() as database:
            return database.execute(f"{query} LIMIT 1", (log.header.id,)).fetchone() is not None

    def _placements(self, log: Log) -> list[Placement]:
        with self._store.locked_read() as database:
            return placements(database, SessionFeedback(database, log).key)

    def _remove_duplicate(self, log: Log) -> None:
        """Erase a copy that no feedback needs, if the original still holds the conversation."""
        if log.record.root.is_attached and os.path.exists(path := self._path(log)):
            disk.remove(path)
            with contextlib.suppress(OSError):
                os.rmdir(self._folder(log))
            for record in self._catalog.in_folder(self._catalog.kept, self._folder(log)):
                self._catalog.remove(record)

    def _write(self, log: Log) -> None:
        state, path = log.state, self._path(log)
        entries = [each for each in self._placements(log) if each.branch is None]
        ends = [end for end in state.kept_ends if end[0] <= state.kept_seq]
        # Frames are overwritten only if they hold no rated answer, since a write can fail halfway.
        is_safe = ends == state.kept_ends or (
            ends and all(each.seq is None or each.seq < ends[-1][0] for each in entries)
        )
        if (
            ends
            and is_safe
            and os.path.exists(path)
            and os.path.getsize(path) == state.kept_ends[-1][1]
        ):
            _extend(log, path, ends)
        else:
            self.set_aside(log, path, entries)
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
        ratings = {each.message_id: each for each in self._placements(log) if each.message_id}
        targets = log.targets(ratings)
        for message_id, rating in ratings.items():
            comparison = (branch := rating.branch, message_id, log.lineage)
            if message_id not in targets:
                if branch not in folders:
                    target, branch = self.find_answer(log, message_id)
                    self._set_branch({rating.row: target.seq} if target else {}, branch)
            elif branch in folders and comparison not in self._still_needed:
                if _only_in_copy(os.path.join(folders[branch], paths.LOG_NAME), log, [rating]):
                    self._still_needed.add(comparison)
                    continue
                self._set_branch({rating.row: targets[message_id].seq}, None)
                if not self._is_needed(branch):
                    disk.remove_tree(folders[branch])

    def _set_branch(self, seqs: Mapping[int, int | None], branch_id: str | None) -> None:
        """Point entries, given by row id, at a branch and at their seqs in it."""
        with self._store.transaction() as database:
            query = "UPDATE entries SET branch = ?, seq = ? WHERE id = ?"
            database.executemany(query, [(branch_id, seq, row) for row, seq in seqs.items()])

    def _is_needed(self, branch_id: str) -> bool:
        with self._store.locked_read() as database:
            query = "SELECT 1 FROM entries WHERE branch = ?"
            is_named = bool(database.execute(query, (branch_id,)).fetchall())
            return is_named or has_had_feedback(database, branch_id)

    def _write_branch(self, log: Log, path: str, name: str | None = None) -> str:
        """Save the copy at `path` as a branch, and return the branch's session id."""
        time = now_ms()
        while os.path.exists(os.path.join(self._folder(log), f"branch-{time}")):
            time += 1
        folder = os.path.join(self._folder(log), name or f"branch-{time}")
        header = msgspec.structs.replace(
            log.header, id=_branch_id(log, folder), parent_session=log.header.id
        )
        install_copy(self._catalog.kept, folder, header, _stored_events(path))
        return header.id


def placements(database: sqlite3.Connection, session_key: int | None) -> list[Placement]:
    """Return the placement of each of a session's entries."""
    query = (
        "SELECT id, CASE kind WHEN 'rating' THEN subject END, ts, seq, branch"
        " FROM entries WHERE session = ?"
    )
    return [Placement(*row) for row in database.execute(query, (session_key,))]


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


def _only_in_copy(path: str, log: Log, entries: list[Placement]) -> dict[int, int | None]:
    """Return the entries that need the copy at `path`, by row id, with their seqs in that copy.

    A rating needs it if `log` lacks the answer, or a message before it. A remark or an observation
    needs it if `log` lacks an answer that was given earlier.
    """
    if not entries or not os.path.exists(path):
        return {}
    with contextlib.closing(log.between(0, log.next_seq)) as events:
        current = {
            key for _, _, message in _messages(map(_within_limit, events)) for key in _keys(message)
        }
    rated = {each.message_id: each.row for each in entries if each.message_id}
    lost: dict[int, int | None] = {}
    is_complete, first_lost_at = True, math.inf
    for seq, time, message in _messages(_stored_events(path)):
        answer_id = _answer_id(message)
        if answer_id in rated and not (is_complete and answer_id in current):
            lost[rated[answer_id]] = seq
        if current.isdisjoint(_keys(message)):
            is_complete = False
            first_lost_at = min(first_lost_at, time if answer_id else math.inf)
    others = (each for each in entries if not each.message_id and each.time >= first_lost_at)
    return lost | {each.row: each.seq for each in others}


def _find_target(path: str, message_id: str) -> Target | None:
    prompt = None
    for seq, _, message in _messages(_stored_events(path)):
        if speaker_of(message) == "user":
            prompt = message
        elif _answer_id(message) == message_id:
            return Target(seq, message, prompt)
    return None


def _answer_id(message: Json) -> str | None:
    return message.get("id") if speaker_of(message) == "assistant" else None


def _keys(message: Json) -> list[int | str]:
    """Return what identifies a message: its content, and the id that its agent gave it.

    The id still matches after an answer has grown, or a new release reads the record differently.
    An answer's text is enough, since the ACP proxy and the agent record its reasoning differently.
    """
    text = message_text(message) if _answer_id(message) else ""
    content, message_id = hash(codec.encode(text or message.get("content"))), str(message.get("id"))
    return [content] if _POSITIONAL_ID.fullmatch(message_id) else [content, message_id]


def _messages(events: Iterable[bytes]) -> Iterator[tuple[int, int, Json]]:
    """Yield the seq, the time and the message of each event that has one."""
    for event in map(codec.decode, events):
        if event["type"] in SURFACE_TYPES:
            yield event["seq"], event["time"], message_of(event["type"], event.get("data"))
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
