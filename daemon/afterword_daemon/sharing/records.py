"""From a log to the records that leave the machine. Uploads and previews both come from here."""

import zlib
from contextlib import closing
from typing import Any, NamedTuple

from afterword_daemon.index.log import Log
from afterword_daemon.logformat import packing
from afterword_daemon.logformat.rows import encoded_events
from afterword_schemas import __version__, codec
from afterword_schemas.masking import Masker
from afterword_schemas.sessions import Header
from afterword_schemas.sharing import LogRecord

NO_STEP = -1
BATCH_BYTES = 512 * 1024

_BATCH_RECORDS = 512


class Batch(NamedTuple):
    """Encoded events, and the cursor and step after them."""

    header: Header
    events: list[bytes]
    cursor: int
    step: int


def resource_of(user_id: str) -> dict[str, str]:
    return {"service.name": "afterword", "service.version": __version__, "user.id": user_id}


def read_batch(log: Log, cursor: int, until: int, step: int, room: int = BATCH_BYTES) -> Batch:
    """Events from `cursor`, below `until`. Of a step's chunks only the first is taken.

    An event of more than `room` bytes goes alone, so that a refusal of it costs no other.
    """
    events: list[bytes] = []
    size = 0
    with closing(log.rows(cursor)) as rows:
        for row in rows:
            is_full = size > 0 and size + len(row.line) > room
            if cursor >= until or is_full or len(events) == _BATCH_RECORDS:
                break
            content, chunk_step = row.content, None
            if isinstance(content, packing.Run):
                chunk_step = _step_key(content.stream.turn, content.stream.step)
            elif content.type == "assistant/chunk" and isinstance(content.data, dict):
                chunk_step = _step_key(content.data.get("turn"), content.data.get("step"))
            elif content.type == "step/start":
                step = NO_STEP
            if chunk_step != step:
                events.append(next(encoded_events(row, cursor)))
            step = step if chunk_step is None else chunk_step
            cursor, size = min(row.stop, until), size + len(row.line)
    return Batch(log.header, events, cursor, step)


def records_of(batch: Batch, masker: Masker) -> list[LogRecord]:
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


def _step_key(turn: Any, step: Any) -> int:
    return zlib.crc32(codec.encode([turn, step]))
