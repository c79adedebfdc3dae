"""Turns a log's events into the records that are shared, for both uploads and previews."""

import itertools
import zlib
from contextlib import closing
from typing import Any, NamedTuple

from afterword_common.masking import Masker
from afterword_daemon.feedback.consent import NO_STEP, Share
from afterword_daemon.index.log import Log
from afterword_schemas import __version__, codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header
from afterword_schemas.sharing import LogRecord

BATCH_BYTES = 512 * 1024
# Bounds the work for a batch, since most chunks are read only to be left out.
_BATCH_EVENTS = 20_000

_BATCH_RECORDS = 512


class Batch(NamedTuple):
    """Encoded events, and the cursor and step after them."""

    header: Header
    events: list[bytes]
    cursor: int
    step: int


def resource_of(user_id: str) -> dict[str, str]:
    return {"service.name": "afterword", "service.version": __version__, "user.id": user_id}


def read_batch(log: Log, share: Share, room: int = BATCH_BYTES) -> Batch:
    """Read the next events of a range. Of a step's chunks only the first is taken.

    An event of more than `room` bytes goes alone, so that a refusal of it costs no other.
    """
    events: list[bytes] = []
    size, cursor, step = 0, share.cursor, share.step
    with closing(log.between(cursor, min(share.until, log.next_seq))) as stored:
        for encoded in itertools.islice(stored, _BATCH_EVENTS):
            event, chunk_step = codec.decode(encoded), None
            if event["type"] == "assistant/chunk" and isinstance(data := event.get("data"), dict):
                chunk_step = _step_key(data.get("turn"), data.get("step"))
            is_withheld = share.remark not in (None, cursor) and _holds_feedback(event)
            if chunk_step != step and not is_withheld:
                if (events and size + len(encoded) > room) or len(events) == _BATCH_RECORDS:
                    break
                events.append(encoded)
                size += len(encoded)
            if event["type"] == "step/start":
                step = NO_STEP
            elif chunk_step is not None:
                step = chunk_step
            cursor += 1
    return Batch(log.header, events, cursor, step)


def records_of(batch: Batch, masker: Masker) -> list[LogRecord]:
    """Return a batch's events as masked log records."""
    header = batch.header
    known = {
        "session.id": header.id,
        "session.cwd": header.cwd,
        "session.parent_id": header.parent_session,
    }
    shared = {key: masker.text(value) for key, value in known.items() if value is not None}
    return [
        LogRecord(
            event["time"],
            {**shared, "event.type": masker.text(event["type"]), "event.seq": event["seq"]},
            masker.value(event.get("data")),
        )
        for event in map(codec.decode, batch.events)
    ]


def _holds_feedback(event: Json) -> bool:
    """Return whether an event has the text of a remark or of a rating's note."""
    match event:
        # The oldest logs keep a remark in the command's arguments.
        case {"type": "command/run", "data": {"name": "feedback", "args": _}}:
            return True
    return str(event["type"]).startswith("feedback/")


def _step_key(turn: Any, step: Any) -> int:
    return zlib.crc32(codec.encode([turn, step]))
