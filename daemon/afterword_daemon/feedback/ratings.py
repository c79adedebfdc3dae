"""`messageFeedback.*`, each as one job of the session's worker."""

import sqlite3

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.feedback import rules
from afterword_daemon.feedback.ledger import OURS, Excerpt, Ledger
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_daemon.sessions.session import Session
from afterword_schemas.base import Absent
from afterword_schemas.feedback import (
    DeleteOutcome,
    DeleteParams,
    Items,
    ListOutcome,
    ListRatingsParams,
    PutOutcome,
    PutParams,
    Refusal,
)


def list_ratings(store: FeedbackStore, session: Session, params: ListRatingsParams) -> ListOutcome:
    """A changed rating keeps its place, so paging beside a writer neither skips nor repeats one."""
    after = 0 if params.cursor is None else read_cursor("r", params.cursor, 1)[0]
    log = session.find()
    if log is None:
        return ListOutcome(False, error=_not_found(session))

    def read(database: sqlite3.Connection) -> Items:
        ledger = Ledger(database, log)
        if params.limit is None and params.cursor is None:
            return Items(ledger.items())
        items, last = ledger.page(after, params.limit or 1000, PAGE_BYTES)
        return Items(items, None if last is None else make_cursor("r", last))

    return ListOutcome(True, store.glance(read))


def put_rating(
    store: FeedbackStore, session: Session, params: PutParams, max_note_bytes: int
) -> PutOutcome:
    """A durable rating never precedes its durable target: flush, read it back, then commit."""
    if refusal := rules.check_note(params.note, max_note_bytes):
        return PutOutcome(False, error=refusal)
    rules.check_better(params)
    session.flush()
    log = session.find()
    if log is None:
        return PutOutcome(False, error=_not_found(session))
    target = log.target(params.message_id)
    if target is None:
        return PutOutcome(False, error=Refusal("target-not-found", session.id, params.message_id))
    with store.changing() as database:
        ledger = Ledger(database, log)
        current = ledger.item(params.message_id)
        item = rules.put(current, params, now_ms())
        if isinstance(item, Refusal):
            return PutOutcome(False, error=item)
        if item is not current:
            ledger.put(item, Excerpt.of(target), OURS)
    return PutOutcome(True, item)


def delete_rating(store: FeedbackStore, session: Session, params: DeleteParams) -> DeleteOutcome:
    log = session.find()
    if log is None:
        return DeleteOutcome(False, error=_not_found(session))
    with store.changing() as database:
        ledger = Ledger(database, log)
        current = ledger.item(params.message_id)
        if refusal := rules.check_delete(current, params.if_version):
            return DeleteOutcome(False, error=refusal)
        if current is not None:
            ledger.delete(params.message_id, max(now_ms(), current.updated_at), OURS)
    return DeleteOutcome(True, Absent(True))


def _not_found(session: Session) -> Refusal:
    return Refusal("session-not-found", session.id)
