"""Reads one indexed conversation. A read's cost depends on its result, not on the log's size.

Everything here blocks, and sees only durable events. The index says where to look, and the source
is authoritative: when they disagree `Moved` is raised, and the log must be indexed again.
"""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.common.pacing import pace
from afterword_daemon.index.catalog import PAGE_BYTES, Catalog
from afterword_daemon.index.indexer import message_key
from afterword_daemon.index.record import Record
from afterword_daemon.sources.protocol import Mark, Moved, Span
from afterword_schemas import codec, errors
from afterword_schemas.base import Json
from afterword_schemas.messages import message_of
from afterword_schemas.sessions import Event, Message, MessagePage, MessagesParams, Summary

_MAX_MESSAGES = 10_000
# How many marks are fetched at a time: few at first, since most reads are short.
_FIRST_MARKS, _MOST_MARKS = 16, 256
_MARK_AT = "SELECT seq, locator FROM marks WHERE log = ?1 AND seq <= ?2 ORDER BY seq DESC LIMIT 1"


class Target(NamedTuple):
    """A ratable message, and the last message from a person before it."""

    seq: int
    message: Json
    prompt: Json | None


class Log:
    def __init__(
        self, catalog: Catalog, record: Record, parsed: dict[int, Event] | None = None
    ) -> None:
        assert record.header is not None
        self.parsed = parsed or {}
        """Events that indexing has just parsed, by seq. `sync_session` uses and then drops them."""
        self._catalog = catalog
        self._last_target: Target | None = None
        self.record = record
        self.state = record.state
        self.agent = record.agent
        self.writable = record.writable
        self.header = record.header_fields()
        self.encoded_header = record.header

    @property
    def next_seq(self) -> int:
        return self.state.next_seq

    @property
    def compacted_at(self) -> int:
        """Return the seq at which the model's history was last summarised, or -1."""
        return self.state.compacted_at

    @property
    def lineage(self) -> tuple[Any, ...]:
        """Return a key that stays the same for as long as the log only grows."""
        return self.record.address, self.state.rewrites, self.header.created_at

    def summary(self) -> Summary:
        return self._catalog.summary(self.record)

    def check_intact(self, before_seq: int | None = None) -> None:
        """Raise `LogCorrupt` if damage hides any event, or any event below `before_seq`."""
        if self.state.damage and (before_seq is None or before_seq > self.next_seq):
            raise errors.from_json(self.state.damage)

    def events(self, from_seq: int, limit: int | None, room: int = PAGE_BYTES) -> list[bytes]:
        """Return encoded events from `from_seq`: about `room` bytes of them, and at least one."""
        pieces, _ = self.page(from_seq, limit, room, separator=b"\n")
        return b"\n".join(pieces).split(b"\n") if pieces else []

    def page(
        self,
        from_seq: int,
        limit: int | None,
        room: int = PAGE_BYTES,
        *,
        deltas: bool = True,
        separator: bytes = b",",
    ) -> tuple[list[bytes], int]:
        """Return what `events` does in pieces joined by `separator`, and the seq to go on from.

        Without `deltas`, stream chunks are left out, and do not count towards `limit`.
        """
        if from_seq >= self.next_seq:
            self.check_intact()
            return [], self.next_seq
        limit = limit or self.next_seq
        stop = min(self.next_seq, from_seq + limit) if deltas else self.next_seq
        pieces: list[bytes] = []
        source, spans, seq = self.record.root.source, self._spans(from_seq, stop), from_seq
        with closing(source.lines(self.record.address, spans, deltas=deltas)) as stored:
            for count, lines in stored:
                seq += count
                if lines:
                    pieces.append(lines.replace(b"\n", separator) if count > 1 else lines)
                    room, limit = room - len(lines), limit - count
                    if room <= 0 or limit <= 0:
                        return pieces, seq
        if seq != stop:
            raise Moved
        return pieces, seq

    def between(self, start: int, stop: int) -> Generator[bytes, None, None]:
        """Yield encoded events lazily. Closing the generator closes the file."""
        return self.record.root.source.events(self.record.address, self._spans(start, stop))

    def event(self, seq: int) -> Json:
        event: Json = codec.decode(self.events(seq, 1)[0])
        return event

    def target(self, message_id: str) -> Target | None:
        """Read a ratable message back from the source."""
        # A thumb, its note and its category often come as separate requests.
        if self._last_target is None or self._last_target.message["id"] != message_id:
            self._last_target = self.targets([message_id]).get(message_id)
        if self._last_target is None:
            self.check_intact()
        return self._last_target

    def targets(self, message_ids: Collection[str]) -> dict[str, Target]:
        """Read these ratable messages from the intact part, in one pass.

        Of duplicate ids, the first.
        """
        if not (wanted := set(message_ids)):
            return {}
        query = (
            "SELECT seq, prompt FROM nodes INDEXED BY targets"
            " WHERE log = ? AND key IN (SELECT value FROM json_each(?)) ORDER BY seq"
        )
        nodes = self._query(query, str([message_key(each) for each in wanted]))
        found: dict[str, Target] = {}
        for start in range(0, len(nodes), _MOST_MARKS):
            some = nodes[start : start + _MOST_MARKS]
            seqs = sorted({seq for node in some for seq in node if seq is not None})
            messages = {each.seq: message_of(each.type, each.data) for each in self.events_at(seqs)}
            for seq, prompt in some:
                message_id = messages[seq].get("id")
                if isinstance(message_id, str) and message_id in wanted:
                    found.setdefault(message_id, Target(seq, messages[seq], messages.get(prompt)))
            pace()
        return found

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
            "SELECT seq, position FROM nodes"
            f" WHERE log = ?1 AND {bounds} AND seq < ?2 AND is_message AND {visible}"
            f" ORDER BY position {'DESC' if descending else 'ASC'} LIMIT ?4",
            before,
            after,
            limit + 1,
        )
        page = MessagePage(self._page_of([seq for seq, _ in nodes[:limit]]), before)
        if len(page.messages) < len(nodes):
            page.next_cursor = make_cursor(kind, before, nodes[len(page.messages) - 1][1])
        if params.include_request:
            page.request = self._request_before(before)
        return page

    def surface(self) -> list[int]:
        """Return the seqs of the nodes that are on the surface now, in order."""
        query = "SELECT seq FROM nodes WHERE log = ? AND hidden_at IS NULL ORDER BY position"
        return [seq for (seq,) in self._query(query)]

    def last_turn_answers(self) -> Iterator[Target]:
        """Yield the answers to the last prompt that has any, newest first."""
        query = (
            "SELECT seq, prompt FROM nodes WHERE log = ? AND +key IS NOT NULL AND position < ?"
            " ORDER BY position DESC LIMIT ?"
        )
        rows = self._query(query, self.next_seq, _FIRST_MARKS)
        prompt_seq = rows[0][1] if rows else None
        prompt = None if prompt_seq is None else self._message_at(prompt_seq)
        while rows:
            for seq, answered in rows:
                if answered != prompt_seq:
                    return
                yield Target(seq, self._message_at(seq), prompt)
            rows = self._query(query, rows[-1][0], _FIRST_MARKS)

    def _message_at(self, seq: int) -> Json:
        (event,) = self.events_at([seq])
        return message_of(event.type, event.data)

    def last_answer_seq(self, before: int = 2**62) -> int | None:
        rows = self._query(
            "SELECT seq FROM nodes WHERE log = ? AND position < ? AND +key IS NOT NULL"
            " ORDER BY position DESC LIMIT 1",
            before,
        )
        return int(rows[0][0]) if rows else None

    def events_at(self, seqs: Sequence[int]) -> list[Event]:
        """Return the events at these ascending seqs."""
        found = {seq: self.parsed[seq] for seq in seqs if seq in self.parsed}
        if unread := [seq for seq in seqs if seq not in found]:
            for event in map(codec.decode, self._encoded_at(unread)):
                found[event["seq"]] = Event(
                    event["type"], event["seq"], event["time"], event.get("data")
                )
        if found.keys() != set(seqs):
            raise Moved
        return [found[seq] for seq in seqs]

    def _page_of(self, seqs: list[int]) -> list[Message]:
        """Return as many of these messages as fill a page. Sizes are known only after reading."""
        messages: list[Message] = []
        room, step = PAGE_BYTES, _FIRST_MARKS
        while wanted := seqs[len(messages) : len(messages) + step]:
            ordered = sorted(wanted)
            found: dict[int, bytes] = {}
            size = 0
            with closing(self._encoded_at(ordered)) as events:
                for seq, event in zip(ordered, events, strict=False):
                    found[seq], size = event, size + len(event)
                    if size > 2 * PAGE_BYTES and len(found) < len(ordered):
                        break
            if not found:
                raise Moved
            if len(found) < len(ordered):
                step = len(found)
                continue
            for seq in wanted:
                messages.append(_message(found[seq]))
                room -= len(found[seq])
                if room <= 0:
                    return messages
            step = min(4 * step, _MOST_MARKS)
            pace()
        return messages

    def _request_before(self, before: int) -> Json | None:
        query = "SELECT seq FROM requests WHERE log = ? AND seq < ? ORDER BY seq DESC LIMIT 1"
        for (seq,) in self._query(query, before):
            data = self.event(seq).get("data")
            return data.get("header") if isinstance(data, dict) else None
        return None

    def _encoded_at(self, seqs: Sequence[int]) -> Generator[bytes, None, None]:
        """Yield the encoded events at these ascending seqs."""
        with self._catalog.index.reading(self.record.epoch) as database:
            marks = [database.execute(_MARK_AT, (self.record.id, seq)).fetchone() for seq in seqs]
        if None in marks:
            raise Moved
        spans = [Span(Mark(*mark), seq, seq + 1) for mark, seq in zip(marks, seqs, strict=True)]
        return self.record.root.source.events(self.record.address, spans)

    def _spans(self, start: int, stop: int) -> Iterator[Span]:
        if start >= stop:
            return
        rows, count = self._query(_MARK_AT, start), _FIRST_MARKS
        if not rows:
            raise Moved
        mark = Mark(*rows[0])
        query = "SELECT seq, locator FROM marks WHERE log = ? AND seq > ? AND seq < ? ORDER BY seq"
        while rows:
            rows = self._query(f"{query} LIMIT ?", mark.seq, stop, count)
            for row in rows:
                yield Span(mark, start, row[0])
                mark, start = Mark(*row), row[0]
                pace()
            if len(rows) < count:
                break
            count = min(4 * count, _MOST_MARKS)
        yield Span(mark, start, stop)

    def _query(self, query: str, *values: Any) -> list[Any]:
        with self._catalog.index.reading(self.record.epoch) as database:
            return database.execute(query, (self.record.id, *values)).fetchall()


def _message(encoded: bytes) -> Message:
    event = codec.decode(encoded)
    return Message(event["seq"], event["time"], message_of(event["type"], event.get("data")))
