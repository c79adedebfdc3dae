"""Which of the home's sessions are old enough to go. Attached ones are never among them.

A session is judged again in its own worker just before it is erased, so one that was written to or
rated while a person read the list stays.
"""

import os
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
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas.base import Problem
from afterword_schemas.maintenance import Prunable, Pruned, PruneParams


def plan(store: FeedbackStore, catalog: Catalog, params: PruneParams) -> Pruned:
    """Oldest first."""
    records = [*catalog.in_root(catalog.own), *catalog.in_root(catalog.kept)]
    old = [record for record in records if _is_old(record, params.until)]
    if params.only is not None:
        approved = set(params.only)
        old = [record for record in old if record.session_id in approved]
    if params.cwd is not None:
        stems = projects.path_spellings(params.cwd)
        old = [r for r in old if projects.is_under(catalog.folder_of(r.header_fields()), stems)]
    with store.searching() as database:
        feedback = _feedback(database, None)
    result = Pruned([], 0, [])
    for record in sorted(old, key=lambda record: record.state.updated_at):
        session_id, state = record.session_id or "", record.state
        if feedback[session_id] and not params.include_rated:
            result.spared += 1
            continue
        size = folder_bytes(os.path.dirname(record.address))
        result.sessions.append(
            Prunable(session_id, state.updated_at, size, feedback[session_id], state.title)
        )
    return result


async def carry_out(
    planned: Pruned,
    params: PruneParams,
    workers: Workers,
    store: FeedbackStore,
    sync: Synchronizer,
    report: Report,
) -> Pruned:
    result = Pruned([], planned.spared, [])
    erase = partial(_erase_if_due, store, sync, params)
    for done, each in enumerate(planned.sessions, 1):
        try:
            if await workers.run(each.session_id, erase):
                result.sessions.append(each)
        except OF_ONE_SESSION as error:
            result.problems.append(Problem(each.session_id, error.code, error.message))
        report(done, len(planned.sessions))
    return result


def _erase_if_due(
    store: FeedbackStore, sync: Synchronizer, params: PruneParams, session: Session
) -> bool:
    session.flush()
    log = sync.sync_session(session)
    if log is None or not _is_old(log.record, params.until):
        return False
    if not params.include_rated and store.read(_feedback, session.id)[session.id]:
        return False
    sync.deletions.delete(session)
    return True


def _is_old(record: Record, until: int) -> bool:
    """The age of a damaged log is unknown: its later events are hidden."""
    state = record.state
    is_known = record.listed and state.caught_up and state.damage is None
    return is_known and not record.root.is_attached and state.updated_at < until


def _feedback(database: sqlite3.Connection, session_id: str | None) -> Counter[str]:
    """For one session, or all. A branch has the ratings whose answers it holds."""
    one = "" if session_id is None else "WHERE s.session_id = :id"
    rows = database.execute(
        "SELECT s.session_id, count(*) FROM sessions s JOIN entries e ON e.session = s.id"
        f" {one} GROUP BY s.session_id UNION ALL"
        " SELECT branch, count(*) FROM entries WHERE branch IS NOT NULL GROUP BY branch",
        {"id": session_id},
    )
    counts: Counter[str] = Counter()
    for each, count in rows:
        counts[each] += count
    return counts
