"""Lets an agent's transcript take over from our own log of the same conversation.

`afterword acp` records a conversation under its agent's id, and that log hides the transcript if
the agent's folder is attached later. This is harmless until the conversation goes on outside the
proxy. Then the log becomes the transcript's kept copy, and the feedback moves with the id. If
the transcript lacks a rated answer, `kept_copies.py` sets the old log aside as a branch.

The feedback is hidden from when it moves until the log is removed, so every step that needs disk
space comes first. If the daemon dies in between, the next sync finishes the job.
"""

import contextlib
from collections.abc import Generator

from afterword_daemon.common.pacing import pace
from afterword_daemon.feedback.identity import Identity, find_row
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import Record
from afterword_daemon.platform import disk
from afterword_daemon.sessions.appender import State
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.shared import Shared
from afterword_daemon.sources.dsh.logs import kept_folder
from afterword_daemon.sync.kept_copies import install_copy
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.messages import SURFACE_TYPES, message_of, message_text, speaker_of
from afterword_schemas.sessions import Message, MessagesParams

_COMPARED_MESSAGES = 50


def take_over(shared: Shared, store: FeedbackStore, session: Session, log: Log) -> bool:
    """Replace `log` with the agent's transcript if that continues it. Return whether it did."""
    if not log.writable:
        return False
    copies = shared.catalog.copies_of(session.id)
    transcript = next((each for each in copies if _has_gone_on(each, log)), None)
    if transcript is None:
        return False
    session.appender.rest()
    if session.appender.state is not State.IDLE:
        return False  # The log may lack acknowledged events.
    header = transcript.header_fields()
    with session.appender.abandoning(log.record.folder):
        with store.locked_read() as database:
            ours = SessionFeedback(database, log).key
            theirs = find_row(database, Identity(header, transcript.agent))
        if ours and theirs and theirs.agent != OWN_AGENT:
            return False  # Both have feedback, as after a merge, which cannot be combined.
        folder = kept_folder(shared.catalog.kept.path, transcript.agent, header.id)
        with contextlib.closing(log.between(0, log.next_seq)) as events:
            install_copy(shared.catalog.kept, folder, header, events)
        shared.wal.erase(session.id)
        with store.transaction() as database:
            if theirs is None:
                query = "UPDATE sessions SET created_at = ? WHERE id = ?"
                database.execute(query, (header.created_at, ours))
            else:
                # An earlier attempt moved the feedback. Since then the log may have gained more, or
                # its remarks may have been imported again.
                query = "UPDATE OR REPLACE entries SET session = ? WHERE session = ?"
                database.execute(query, (theirs.key, ours))
        disk.remove(log.record.address)
        # Otherwise a power cut could restore the log after its feedback has moved.
        disk.sync_folder(log.record.folder)
    disk.remove_tree(log.record.folder)
    return True


def _has_gone_on(other: Record, log: Log) -> bool:
    """Return whether `other` has one of the log's answers, and then a prompt newer than the log."""
    source = other.root.source
    if not other.root.is_attached or source.keeps_history or other.header is None:
        return False
    last = log.messages(MessagesParams(log.header.id, order="desc", limit=_COMPARED_MESSAGES))
    stamp = source.stamp(other.address)
    if not last.messages or not stamp or stamp.modified_ns <= last.messages[0].time * 1_000_000:
        return False
    answers = set(map(_answer_in, last.messages)) - {""}
    is_same = False
    with contextlib.closing(_messages_of(other)) as messages:
        for entry in messages:
            is_same = is_same or _answer_in(entry) in answers
            if (
                is_same
                and speaker_of(entry.message) == "user"
                and entry.time > last.messages[0].time
            ):
                return True
    return False


def _messages_of(record: Record) -> Generator[Message, None, None]:
    for portion in record.root.source.read(record.address, None):
        for event in portion.events:
            if event.type in SURFACE_TYPES:
                yield Message(event.seq, event.time, message_of(event.type, event.data))
        pace()


def _answer_in(entry: Message) -> str:
    return message_text(entry.message).strip() if speaker_of(entry.message) == "assistant" else ""
