"""`messageFeedback.*`, each as one job of the session's worker."""

from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback import rules
from afterword_daemon.feedback.ledger import OURS, Excerpt, Ledger
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.sessions.session import Session
from afterword_schemas.base import Absent
from afterword_schemas.feedback import (
    DeleteOutcome,
    DeleteParams,
    Items,
    ListOutcome,
    PutOutcome,
    PutParams,
    Refusal,
)


def list_ratings(store: FeedbackStore, session: Session) -> ListOutcome:
    log = session.find()
    if log is None:
        return ListOutcome(False, error=_not_found(session))
    with store.looking_up() as database:
        return ListOutcome(True, Items(Ledger(database, log).items()))


def put_rating(
    store: FeedbackStore, session: Session, params: PutParams, max_note_bytes: int
) -> PutOutcome:
    """A durable rating never precedes its durable target: flush, read it back, then commit."""
    if refusal := rules.check_note(params.note, max_note_bytes):
        return PutOutcome(False, error=refusal)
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
