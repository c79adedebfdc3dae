"""Brings a log's index up to date with its file, from where it stopped."""

import contextlib
import os
import sqlite3
import zlib
from typing import Any

from afterword_daemon.index.catalog import Catalog, Record
from afterword_daemon.index.folders import OWN, Stamp
from afterword_daemon.index.notices import NOTICED_TYPES, notice_of
from afterword_daemon.logformat.frames import Damage, LogFile, Place
from afterword_daemon.logformat.rows import Row, StoredEvent, parse_block
from afterword_daemon.platform import disk
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.messages import SURFACE_TYPES, message_of, message_text, source_of
from afterword_schemas.sessions import OpenTurn
from afterword_schemas.text import well_formed

# A read parses at most this much text before the first event that it wants.
_MARK_BYTES = 16 * 1024
# Progress is committed this often, so that no transaction holds the index for long.
_COMMIT_BYTES = 512 * 1024
_TITLE_CHARS = 200
_FALLBACK_TITLE_CHARS = 80


def message_key(message_id: str) -> int:
    """Short, since whoever finds a node by it goes on to compare the id in the log."""
    return zlib.crc32(message_id.encode(errors="surrogatepass")) - 2**31


def fingerprint(fd: int, resume: Place) -> int:
    return zlib.crc32(os.pread(fd, min(resume.offset, 32), max(0, resume.offset - 32)))


def corruption(path: str, offset: int, reason: str, next_seq: int) -> LogCorrupt:
    intact = f"Its first {next_seq} events are intact. " if next_seq else ""
    return LogCorrupt(
        f"{path} is damaged at byte {offset}: {reason}. {intact}Run `afterword doctor`.",
        path=path,
        offset=offset,
        nextSeq=next_seq,
    )


def catch_up(catalog: Catalog, record: Record, fd: int, stamp: Stamp, *, synced: bool) -> None:
    """Index the open file up to `stamp.size`. After an error `record` must not be used again.

    Bytes that outlived a killed writer may not be on disk, so unless the caller has `synced`
    them that happens here: whatever the index knows is durable.
    """
    state = record.state
    if record.folder.home.rank != OWN:
        # A read-only file system may refuse, and has nothing to sync.
        with contextlib.suppress(OSError):
            disk.sync(fd)
    elif not synced:
        disk.sync(fd)
        if not state.caught_up:
            record.folder.sync_names()
    state.stamp, state.caught_up = stamp, False
    indexer = _Indexer(catalog, record, fd)
    file = LogFile(fd, stamp.size, compressed=stamp.file.endswith(".zstd"))
    try:
        for block in file.blocks(state.resume):
            for row in parse_block(block, state.next_seq):
                indexer.follow(row)
            if block.end is not None:
                state.resume = Place(block.end)
                if indexer.uncommitted_bytes >= _COMMIT_BYTES:
                    indexer.commit()
    except Damage as damage:
        if damage.tail:
            state.resume = Place(damage.offset)
        else:
            state.damage = (damage.offset, well_formed(damage.reason))
            record.problem = corruption(record.path, *state.damage, state.next_seq).to_json()
    state.caught_up = True
    indexer.commit()


class _Indexer:
    def __init__(self, catalog: Catalog, record: Record, fd: int) -> None:
        self._catalog = catalog
        self._record = record
        self._fd = fd
        self._state = record.state
        self._header = record.header_fields()
        self.uncommitted_bytes = 0
        self._marks: list[tuple[Any, ...]] = []
        self._nodes: list[tuple[tuple[int, int] | None, list[Any]]] = []
        self._notices: list[tuple[Any, ...]] = []
        self._seed_end: int | None = None
        if self._state.next_seq == 0:
            self._state.updated_at = self._header.created_at

    def follow(self, row: Row) -> None:
        state, content = self._state, row.content
        is_request = isinstance(content, StoredEvent) and content.type == "request/header"
        if row.first == 0 or is_request or state.unmarked_bytes >= _MARK_BYTES:
            self._marks.append((self._record.id, row.first, *row.place, is_request))
            state.unmarked_bytes = 0
        # Each line counts for more than its length, since it may be a frame to itself.
        state.unmarked_bytes += len(row.line) + 64
        self.uncommitted_bytes += len(row.line)
        state.next_seq = row.stop
        time = content.time if isinstance(content, StoredEvent) else content.times[-1]
        state.updated_at = min(max(time, self._header.created_at), MAX_SAFE_INTEGER)
        if isinstance(content, StoredEvent):
            data = content.data if isinstance(content.data, dict) else {}
            if content.type in SURFACE_TYPES:
                self._follow_message(row, content)
            elif content.type not in NOTICED_TYPES:
                self._follow_structure(content, data)
            elif notice := notice_of(content, data, self._header, state):
                self._notices.append((self._record.id, content.seq, codec.encode(notice)))
                state.has_notices = True

    def commit(self) -> None:
        self._state.fingerprint = fingerprint(self._fd, self._state.resume)
        with self._catalog.index.changing(self._record.epoch) as database:
            self._catalog.save_within(database, self._record)
            database.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?)", self._marks)
            self._store_nodes(database)
            database.executemany("INSERT INTO notices VALUES (?, ?, ?)", self._notices)
            if self._seed_end is not None:
                query = "DELETE FROM notices WHERE log = ? AND seq < ?"
                database.execute(query, (self._record.id, self._seed_end))
        self._marks, self._nodes, self._notices = [], [], []
        self._seed_end = None
        self.uncommitted_bytes = 0

    def _follow_structure(self, event: StoredEvent, data: Json) -> None:
        state = self._state
        if event.type == "turn/start":
            state.last_turn = _whole(data.get("turn"))
            state.open_turn = OpenTurn(state.last_turn or 0, event.seq)
        elif event.type == "turn/end":
            state.open_turn = None
        elif event.type in ("step/start", "step/end") and state.open_turn:
            state.open_turn.step = _whole(data.get("step")) if event.type == "step/start" else None
        elif event.type == "session/title" and isinstance(data.get("title"), str):
            state.title = well_formed(data["title"][:_TITLE_CHARS])
        elif event.type == "session/end-seed" and data.get("inherited") is True:
            state.seed_ended, self._seed_end = True, event.seq

    def _follow_message(self, row: Row, event: StoredEvent) -> None:
        state, op = self._state, event.surface_op
        message = message_of(event.type, event.data)
        hides = key = prompt = None
        if isinstance(op, dict):
            start = _whole(op.get("start", op.get("startSeq")))
            end = _whole(op.get("end", op.get("endSeq")))
            hides = None if start is None or end is None else (start, end)
        elif op != "append":
            return
        elif event.type == "assistant/message":
            if message.get("content") and isinstance(message.get("id"), str):
                key, prompt = message_key(message["id"]), state.last_prompt
        elif event.type == "user/message" and source_of(message, "kind") == "user":
            state.last_prompt = event.seq
            if state.title is None:
                words = " ".join(message_text(message)[:1000].split())
                state.title = well_formed(words[:_FALLBACK_TITLE_CHARS]) or None
        is_message = bool(message.get("content")) or event.type in ("user/message", "tool/result")
        values = [event.seq, event.seq, *row.place, len(row.line), is_message, key, prompt]
        self._nodes.append((hides, [self._record.id, *values]))

    def _store_nodes(self, database: sqlite3.Connection) -> None:
        insert = "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
        appended: list[list[Any]] = []
        for hides, values in self._nodes:
            if hides is not None:
                database.executemany(insert, appended)
                appended = []
                first, last = (self._position(database, seq) for seq in hides)
                if first is not None and last is not None:
                    values[1] = first
                    database.execute(
                        "UPDATE nodes SET hidden_at = ?"
                        " WHERE log = ? AND position BETWEEN ? AND ? AND hidden_at IS NULL",
                        (values[2], self._record.id, first, last),
                    )
            appended.append(values)
        database.executemany(insert, appended)

    def _position(self, database: sqlite3.Connection, seq: int) -> int | None:
        row = database.execute(
            "SELECT position FROM nodes WHERE log = ?1 AND position = ?2 AND seq = ?2 UNION ALL"
            " SELECT position FROM nodes INDEXED BY replacements"
            " WHERE log = ?1 AND seq = ?2 AND position != seq",
            (self._record.id, seq),
        ).fetchone()
        return None if row is None else int(row[0])


def _whole(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= MAX_SAFE_INTEGER else None
