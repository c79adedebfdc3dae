"""Params and results of `sharing.*`, and what each mode tells the user."""

from typing import Any, Literal

from afterword_schemas.base import Result
from afterword_schemas.sessions import SessionParams

SharingMode = Literal["full", "feedback-only", "disabled", "not-configured"]

DISCLOSURES: dict[SharingMode, str] = {
    "full": "Session sharing is enabled.",
    "feedback-only": (
        "Session sharing is feedback-gated; "
        "recording feedback releases the session prefix for sharing."
    ),
    "disabled": "Session sharing is disabled.",
    "not-configured": "Session sharing is not configured.",
}


class SharingStatus(Result):
    """`skippedRecords` counts what the collector permanently refused, since the home was made.

    `redact` holds the configured patterns, so that a client can mask as sharing does.
    """

    mode: SharingMode
    disclosure: str
    backlog_sessions: int
    backlog_events: int
    skipped_records: int
    endpoint: str | None = None
    last_error: str | None = None
    last_error_at: int | None = None
    redact: list[str] | None = None


class PreviewParams(SessionParams):
    cursor: str | None = None


class LogRecord(Result):
    """An event as it leaves the machine, after masking."""

    time: int
    attributes: dict[str, str | int]
    body: Any


class Preview(Result):
    """`sends` is false if a remark on this session would stay on the machine."""

    sends: bool
    resource: dict[str, str]
    records: list[LogRecord]
    next_cursor: str | None = None
