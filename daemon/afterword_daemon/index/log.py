"""Reading one indexed log. No read costs more as the log grows, unless it returns more.

Everything here blocks, and sees only durable events. The index says where to look, and the file
has the last word: when they disagree `Mismatch` is raised, and the log must be indexed again.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.index.catalog import PAGE_BYTES, Catalog, Record
from afterword_daemon.index.indexer import corruption, message_key
from afterword_daemon.index.locate import opened_log
from afterword_daemon.index.notices import Notice
from afterword_daemon.index.state import is_writable, summarize
from afterword_daemon.logformat.frames import Block, Damage, LogFile, Place
from afterword_daemon.logformat.header import read_header
from afterword_daemon.logformat.rows import (
    Row,
    StoredEvent,
    encoded_events,
    parse_blocks,
    parse_line,
)
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.errors import FormatUnsupported
from afterword_schemas.messages import message_of
from afterword_schemas.sessions import Message, MessagePage, MessagesParams, Summary

_MAX_MESSAGES = 10_000
_SLICE = 256


class Mismatch(Exception):
    """The file does not hold what the index says."""


class Target(NamedTuple):
    """A ratable message, and the last message from a person before it."""

    seq: int
    message: Json
    prompt: Json | None


class Log:
    def __init__(self, catalog: Catalog, record: Record) -> None:
        assert record.header is not None
        self._catalog = catalog
        self.record = record
        self.state = record.state
        self.header = record.header_fields()
        self.encoded_header = record.header

    @property
    def next_seq(self) -> int:
        return self.state.next_seq

    @property
    def agent(self) -> str:
        return "dsh" if self.record.folder.home.rank else "afterword"

    @property
    def writable(self) -> bool:
        return is_writable(self.record.folder.home.rank, self.state)

    @property
    def lineage(self) -> tuple[Any, ...]:
        """Stays the same for as long as the log only grows."""
        stamp = self.state.stamp
        return stamp.file, stamp.inode, self.state.rewrites, self.header.created_at

    def summary(self) -> Summary:
        return summarize(self.record.folder.home.rank, self.encoded_header, self.state)

    def check_intact(self, before_seq: int | None = None) -> None:
        """Raises `LogCorrupt` if damage hides any event, or any event below `before_seq`."""
        if self.state.damage and (before_seq is None or before_seq > self.next_seq):
            raise corruption(self.record.path, *self.state.damage, self.next_seq)

    def events(self, from_seq: int, limit: int | None, room: int = PAGE_BYTES) -> list[bytes]:
        """Encoded events from `from_seq`: about `room` bytes of them, and at least one."""
        if from_seq >= self.next_seq:
            self.check_intact()
            return []
        wanted = min(self.next_seq - from_seq, limit or self.next_seq)
        events: list[bytes] = []
        with closing(self.rows(from_seq)) as rows:
            for row in rows:
                members = encoded_events(row, from_seq)
                # A row can hold any number of events, each as long as the row.
                step = max(1, min(_SLICE, room // len(row.line)))
                while part := list(islice(members, min(step, wanted - len(events)))):
                    events += part
                    room -= sum(map(len, part))
                    if room <= 0 or len(events) == wanted:
                        return events
        raise Mismatch

    def rows(self, from_seq: int) -> Generator[Row, None, None]:
        """The rows from the one that holds `from_seq`. Closing the generator closes the file."""
        if from_seq >= self.next_seq:
            return
        marks = self._query(
            "SELECT seq, offset, at FROM marks WHERE log = ? AND seq <= ?"
            " ORDER BY seq DESC LIMIT 1",
            from_seq,
        )
        if not marks:
            raise Mismatch
        seq, offset, at = marks[0]
        with self._file() as file:
            for row in parse_blocks(file.blocks(Place(offset, at), checked=True), seq):
                if row.stop > from_seq:
                    yield row
                if row.stop >= self.next_seq:
                    return
        raise Mismatch

    def event(self, seq: int) -> Json:
        event: Json = codec.decode(self.events(seq, 1)[0])
        return event

    def target(self, message_id: str) -> Target | None:
        """Read the header and a ratable message back from the file."""
        nodes = self._query(
            "SELECT seq, offset, at, prompt FROM nodes INDEXED BY targets"
            " WHERE log = ? AND key = ? ORDER BY position",
            message_key(message_id),
        )
        for seq, offset, at, prompt_seq in nodes:
            places = self._query(
                "SELECT seq, offset, at FROM nodes WHERE log = ?1 AND position = ?2 AND seq = ?2",
                prompt_seq,
            )
            with self._file() as file:
                if read_header(file, self.record.path).encoded != self.encoded_header:
                    raise Mismatch
                events = _events_at(file, [(seq, offset, at), *places])
            message, *prompt = (message_of(event.type, event.data) for event in events)
            if message.get("id") == message_id:
                return Target(seq, message, prompt[0] if prompt else None)
        self.check_intact()
        return None

    def messages(self, params: MessagesParams) -> MessagePage:
        kind = f"{params.view or 'transcript'}-{params.order or 'asc'}"
        descending = params.order == "desc"
        before, after = params.before_seq, 2**62 if descending else -1
        if params.cursor is not None:
            before, after = read_cursor(kind, params.cursor, 2)
        self.check_intact(before)
        before = self.next_seq if before is None else min(before, self.next_seq)
        visible = "ifnull(hidden_at, ?2) >= ?2" if params.view == "model" else "position = seq"
        bounds = "position < min(?2, ?3)" if descending else "position > ?3 AND position < ?2"
        limit = min(params.limit or _MAX_MESSAGES, _MAX_MESSAGES)
        nodes = self._query(
            "SELECT seq, offset, at, size, position FROM nodes"
            f" WHERE log = ?1 AND {bounds} AND seq < ?2 AND is_message AND {visible}"
            f" ORDER BY position {'DESC' if descending else 'ASC'} LIMIT ?4",
            before,
            after,
            limit + 1,
        )
        count, room = 0, PAGE_BYTES
        while count < min(limit, len(nodes)) and room > 0:
            room -= nodes[count][3]
            count += 1
        requests = []
        if params.include_request:
            requests = self._query(
                "SELECT seq, offset, at FROM marks INDEXED BY requests"
                " WHERE log = ? AND seq < ? AND is_request ORDER BY seq DESC LIMIT 1",
                before,
            )
        with self._file() as file:
            events = _events_at(file, [node[:3] for node in nodes[:count]] + requests)
        messages = [Message(e.seq, e.time, message_of(e.type, e.data)) for e in events[:count]]
        page = MessagePage(messages, before)
        if count < len(nodes):
            page.next_cursor = make_cursor(kind, before, nodes[count - 1][4])
        if requests and isinstance(events[-1].data, dict):
            page.request = events[-1].data.get("header")
        return page

    def surface(self) -> list[int]:
        """The seqs of the nodes that are on the surface now, in order."""
        query = "SELECT seq FROM nodes WHERE log = ? AND hidden_at IS NULL ORDER BY position"
        return [seq for (seq,) in self._query(query)]

    def notices(self) -> list[Notice]:
        rows = self._query("SELECT notice FROM notices WHERE log = ? ORDER BY seq")
        return [msgspec.convert(codec.decode(notice), Notice) for (notice,) in rows]

    def mark_taken_in(self) -> None:
        """The feedback store knows this log and its notices."""
        self.state.is_new = self.state.has_notices = False
        with self._catalog.index.changing(self.record.epoch) as database:
            database.execute("DELETE FROM notices WHERE log = ?", (self.record.id,))
            self._catalog.save_within(database, self.record)

    def _query(self, query: str, *values: Any) -> list[Any]:
        with self._catalog.index.reading(self.record.epoch) as database:
            return database.execute(query, (self.record.id, *values)).fetchall()

    @contextmanager
    def _file(self) -> Iterator[LogFile]:
        stamp = self.state.stamp
        with opened_log(self.record, stamp.inode) as fd:
            try:
                yield LogFile(fd, stamp.size, compressed=stamp.file.endswith(".zstd"))
            except (Damage, FormatUnsupported):
                raise Mismatch from None


def _events_at(file: LogFile, nodes: Sequence[tuple[int, int, int]]) -> list[StoredEvent]:
    """The event at each `(seq, offset, at)`, decompressing each frame once."""
    found: dict[int, StoredEvent] = {}
    blocks: Iterator[Block] = iter(())
    block: Block | None = None
    for seq, offset, at in sorted(nodes):
        while block and block.place.offset == offset and at >= block.place.at + len(block.text):
            block = next(blocks, None) if block.end is None else None
        if block is None or block.place.offset != offset:
            blocks = file.blocks(Place(offset, at), checked=True)
            block = next(blocks, None)
        if block is None:
            raise Mismatch
        start = at - block.place.at
        try:
            event = parse_line(block.text[start : block.text.find(b"\n", start) + 1 or None])
        except (ValueError, RecursionError):
            raise Mismatch from None
        if not isinstance(event, StoredEvent) or event.seq != seq:
            raise Mismatch
        found[seq] = event
    return [found[seq] for seq, _, _ in nodes]
