"""Chooses and erases old sessions. Of an attached one, only the kept copy and the feedback go.

A session is checked again in its own worker just before it is erased, so one that was written to or
rated while a person read the list stays.
"""

import sqlite3
from collections import Counter
from functools import partial

from afterword_daemon.common import projects
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.record import Record
from afterword_daemon.maintenance.long_jobs import OF_ONE_SESSION, Report
from afterword_daemon.maintenance.usage import folder_bytes
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sources.dsh.logs import kept_folders
from afterword_daemon.sync.kept_copies import branch_ids
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas.base import Problem
from afterword_schemas.maintenance import Prunable, Pruned, PruneParams


def plan(store: FeedbackStore, catalog: Catalog, params: PruneParams) -> Pruned:
    """Return the sessions that would be erased, oldest first."""
    records = {
        record.session_id: record for record in catalog.in_root(catalog.own) if record.listed
    }
    folders = {session_id: record.folder for session_id, record in records.items()}
    for copy in catalog.in_root(catalog.kept):
        # While its original exists, that says how old the conversation is.
        if copy.session_id not in records and (listed := catalog.listed(copy.session_id or "")):
            records[copy.session_id], folders[copy.session_id] = listed, copy.folder
    old = [record for record in records.values() if _is_old(record, params.until)]
    if params.only is not None:
        approved = set(params.only)
        old = [record for record in old if record.session_id in approved]
    if params.cwd is not None:
        stems = projects.path_spellings(params.cwd)
        old = [r for r in old if projects.is_under(catalog.folder_of(r.header_fields()), stems)]
    with store.snapshot() as database:
        feedback = _feedback(database, None)
    result = Pruned([], 0, [])
    for record in sorted(old, key=lambda record: record.state.updated_at):
        session_id, state = record.session_id or "", record.state
        count = sum(feedback[each] for each in _erased_with(catalog, session_id))
        if count and not params.include_rated:
            result.spared += 1
            continue
        size = folder_bytes(folders[session_id])
        result.sessions.append(Prunable(session_id, state.updated_at, size, count, state.title))
    return result


async def erase_planned(
    planned: Pruned,
    params: PruneParams,
    workers: Workers,
    store: FeedbackStore,
    sync: Synchronizer,
    report: Report,
) -> Pruned:
    """Erase the planned sessions that still qualify."""
    result = Pruned([], planned.spared, [])
    erase = partial(_erase_if_due, store, workers.shared.catalog, sync, params)
    for done, each in enumerate(planned.sessions, 1):
        try:
            if await workers.run(each.session_id, erase):
                result.sessions.append(each)
        except OF_ONE_SESSION as error:
            result.problems.append(Problem(each.session_id, error.code, error.message))
        report(done, len(planned.sessions))
    return result


def _erase_if_due(
    store: FeedbackStore,
    catalog: Catalog,
    sync: Synchronizer,
    params: PruneParams,
    session: Session,
) -> bool:
    session.flush()
    log = sync.sync_session(session)
    if log is None or not _is_old(log.record, params.until):
        return False
    if log.record.root.is_attached and not kept_folders(catalog.kept.path, session.id):
        return False
    erased = _erased_with(catalog, session.id)
    if not params.include_rated and any(store.read(_feedback, each)[each] for each in erased):
        return False
    sync.deletions.delete(session)
    return True


def _erased_with(catalog: Catalog, session_id: str) -> list[str]:
    """Return the session's id, and those of its branches, which are in its folder."""
    return [session_id, *branch_ids(catalog.kept, session_id)]


def _is_old(record: Record, until: int) -> bool:
    """Return whether a log was last active before `until`. A damaged log's age is unknown."""
    state = record.state
    is_known = record.listed and state.caught_up and state.damage is None
    return is_known and state.updated_at < until


def _feedback(database: sqlite3.Connection, session_id: str | None) -> Counter[str]:
    """Count the entries of one session, or of all. Those that a branch holds count for it."""
    one = "" if session_id is None else "AND s.session_id = :id"
    rows = database.execute(
        "SELECT s.session_id, count(*) FROM sessions s JOIN entries e ON e.session = s.id"
        f" WHERE branch IS NULL {one} GROUP BY s.session_id UNION ALL"
        " SELECT branch, count(*) FROM entries WHERE branch IS NOT NULL GROUP BY branch",
        {"id": session_id},
    )
    counts: Counter[str] = Counter()
    for each, count in rows:
        counts[each] += count
    return counts
