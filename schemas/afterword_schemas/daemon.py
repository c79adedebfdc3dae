"""Params and results of `daemon.*`."""

from typing import Literal

from afterword_schemas.base import Params, Problem, Result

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


class Limits(Result):
    max_message_bytes: int
    max_nesting: int
    max_batch_requests: int
    max_note_bytes: int
    max_remark_bytes: int
    max_observation_chars: int
    page_bytes: int
    flush_interval_ms: int


class Load(Result):
    """What the daemon holds right now."""

    connections: int
    workers: int


class DaemonInfo(Result):
    name: str
    version: str
    protocol_version: int
    pid: int
    home: str
    socket: str
    sharing: SharingMode
    attached: list[str]
    limits: Limits
    load: Load


class PathParams(Params):
    path: str


class LongJobParams(Params):
    """An absolute `path`. With `progressToken`, `daemon.progress` notifications carry it back."""

    path: str
    progress_token: str | None = None


class Attached(Result):
    sessions: int
    ratings: int
    problems: list[Problem]


class Progress(Result):
    progress_token: str
    done: int
    total: int
