"""`feedback.jsonl`, the journal of DSH's community feedback plugin. No I/O."""

import codecs
import datetime
from typing import Any

import msgspec

from afterword_daemon.sources.dsh.outside_feedback import (
    PLUGIN,
    Consumed,
    Delete,
    FeedbackChange,
    Observation,
    Put,
    read_item,
)
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER, Id, Problem
from afterword_schemas.feedback import Rating
from afterword_schemas.text import is_well_formed, trim, well_formed

# The plugin's own, then its forerunner's. Only the first that exists is read.
PATHS = ("data/dsh-feedback-combined/feedback.jsonl", "data/dsh-feedback-bridge/feedback.jsonl")


class _Row(msgspec.Struct, rename="camel"):
    kind: str
    ts: int | float | str
    session_id: Id
    message_id: Id | None = None
    rating: Rating | None = None
    note: str | None = None
    version: Id | None = None
    scope: str | None = None
    delivered_to: Id | None = None


def parse(content: bytes, path: str) -> tuple[dict[str, list[FeedbackChange]], list[Problem]]:
    """Return each session's changes in the file's order, and the lines that were skipped."""
    sessions: dict[str, list[FeedbackChange]] = {}
    problems: list[Problem] = []
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).split(b"\n"), 1):
        if not line.strip() or line.lstrip().startswith(b"#"):
            continue
        try:
            value = codec.decode(line)
            row = msgspec.convert(value, _Row)
            change = _change(row, value, path)
        except (ValueError, OverflowError, RecursionError) as error:
            problems.append(Problem(path, "bad-line", f"Line {number} was skipped: {error}."))
        else:
            sessions.setdefault(row.session_id, []).append(change)
    return sessions, problems


def _change(row: _Row, value: dict[str, Any], path: str) -> FeedbackChange:
    ids = (row.session_id, row.message_id, row.version, row.delivered_to)
    if not is_well_formed("".join(filter(None, ids))):
        raise ValueError("an id holds half of a surrogate pair")
    time = _milliseconds(row.ts)
    if row.kind == "rating":
        return Put(read_item({"createdAt": time, "updatedAt": time, **value}), PLUGIN, path)
    if row.kind == "recorded":
        if not trim(row.note or ""):
            raise ValueError("it has no note")
        note = well_formed(row.note or "")
        return Observation(time, note, row.rating, "global" if row.scope == "global" else "session")
    if row.kind not in ("consumed", "deleted"):
        raise ValueError(f"its kind, {row.kind[:40]!r}, is unknown")
    if row.message_id is None:
        raise ValueError("it has no messageId")
    if row.kind == "deleted":
        return Delete(row.message_id, time, PLUGIN)
    return Consumed(time, row.message_id, row.version, row.delivered_to)


def _milliseconds(ts: int | float | str) -> int:
    """Parse Unix milliseconds or ISO 8601. A time without a zone is local, as in JavaScript."""
    if isinstance(ts, str):
        ts = int(ts) if ts.isdigit() else datetime.datetime.fromisoformat(ts).timestamp() * 1000
    if not 0 <= ts <= MAX_SAFE_INTEGER:
        raise ValueError("its ts is out of range")
    return round(ts)
