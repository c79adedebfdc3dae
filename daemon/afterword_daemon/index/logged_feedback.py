"""Picks out the feedback that a log itself holds, as it is indexed. No I/O.

It waits in the index until the feedback store has taken it in.
"""

from typing import Any, Literal, NamedTuple

from afterword_daemon.index.state import LogState
from afterword_schemas.base import Json
from afterword_schemas.sessions import Event, Header
from afterword_schemas.text import well_formed

FEEDBACK_TYPES = frozenset(
    {
        "feedback/record",
        "feedback/message-put",
        "feedback/message-delete",
        "command/run",
        "command/done",
    }
)


class LoggedFeedback(NamedTuple):
    """`number` counts a log's remarks. Unlike `seq`, it survives a format upgrade."""

    kind: Literal["remark", "put", "delete"]
    seq: int
    time: int
    number: int
    data: dict[str, Any]


def feedback_in(event: Event, data: Json, header: Header, state: LogState) -> LoggedFeedback | None:
    """Follow one event of `FEEDBACK_TYPES`, updating `state`."""
    if event.type.startswith("feedback/message-"):
        if data.get("sessionId") != header.id:
            return None
        kind: Literal["put", "delete"] = "put" if event.type.endswith("put") else "delete"
        return LoggedFeedback(kind, event.seq, event.time, 0, data)

    command_id = well_formed(str(data.get("commandId")))
    if event.type == "command/run":
        if data.get("name") == "feedback" and isinstance(data.get("args"), str):
            state.open_command = (command_id, well_formed(data["args"]))
        return None
    if event.type == "command/done":
        if state.open_command is None or state.open_command[0] != command_id:
            return None
        succeeded = data.get("kind") == "success"
        data, state.open_command = {"text": state.open_command[1]}, None
        if not succeeded:
            return None
    else:
        state.open_command = None

    state.remarks_seen += 1
    inherited = event.seq < (header.seed_length or 0) or (header.is_seeded and not state.seed_ended)
    return (
        None
        if inherited
        else LoggedFeedback("remark", event.seq, event.time, state.remarks_seen, data)
    )
