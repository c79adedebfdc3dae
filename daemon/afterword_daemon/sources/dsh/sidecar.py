"""`storages/message_feedback.json`, where DSH up to 0.1.2 keeps ratings. No I/O."""

import codecs
from typing import Any

from afterword_daemon.sources.dsh.outside_feedback import (
    SIDECAR,
    FeedbackChange,
    Put,
    SidecarRow,
    read_item,
)
from afterword_schemas import codec
from afterword_schemas.base import Problem
from afterword_schemas.sessions import Header

PATH = "storages/message_feedback.json"


def parse(content: bytes, path: str) -> tuple[dict[str, Any], list[Problem]]:
    """Return each session's unchecked row, and any problems."""
    try:
        rows = codec.decode(content.removeprefix(codecs.BOM_UTF8))["tables"].get("sessions", {})
        return dict(rows.items()), []
    except (ValueError, RecursionError) as error:
        reason = f"it is not JSON: {error}"
    except (KeyError, TypeError, AttributeError):
        reason = "it has no tables.sessions"
    return {}, [Problem(path, "bad-sidecar", f"No rating was read from {path}: {reason}.")]


def changes(
    row: Any, header: Header, path: str, mtime: int
) -> tuple[list[FeedbackChange], list[Problem]]:
    """Return a row's changes, if it names this session's `createdAt` and, in v0, its `cwd`."""
    if not (
        isinstance(row, dict)
        and isinstance(row.get("session"), dict)
        and isinstance(row.get("items"), list)
    ):
        message = f"The ratings of session {header.id!r} were skipped: its row is malformed."
        return [], [Problem(path, "bad-item", message)]
    owner = row["session"]
    # The releases that can move a session to another workspace have upgraded its log first.
    is_in_place = owner.get("cwd") == header.cwd or header.version > 0
    if owner.get("createdAt") != header.created_at or not is_in_place:
        return [], []
    puts, problems = [], []
    for number, value in enumerate(row["items"]):
        try:
            puts.append(Put(read_item(value), SIDECAR, path))
        except ValueError as error:
            name = value.get("messageId") if isinstance(value, dict) else None
            message = f"Item {number} ({name!r}) of session {header.id!r} was skipped: {error}."
            problems.append(Problem(path, "bad-item", message))
    if problems:
        # An item that cannot be read has not been deleted.
        return [*puts], problems
    return [*puts, SidecarRow(frozenset(put.item.message_id for put in puts), mtime)], []
