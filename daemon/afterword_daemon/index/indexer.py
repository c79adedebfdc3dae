"""Brings a conversation's index up to date with its source, from where it stopped.

Each portion is one transaction, so the index is always whole up to its checkpoint.
"""

import sqlite3
import zlib
from contextlib import closing
from typing import Any

from afterword_daemon.common.pacing import pace
from afterword_daemon.common.sql import insert_rows
from afterword_daemon.index import actions, fulltext
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import IndexLost
from afterword_daemon.index.locate import start_again
from afterword_daemon.index.record import Record
from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import Moved, Portion
from afterword_schemas import codec
from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.errors import FormatUnsupported, LogCorrupt
from afterword_schemas.messages import SURFACE_TYPES, message_of, message_text, source_of
from afterword_schemas.sessions import Event, OpenTurn
from afterword_schemas.text import well_formed

_TITLE_CHARS = 200
_FALLBACK_TITLE_CHARS = 80
_MAX_SKIPPED = 10


FEEDBACK_TYPES = frozenset(
    {
        "feedback/record",
        "feedback/message-put",
        "feedback/message-delete",
        "command/run",
        "command/done",
    }
)

_IMPORTED_TYPES = FEEDBACK_TYPES | {"user/message", "assistant/message"}
_Node = tuple[int, int, int, int, int | None, int | None]
"""A row of `nodes`: log, position, seq, is_message, key and prompt."""


def message_key(message_id: str) -> int:
    """Hash a message id. Collisions do no harm, since a lookup goes on to compare the ids."""
    return zlib.crc32(message_id.encode(errors="surrogatepass")) - 2**31


def index_new_events(
    catalog: Catalog, record: Record, stamp: Stamp
) -> tuple[Record, dict[int, Event]]:
    """Index up to `stamp`, and return the row, which is a new one if indexing had to restart.

    Also return, by seq, the parsed events that importing feedback will ask for: all feedback
    events, and the messages of the last portion.

    After an error `record` must not be used again.
    """
    parsed: dict[int, Event] = {}
    if not record.state.can_resume:
        record = _started_again(catalog, record, stamp)
    try:
        with closing(record.root.source.read(record.address, record.state.checkpoint)) as portions:
            for portion in portions:
                if portion.replaced:
                    record, parsed = _started_again(catalog, record, stamp), {}
                if portion.is_last:
                    record.state.stamp, record.state.caught_up = stamp, True
                _PortionIndexer(record, portion).store(catalog)
                if record.state.feedback_seqs or record.state.is_new:
                    wanted = _IMPORTED_TYPES if portion.is_last else FEEDBACK_TYPES
                    parsed |= {each.seq: each for each in portion.events if each.type in wanted}
                if portion.is_last:
                    return record, parsed
                pace()
    except (FileNotFoundError, Moved):
        raise IndexLost from None
    except (LogCorrupt, FormatUnsupported) as error:
        record.state.damage = error.to_json()
    record.state.stamp, record.state.caught_up = stamp, True
    catalog.save(record)
    return record, parsed


def _started_again(catalog: Catalog, old: Record, stamp: Stamp) -> Record:
    record = start_again(catalog, old, stamp)
    if not record.listed or record.session_id != old.session_id:
        raise IndexLost
    return record


class _PortionIndexer:
    """Works out a portion's rows and updates the record's state, before the index is locked."""

    def __init__(self, record: Record, portion: Portion) -> None:
        self._record = record
        self._portion = portion
        self._state = state = record.state
        self._nodes: list[_Node] = []
        self._replacements: dict[int, tuple[int, int]] = {}
        """The first and last seq that a node hides, by the node's index."""
        self._requests: list[tuple[int, int]] = []
        self._words = fulltext.Additions(record.id)
        self._actions = actions.Additions(record.id, record.agent)
        header = None if portion.header is None else codec.encode(portion.header)
        self._has_new_header = header not in (None, record.header)
        if self._has_new_header:
            record.header, state.kept_seq, state.kept_ends, state.is_new = header, 0, [], True
        self._header = record.header_fields()
        time = self._header.created_at if state.next_seq == 0 else state.updated_at
        for event in portion.events:
            is_new = event.seq >= state.next_seq
            if is_new:
                time = event.time
            else:
                state.kept_seq = min(state.kept_seq, event.seq)
            if event.type in SURFACE_TYPES:
                self._add_message(event)
            elif is_new:
                self._add_other(event)
        time = time if portion.last_time is None else portion.last_time
        state.updated_at = min(max(time, self._header.created_at), MAX_SAFE_INTEGER)
        state.checkpoint, state.next_seq = portion.checkpoint, portion.next_seq
        state.skipped = [*state.skipped, *portion.problems][:_MAX_SKIPPED]

    def store(self, catalog: Catalog) -> None:
        log = self._record.id
        with catalog.index.transaction(self._record.epoch) as database:
            catalog.save_within(database, self._record, header_too=self._has_new_header)
            marks = [(log, *mark) for mark in self._portion.marks]
            insert_rows(database, "REPLACE INTO marks VALUES {}", marks)
            self._store_nodes(database)
            self._words.store(database)
            self._actions.store(database)
            insert_rows(database, "INSERT INTO requests VALUES {}", self._requests)

    def _add_other(self, event: Event) -> None:
        state, data = self._state, event.data if isinstance(event.data, dict) else {}
        if event.type == "turn/start":
            state.last_turn = _whole(data.get("turn"))
            state.open_turn = OpenTurn(state.last_turn or 0, event.seq)
        elif event.type == "turn/end":
            state.open_turn = None
            if event.seq >= self._portion.first_own_seq:
                self._actions.add_turn_end(event, data)
        elif event.type in ("step/start", "step/end") and state.open_turn:
            state.open_turn.step = _whole(data.get("step")) if event.type == "step/start" else None
        elif event.type in ("compaction/summary", "compaction/end"):
            state.compacted_at = event.seq
        elif event.type == "request/header":
            self._requests.append((self._record.id, event.seq))
        elif event.type == "session/title" and isinstance(data.get("title"), str):
            state.title = _shortened(data["title"], _TITLE_CHARS)
        elif event.type == "session/end-seed" and data.get("inherited") is True:
            state.seed_end = event.seq
        elif event.type in FEEDBACK_TYPES:
            state.feedback_seqs.append(event.seq)

    def _add_message(self, event: Event) -> None:
        state, kind, seq, op = self._state, event.type, event.seq, event.surface_op
        message, is_own = message_of(kind, event.data), seq >= self._portion.first_own_seq
        key = prompt = None
        if op != "append":
            if not isinstance(op, dict):
                return
            self._add_replacement(event, op)
        elif kind == "tool/result":
            if is_own:
                self._actions.add_result(message)
        elif kind == "assistant/message":
            if message.get("content") and isinstance(message.get("id"), str):
                key, prompt = message_key(message["id"]), state.last_prompt
            if (model := source_of(message, "model")) and model != state.model:
                state.model = model = well_formed(model[:_TITLE_CHARS])
            if is_own:
                self._words.add_answer(event, message, model, prompt, again=seq < state.next_seq)
                self._actions.add_answer(event, message)
        elif kind == "user/message" and source_of(message, "kind") == "user":
            self._add_prompt(event, message)
        is_message = kind in ("tool/result", "user/message") or bool(message.get("content"))
        self._nodes.append((self._record.id, seq, seq, int(is_message), key, prompt))

    def _add_prompt(self, event: Event, message: Json) -> None:
        state = self._state
        state.last_prompt = event.seq
        self._words.add_prompt(event, message)
        self._actions.add_prompt(event)
        if state.title is None:
            words = " ".join(message_text(message)[:1000].split())
            state.title = _shortened(words, _FALLBACK_TITLE_CHARS) or None

    def _add_replacement(self, event: Event, op: Json) -> None:
        start = _whole(op.get("start", op.get("startSeq")))
        end = _whole(op.get("end", op.get("endSeq")))
        if start is not None and end is not None:
            self._replacements[len(self._nodes)] = start, end
        if event.type in ("user/message", "assistant/message"):
            self._state.compacted_at = event.seq

    def _store_nodes(self, database: sqlite3.Connection) -> None:
        # An answer that has grown keeps its place, and the prompt that it followed.
        insert = (
            "INSERT INTO nodes (log, position, seq, is_message, key, prompt) VALUES {}"
            " ON CONFLICT (log, position, seq)"
            " DO UPDATE SET is_message = excluded.is_message, key = excluded.key"
        )
        nodes, stored = self._nodes, 0
        for number, hidden in self._replacements.items():
            insert_rows(database, insert, nodes[stored:number])
            stored = number
            first, last = (self._position(database, seq) for seq in hidden)
            if first is not None and last is not None:
                log, _, seq, is_message, key, prompt = nodes[number]
                nodes[number] = log, first, seq, is_message, key, prompt
                database.execute(
                    "UPDATE nodes SET hidden_at = ?"
                    " WHERE log = ? AND position BETWEEN ? AND ? AND hidden_at IS NULL",
                    (seq, log, first, last),
                )
        insert_rows(database, insert, nodes[stored:])

    def _position(self, database: sqlite3.Connection, seq: int) -> int | None:
        row = database.execute(
            "SELECT position FROM nodes WHERE log = ?1 AND position = ?2 AND seq = ?2 UNION ALL"
            " SELECT position FROM nodes INDEXED BY replacements"
            " WHERE log = ?1 AND seq = ?2 AND position != seq",
            (self._record.id, seq),
        ).fetchone()
        return None if row is None else int(row[0])


def _shortened(title: str, limit: int) -> str:
    """Cut a title to `limit` characters, the last of which is then an ellipsis."""
    return well_formed(title if len(title) <= limit else f"{title[: limit - 1].rstrip()}…")


def _whole(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= MAX_SAFE_INTEGER else None
