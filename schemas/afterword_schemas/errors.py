"""The protocol's errors. The daemon raises these classes and the Python client raises them again.

A class's docstring is its line in the protocol reference.
"""

from __future__ import annotations

# The prompt hook imports this, and `typing` is slow to load.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from afterword_schemas.feedback import Item


class AfterwordError(Exception):
    """Any failure of a call. `code` is the stable word, and `data` holds the other fields."""

    number: ClassVar[int] = 0
    code: str = "error"

    def __init__(self, message: str, /, **data: Any) -> None:
        super().__init__(message)
        self.message = message
        self.data = data

    def to_json(self) -> dict[str, Any]:
        data = {"code": self.code, **self.data}
        return {"code": self.number, "message": self.message, "data": data}


class ParseError(AfterwordError):
    """The message is not UTF-8 JSON."""

    number, code = -32700, "parse-error"


class InvalidRequest(AfterwordError):
    """The message is not a JSON-RPC 2.0 request."""

    number, code = -32600, "invalid-request"


class MethodNotFound(AfterwordError):
    """This daemon has no such method."""

    number, code = -32601, "method-not-found"


class InvalidParams(AfterwordError):
    """A param is missing, unknown or wrong. The message names it."""

    number, code = -32602, "invalid-params"


class InternalError(AfterwordError):
    """A bug in the daemon. Its log says where."""

    number, code = -32603, "internal-error"


class SessionNotFound(AfterwordError):
    """No home holds the session. Data: `sessionId`."""

    number, code = 1001, "session-not-found"


class SessionExists(AfterwordError):
    """The id is taken. Data: the existing `header`."""

    number, code = 1002, "session-exists"


class SeqConflict(AfterwordError):
    """A given `seq` is not the next one, nor a repeat of what is stored. Data: `nextSeq`."""

    number, code = 1003, "seq-conflict"


class InvalidEvent(AfterwordError):
    """DSH would refuse an event, so none of the batch was written. Data: its `index`."""

    number, code = 1004, "invalid-event"


class SessionReadOnly(AfterwordError):
    """The session is attached, or not in format v0."""

    number, code = 1005, "session-read-only"


class SessionLocked(AfterwordError):
    """Another program holds the session's `session.lock`."""

    number, code = 1006, "session-locked"


class LogCorrupt(AfterwordError):
    """A damaged log, readable below `nextSeq`. Data: `path`, `offset`, `nextSeq`."""

    number, code = 1007, "log-corrupt"


class FormatUnsupported(AfterwordError):
    """The log's format is one that this operation cannot read. Data: `version`."""

    number, code = 1008, "format-unsupported"


class StorageFailed(AfterwordError):
    """The disk reported an error. The request had no effect and may be sent again."""

    number, code = 1009, "storage-failed"


class TooLarge(AfterwordError):
    """A stated limit was exceeded. Data: `limit`."""

    number, code = 1010, "too-large"


class ShuttingDown(AfterwordError):
    """The daemon is stopping and did not accept the request."""

    number, code = 1011, "shutting-down"


class UnknownCommand(AfterwordError):
    """The line is not a command that `command.list` names."""

    number, code = 1012, "unknown-command"


class LessonNotFound(AfterwordError):
    """No lesson has that id. Data: `lessonId`."""

    number, code = 1020, "lesson-not-found"


class SharingChanged(AfterwordError):
    """The sharing mode is not `ifSharing`, so the remark was not stored. Data: `mode`."""

    number, code = 1021, "sharing-changed"


class LessonConflict(AfterwordError):
    """The lesson's version is not `ifVersion`, so nothing changed. Data: the `current` lesson."""

    number, code = 1022, "lesson-conflict"


class SuggestionNotFound(AfterwordError):
    """No suggestion has that id. Data: `suggestionId`."""

    number, code = 1023, "suggestion-not-found"


class TargetNotFound(AfterwordError):
    """There is no such answer to rate, or no change to undo."""

    number, code = 1024, "target-not-found"


class NoteTooLarge(AfterwordError):
    """The note is longer than `max_note_bytes`. Data: `maxBytes`, `actualBytes`."""

    number, code = 1025, "note-too-large"


class VersionConflict(AfterwordError):
    """The rating's version is not `ifVersion`, so nothing changed. Data: the `current` rating."""

    number, code = 1026, "version-conflict"

    @property
    def current(self) -> Item | None:
        """Return the rating as it is now."""
        import msgspec

        from afterword_schemas.feedback import Item

        current: Item | None = msgspec.convert(self.data["current"], Item | None)
        return current


WIRE_ERRORS: tuple[type[AfterwordError], ...] = tuple(AfterwordError.__subclasses__())


def from_json(error: dict[str, Any]) -> AfterwordError:
    """Return the exception for a JSON-RPC `error` object, even if its code is unknown."""
    data = dict(error.get("data") or {})
    code = data.pop("code", AfterwordError.code)
    kind = next((known for known in WIRE_ERRORS if known.code == code), AfterwordError)
    exception = kind(error["message"], **data)
    exception.code = code
    return exception
