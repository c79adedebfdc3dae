"""One interface to the tables of OpenCode's versions 1 and 2.

Version 2 copies version 1's sessions, with their ids and times, and leaves the old rows. Either
version may then go on with a session, so it is read from the tables that changed it last.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from afterword_daemon.sources.opencode import messages
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import Part
from afterword_schemas import codec
from afterword_schemas.base import Json

Undone = tuple[Any, Any]
"""The ids of the message, and perhaps the part, from which an undo hides a session."""


class Message(NamedTuple):
    parts: list[Part]
    finished: bool
    faults: list[str]

    @property
    def checksum(self) -> int:
        return zlib.crc32(codec.encode(self.parts))


class Tables:
    """The attributes are SQL. A query's one parameter is a session's id."""

    sessions: str
    stamps: str
    """Each session's id, time and count of rows, then whatever else shows a change."""
    origin: str
    """A session's time, folder, spawner, and the session that it is a fork of."""
    order: str
    sums: str
    """Each message's id, then what shows that it was touched."""

    def __init__(self, database: sqlite3.Connection, names: set[str]) -> None:
        self._database = database
        self._names = names

    def rows(self, select: str, *values: str) -> list[Any]:
        return self._database.execute(select, values).fetchall()

    def origin_of(self, session_id: str) -> list[Any]:
        return self.rows(self.origin, session_id)

    def message(self, message_id: str, undone: Undone) -> Message:
        """Read and parse one message."""
        raise NotImplementedError

    def ends_earlier_answers(self, message_id: str) -> bool:
        """Return whether this message shows that no earlier answer will be finished."""
        raise NotImplementedError


class _Version1(Tables):
    sessions = "session"
    # Deleting a row moves no time, and changing a part may not move its session's. Reading every
    # part's time would read most of the file, so that is done for the sessions that were used last.
    stamps = """
    SELECT id, time_updated, (SELECT count(*) FROM part WHERE session_id = s.id), title, revert,
      (SELECT count(*) FROM message WHERE session_id = s.id),
      CASE WHEN id IN (SELECT id FROM session ORDER BY time_updated DESC LIMIT 16)
        THEN (SELECT total(time_updated) FROM part WHERE session_id = s.id) END,
      (SELECT group_concat(time_updated || ' ' || length(data) || ' '
          || (SELECT total(time_updated + length(data)) FROM part WHERE message_id = m.id))
        FROM message AS m WHERE id IN (SELECT id FROM message WHERE session_id = s.id
          ORDER BY time_created DESC, id DESC LIMIT 2))
    FROM session AS s
    """
    origin = "SELECT time_created, directory, parent_id, NULL FROM session WHERE id = ?"
    order = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY 2, 1"
    sums = """
    SELECT message_id, count(*), total(time_updated) FROM part WHERE session_id = ?
    GROUP BY message_id
    """

    def message(self, message_id: str, undone: Undone) -> Message:
        faults: list[str] = []
        message = self._data(message_id, faults)
        rows = list(self._parts(message_id, undone, faults))
        kept_from = None
        if message.get("summary") is True:
            for row in self._parts(str(message.get("parentID")), undone, []):
                kept_from = str(row["tail_start_id"]) if row.get("tail_start_id") else kept_from
        parts = messages.parts_v1(message_id, message, rows, kept_from)
        return Message(parts, not message or messages.is_finished_v1(message, rows), faults)

    def ends_earlier_answers(self, message_id: str) -> bool:
        return self._data(message_id, []).get("role") == "assistant"

    def _data(self, message_id: str, faults: list[str]) -> Json:
        found = self.rows("SELECT data FROM message WHERE id = ?", message_id)
        return object_in(found[0][0], faults) if found else {}

    def _parts(self, message_id: str, undone: Undone, faults: list[str]) -> Iterator[Json]:
        select = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
        for part_id, data in self.rows(select, message_id):
            if (message_id, part_id) == undone:
                return
            yield object_in(data, faults)


class _Version2(Tables):
    sessions = "session_v2"
    stamps = """
    SELECT id, time_updated, (SELECT count(*) FROM session_message WHERE session_id = s.id),
      title, revert,
      CASE WHEN id IN (SELECT id FROM session_v2 ORDER BY time_updated DESC LIMIT 16)
        THEN (SELECT total(time_updated) FROM session_message WHERE session_id = s.id) END,
      (SELECT group_concat(time_updated || ' ' || length(data)) FROM session_message
        WHERE id IN (SELECT id FROM session_message WHERE session_id = s.id
          ORDER BY seq DESC LIMIT 2))
    FROM session_v2 AS s
    """
    origin = (
        "SELECT time_created, directory, parent_id, fork_session_id FROM session_v2 WHERE id = ?"
    )
    order = "SELECT id, time_created FROM session_message WHERE session_id = ? ORDER BY seq"
    sums = "SELECT id, time_updated FROM session_message WHERE session_id = ?"

    def message(self, message_id: str, undone: Undone) -> Message:
        faults: list[str] = []
        found = self.rows("SELECT type, data FROM session_message WHERE id = ?", message_id)
        kind, data = found[0] if found else (None, "{}")
        message = object_in(data, faults)
        if kind == "assistant" and "session_part" in self._names:
            # An option of 2.2 moves an answer's content into rows of its own.
            select = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal"
            if moved := self.rows(select, message_id):
                message["content"] = [object_in(each, faults) for (each,) in moved]
        finished = not message or messages.is_finished_v2(kind, message)
        return Message(messages.parts_v2(message_id, kind, message), finished, faults)

    def ends_earlier_answers(self, message_id: str) -> bool:
        select = "SELECT 1 FROM session_message WHERE id = ? AND type IN ('assistant', 'idle')"
        return bool(self.rows(select, message_id))


def all_tables(database: sqlite3.Connection) -> list[Tables]:
    """Return the versions that a file has, the older first. With neither, queries will fail."""
    names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    versions = [each for each in (_Version1, _Version2) if each.sessions in names]
    return [each(database, names) for each in versions or [_Version1]]


def tables_of(database: sqlite3.Connection, session_id: str) -> Tables:
    """Return the version that changed a session last."""

    def changed(tables: Tables) -> int:
        found = tables.rows(f"SELECT time_updated FROM {tables.sessions} WHERE id = ?", session_id)
        return (content.parse_time(found[0][0]) or 0) if found else -1

    return max(all_tables(database), key=changed)


def object_in(data: object, faults: list[str]) -> Json:
    """Decode a row's JSON object. If it is damaged, add the reason to `faults`."""
    try:
        return content.decode(content.OBJECT, str(data).encode())
    except ValueError as error:
        faults.append(str(error))
        return {}
