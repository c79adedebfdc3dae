"""Params and results of `daemon.*`."""

from afterword_schemas.base import Params, Problem, Result
from afterword_schemas.sharing import SharingMode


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


class AttachParams(LongJobParams):
    """`path` is an agent's folder, the sessions folder inside it, or one transcript.

    With `agent`, a folder that holds no conversation yet is attached as that agent's.
    """

    agent: str | None = None


class Attached(Result):
    """`path` is the folder or file that was attached, which may be a parent of the one given."""

    sessions: int
    ratings: int
    problems: list[Problem]
    agent: str | None = None
    path: str | None = None


class BackedUp(Result):
    sessions: int
    ratings: int
    bytes: int


class Progress(Result):
    progress_token: str
    done: int
    total: int
