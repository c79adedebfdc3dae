"""Merges another home's kept copies. Each function runs in the conversation's worker.

Of two copies of one conversation the longer is kept, if it continues the other. A rated answer that
the conversation lacks here is saved as a branch, just as when its agent abandons one.
"""

import contextlib
import os
import zlib
from collections.abc import Sequence

import msgspec

from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import KEPT
from afterword_daemon.log import paths
from afterword_daemon.maintenance.other_home import Found, StoredLog, compare
from afterword_daemon.sessions.session import Session
from afterword_daemon.sources.dsh.logs import kept_folder
from afterword_daemon.sync.kept_copies import install_copy
from afterword_schemas.sessions import Header


def owner_of(found: Found) -> str:
    """Return the id of the conversation, which for a branch is its parent's."""
    header = found.log.header
    return (_is_branch(found) and header.parent_session) or header.id


def take_in(catalog: Catalog, found: Found, header: Header, session: Session) -> bool:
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
    store: FeedbackStore, catalog: Catalog, arrived: Sequence[Found], log: Log
) -> None:
    """Save their copy as a branch if `log` lacks a rated answer. Merge their ratings first."""
    theirs = next((found.log for found in arrived if not _is_branch(found)), None)
    with store.lookup() as database:
        key = SessionFeedback(database, log).key
        query = (
            "SELECT subject FROM entries WHERE session = ? AND kind = 'rating' AND branch IS NULL"
        )
        rated = [message_id for (message_id,) in database.execute(query, (key,))]
    lacking = sorted(set(rated) - log.targets(rated).keys())
    if theirs is None or not lacking:
        return
    name = f"branch-{zlib.crc32(' '.join(lacking).encode())}"
    header = msgspec.structs.replace(
        log.header, id=f"{log.header.id}-{name}", parent_session=log.header.id
    )
    folder = kept_folder(catalog.kept.path, log.agent, log.header.id)
    install_copy(catalog.kept, os.path.join(folder, name), header, theirs.lines())
    with store.transaction() as database:
        database.executemany(
            "UPDATE entries SET branch = ? WHERE session = ? AND kind = 'rating' AND subject = ?",
            [(header.id, key, message_id) for message_id in lacking],
        )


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
