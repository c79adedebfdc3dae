"""Everything that a call can raise. All are `AfterwordError`s, with a stable `code`."""

from afterword_schemas.errors import (
    AfterwordError,
    FormatUnsupported,
    InternalError,
    InvalidEvent,
    InvalidParams,
    InvalidRequest,
    LessonConflict,
    LessonNotFound,
    LogCorrupt,
    MethodNotFound,
    NoteTooLarge,
    ParseError,
    SeqConflict,
    SessionExists,
    SessionLocked,
    SessionNotFound,
    SessionReadOnly,
    SharingChanged,
    ShuttingDown,
    StorageFailed,
    SuggestionNotFound,
    TargetNotFound,
    TooLarge,
    UnknownCommand,
    VersionConflict,
)

# The prompt hook imports this, and `typing` is slow to load.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_schemas.feedback import Refusal

__all__ = [
    "AfterwordError",
    "ConnectionLost",
    "DaemonUnavailable",
    "FormatUnsupported",
    "InternalError",
    "InvalidEvent",
    "InvalidParams",
    "InvalidRequest",
    "LessonConflict",
    "LessonNotFound",
    "LogCorrupt",
    "MethodNotFound",
    "NoteBlank",
    "NoteTooLarge",
    "ParseError",
    "SeqConflict",
    "SessionExists",
    "SessionLocked",
    "SessionNotFound",
    "SessionReadOnly",
    "SharingChanged",
    "ShuttingDown",
    "StorageFailed",
    "SubscriptionEnded",
    "SuggestionNotFound",
    "TargetNotFound",
    "TooLarge",
    "TurnOpen",
    "UnknownCommand",
    "VersionConflict",
]


class DaemonUnavailable(AfterwordError):
    """No daemon answers, and none could be started."""

    code = "daemon-unavailable"


class ConnectionLost(DaemonUnavailable):
    """The daemon went away during a call, which may or may not have taken effect."""

    code = "connection-lost"


class SubscriptionEnded(AfterwordError):
    """The daemon ended a subscription. `data["reason"]` says why."""

    code = "subscription-ended"


class TurnOpen(AfterwordError):
    """The session's last turn has not ended, so no other can start."""

    code = "turn-open"


class NoteBlank(AfterwordError):
    code = "note-blank"


def from_refusal(refusal: "Refusal") -> AfterwordError:
    """Return the exception for a refusal from `messageFeedback.*`."""
    session_id, message_id = refusal.session_id, refusal.message_id
    match refusal.code:
        case "note-blank":
            return NoteBlank("The note is blank. Write something, or leave it out.")
        case "note-too-large":
            return NoteTooLarge(
                f"The note takes {refusal.actual_bytes} bytes, and may take {refusal.max_bytes}.",
                maxBytes=refusal.max_bytes,
                actualBytes=refusal.actual_bytes,
            )
        case "session-not-found":
            return SessionNotFound(f"There is no session {session_id!r}.", sessionId=session_id)
        case "target-not-found":
            return TargetNotFound(
                f"Session {session_id!r} has no answer with the id {message_id!r}.",
                sessionId=session_id,
                messageId=message_id,
            )
        case "version-conflict":
            message = "The rating is not at the version given. Decide again from `current`."
            return VersionConflict(message, current=refusal.current or None)
