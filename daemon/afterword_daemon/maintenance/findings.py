"""What `afterword doctor` reports."""

from afterword_schemas.base import Result

REPAIR = "`afterword doctor --repair`"


class Finding(Result):
    """What is wrong, where, and what to do. One that is no problem is only worth knowing."""

    code: str
    path: str
    message: str
    remedy: str
    is_problem: bool
    session_id: str | None = None


class Report(Result):
    logs: int
    events: int
    ratings: int
    findings: list[Finding]
