"""Merges another home's kept copies. Each function runs in the conversation's worker.

Of two copies of one conversation the longer is kept, if it continues the other. A rated answer that
the conversation lacks here is saved as a branch, just as when its agent abandons one.
"""

import contextlib
import os
import zlib
from collections.abc import Sequence
from pathlib import Path

from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import KEPT
from afterword_daemon.log import paths
from afterword_daemon.maintenance.other_home import Found, StoredLog, compare
from afterword_daemon.sessions.session import Session
from afterword_daemon.sources.dsh.logs import kept_folder
from afterword_daemon.sync.kept_copies import KeptCopyWriter, Placement, install_copy, placements
from afterword_schemas.sessions import Header


def owner_of(found: Found) -> str:
    """Return the id of the conversation, which for a branch is its parent's."""
    header = found.log.header
    return (_is_branch(found) and header.parent_session) or header.id


def merge_copy(catalog: Catalog, found: Found, header: Header, session: Session) -> bool:
    """Install their copy if it adds anything, and return whether it did.

    `header` is theirs, with the working directory that the session has here.
    """
    assert found.kept_in is not None
    folder = os.path.join(
        kept_folder(catalog.kept.path, found.agent, session.id), *found.kept_in[2:]
    )
    if _is_branch(found):
        is_wanted = not os.path.exists(os.path.join(folder, paths.LOG_NAME))
    else:
        ours = session.update_index(all_copies=True)
        is_wanted = ours is None or _continues(found.log, ours)
    if is_wanted:
        install_copy(catalog.kept, folder, header, found.log.lines())
    return is_wanted


def save_lacking(
    store: FeedbackStore,
    copies: KeptCopyWriter,
    arrived: Sequence[Found],
    their_entries: Sequence[Placement],
    log: Log,
) -> None:
    """Point the entries that were just merged at `log`, or at their copy as a new branch."""
    theirs = {each.message_id or each.time for each in their_entries if each.branch is None}
    with store.locked_read() as database:
        ours = placements(database, SessionFeedback(database, log).key)
    merged = [e for e in ours if e.branch is None and (e.message_id or e.time) in theirs]
    for path in (found.log.path for found in arrived if not _is_branch(found)):
        # Named by content, so that an interrupted merge writes the same branch again.
        copies.set_aside(log, path, merged, f"branch-{zlib.crc32(Path(path).read_bytes())}")
    targets = log.targets([each.message_id for each in merged if each.message_id])
    with store.transaction(synced=False) as database:
        feedback = SessionFeedback(database, log)
        for message_id, target in targets.items():
            feedback.move_target(message_id, target.seq)


def _is_branch(found: Found) -> bool:
    return found.kept_in is not None and len(found.kept_in) > 2


def _continues(theirs: StoredLog, ours: Log) -> bool:
    if ours.record.root.rank != KEPT or ours.header.created_at != theirs.header.created_at:
        return False
    with (
        contextlib.closing(theirs.events()) as their_events,
        contextlib.closing(ours.between(0, ours.next_seq)) as our_events,
    ):
        _, next_of_theirs, ours_goes_on = compare(their_events, our_events)
    return next_of_theirs is not None and not ours_goes_on
