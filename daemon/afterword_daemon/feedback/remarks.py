"""`/feedback` and `feedback.record`: a remark on a session as a whole."""

import uuid

from afterword_daemon.common.clock import now_ms
from afterword_daemon.feedback.consent import Consent
from afterword_daemon.feedback.session_feedback import SessionFeedback
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.log import Log
from afterword_daemon.log.receipts import origin_of
from afterword_daemon.sessions.session import Session
from afterword_schemas import errors
from afterword_schemas.feedback import (
    MAX_REMARK_BYTES,
    Command,
    CommandResult,
    Executed,
    ExecuteParams,
    Recorded,
    RecordParams,
    RemarkParams,
)
from afterword_schemas.sessions import NewEvent
from afterword_schemas.sharing import DISCLOSURES
from afterword_schemas.text import trim

COMMANDS = [Command("feedback", "Record feedback about this session", "<text>")]
_USAGE = "Feedback text is required. Usage: /feedback <text>"


class Remarks:
    """Stores remarks. Its methods are jobs for a session's worker, and take its synced log."""

    def __init__(self, store: FeedbackStore, consent: Consent) -> None:
        self._store = store
        self._consent = consent
        self._sharing = consent.mode

    def record(self, session: Session, log: Log, params: RecordParams) -> Recorded:
        """Store a remark for `feedback.record`."""
        text = _checked(params.text)
        if not text:
            raise errors.InvalidParams("`text` is blank. Say something about the session.")
        return Recorded(self._store_remark(session, log, params, text, [], []))

    def execute(self, session: Session, log: Log, params: ExecuteParams) -> Executed:
        """Run a `/feedback` command line, and return the text to show."""
        line = trim(params.line)
        rest = line.removeprefix("/feedback")
        if rest == line or trim(rest[:1]):
            raise errors.UnknownCommand("That is not a command. The only one is /feedback <text>.")
        text = _checked(rest)
        if text:
            result = CommandResult(
                "success",
                f"Feedback recorded for session {session.id}\n"
                f"User: {self._store.user_id}. {self._disclosure(log)}",
            )
        else:
            result = CommandResult("error", _USAGE)
        command_id = _command_id(params)
        run = {"commandId": command_id, "name": "feedback", "source": {"kind": "user"}}
        done = {"commandId": command_id, "kind": result.kind, "text": result.text}
        self._store_remark(
            session,
            log,
            params,
            text,
            [NewEvent("command/run", run)],
            [NewEvent("command/done", done)],
        )
        return Executed(command_id, result)

    def _disclosure(self, log: Log) -> str:
        """Say what happens to a remark. A read-only session is never shared, whatever the mode."""
        uploads = self._sharing in ("full", "feedback-only")
        return DISCLOSURES["disabled" if uploads and not log.writable else self._sharing]

    def _store_remark(
        self,
        session: Session,
        log: Log,
        request: RemarkParams,
        text: str,
        before: list[NewEvent],
        after: list[NewEvent],
    ) -> int | None:
        """Store a remark durably, and return its seq if it went into the log."""
        if request.if_sharing not in (None, self._sharing):
            message = f"The remark was not saved: sharing has changed. {DISCLOSURES[self._sharing]}"
            raise errors.SharingChanged(message, mode=self._sharing)
        if not log.writable:
            if text:
                with self._store.transaction() as database:
                    feedback, time = SessionFeedback(database, log), now_ms()
                    if feedback.first_sent(request, time) is None:
                        feedback.add_remark(time, text)
            return None
        record = [NewEvent("feedback/record", {"text": text})] if text else []
        appended = self._consent.append(
            session, [*before, *record, *after], flush=True, origin=origin_of(request)
        )
        seq = appended.first_seq + len(before)
        if text:
            self._consent.on_remark(log, seq)
        return seq


def _command_id(params: ExecuteParams) -> str:
    """Return a new id, or the same one each time that a numbered request is repeated."""
    if params.writer_id is None:
        return str(uuid.uuid4())
    name = ascii((params.session_id, params.writer_id, params.counter))
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _checked(text: str) -> str:
    text = trim(text)
    if len(text.encode()) > MAX_REMARK_BYTES:
        message = f"A remark may take {MAX_REMARK_BYTES} bytes of UTF-8. Shorten it."
        raise errors.TooLarge(message, limit=MAX_REMARK_BYTES)
    return text
