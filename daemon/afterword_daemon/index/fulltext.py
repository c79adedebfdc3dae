"""The words of prompts and answers, on SQLite's FTS5.

A message's text is stored next to the word index, because deleting from FTS5 needs the text again,
and so that a page of hits opens no transcript. Words are indexed in batches, or when someone
searches: each FTS5 commit writes a segment, which costs far more than the words of one message.

FTS5 deletes by writing the words once more, as tombstones. Only `purge` removes them from the file.
"""

import sqlite3
import threading

import zstandard

from afterword_daemon.common import words
from afterword_daemon.common.sql import insert_rows
from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.messages import message_text
from afterword_schemas.sessions import Event
from afterword_schemas.text import well_formed

MAX_TEXT_CHARS = 1_000_000
_BATCH, _BATCH_CHARS = 200, 30_000
_MERGE_PAGES = 100
_PACKED_FROM_CHARS = 150

SCHEMA = f"""
-- Narrow, because a search reads the row of every match. Ids are never used again.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    log INTEGER NOT NULL REFERENCES logs ON DELETE CASCADE,
    seq INTEGER NOT NULL, time INTEGER NOT NULL, model TEXT,
    UNIQUE (log, seq)
);
CREATE INDEX logs_for_search ON logs (id, listed, agent, project);
-- `text` is zstd if it is a blob.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, role TEXT NOT NULL, message_id TEXT NOT NULL, text NOT NULL
);
CREATE VIRTUAL TABLE words USING fts5(body, content='', columnsize=0, tokenize={words.TOKENIZER});

-- `words` holds the texts up to the id `indexed`. `has_tombstones` is 2 while all that it has
-- are being merged away.
CREATE TABLE words_state (indexed INTEGER NOT NULL, has_tombstones INTEGER NOT NULL);
INSERT INTO words_state VALUES (0, 0);

CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    INSERT INTO words (words, rowid, body) SELECT 'delete', id, tokens(unpacked(text))
        FROM texts, words_state WHERE id = old.id AND id <= indexed;
    UPDATE words_state SET has_tombstones = 1 WHERE old.id <= indexed AND has_tombstones != 1;
    DELETE FROM texts WHERE id = old.id;
END;
"""


class _Zstd(threading.local):
    """Per-thread zstd contexts. Creating one costs more than using it."""

    def __init__(self) -> None:
        self.pack = zstandard.ZstdCompressor(level=1).compress
        self.unpack = zstandard.ZstdDecompressor().decompress


zstd = _Zstd()


def prepare(database: sqlite3.Connection) -> None:
    """Define the SQL functions that every connection to the index needs."""
    # As SQL functions, their errors are SQLite's, for which a damaged index is rebuilt.
    database.create_function("unpacked", 1, _unpacked, deterministic=True)
    database.create_function("tokens", 1, words.tokens, deterministic=True)


def _unpacked(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else zstd.unpack(stored).decode()


def _packed(text: str) -> str | bytes:
    return text if len(text) < _PACKED_FROM_CHARS else zstd.pack(text.encode())


class Additions:
    """The texts of one portion of a conversation, gathered before the index is locked."""

    def __init__(self, log: int) -> None:
        self._log = log
        self._passages: list[tuple[int, int, int, str | None]] = []
        self._texts: list[tuple[str, str, str | bytes]] = []
        self._chars = 0
        self._grown: list[tuple[int, int]] = []
        self._answered: dict[int, str] = {}

    def add_prompt(self, event: Event, message: Json) -> None:
        self._add(event, message, "user", None)

    def add_answer(
        self, event: Event, message: Json, model: str | None, prompt: int | None, *, again: bool
    ) -> None:
        """Add an answer. Its prompt is attributed to the model that answered first."""
        if again:
            self._grown.append((self._log, event.seq))
        if model and prompt is not None:
            self._answered.setdefault(prompt, model)
        self._add(event, message, "assistant", model)

    def store(self, database: sqlite3.Connection) -> None:
        if self._grown:
            database.executemany("DELETE FROM passages WHERE log = ? AND seq = ?", self._grown)
        if self._passages:
            self._insert(database)
        if self._answered:
            query = "UPDATE passages SET model = ? WHERE log = ? AND seq = ? AND model IS NULL"
            database.executemany(query, [(m, self._log, seq) for seq, m in self._answered.items()])

    def _add(self, event: Event, message: Json, role: str, model: str | None) -> None:
        if text := message_text(message):
            time, message_id = min(max(event.time, 0), MAX_SAFE_INTEGER), str(message.get("id", ""))
            self._passages.append((self._log, event.seq, time, model))
            text = well_formed(text[:MAX_TEXT_CHARS])
            self._texts.append((role, well_formed(message_id), _packed(text)))
            self._chars += len(text)

    def _insert(self, database: sqlite3.Connection) -> None:
        query = "INSERT INTO passages (log, seq, time, model) VALUES {}"
        insert_rows(database, query, self._passages)
        # With no other writer, they got ids in a row.
        query = "SELECT last_insert_rowid(), indexed FROM words_state"
        last, indexed = database.execute(query).fetchone()
        rows = [(n, *text) for n, text in enumerate(self._texts, last - len(self._texts) + 1)]
        insert_rows(database, "INSERT INTO texts VALUES {}", rows)
        if last - indexed >= _BATCH or self._chars >= _BATCH_CHARS:
            index_new_words(database)


def index_new_words(database: sqlite3.Connection) -> None:
    """Add the texts that were stored since the last call to the word index."""
    added = database.execute(
        "INSERT INTO words (rowid, body) SELECT id, tokens(unpacked(text)) FROM texts"
        " WHERE id > (SELECT indexed FROM words_state)"
    )
    if added.rowcount:
        database.execute("UPDATE words_state SET indexed = (SELECT max(id) FROM texts)")


def purge(database: sqlite3.Connection, *, first: bool) -> bool:
    """Run one step of merging all segments to drop tombstones. Return True if more steps follow.

    Segments that other threads write between the steps are left out.
    """
    if not database.execute("SELECT has_tombstones FROM words_state").fetchone()[0]:
        return False
    if first:
        database.execute("UPDATE words_state SET has_tombstones = 2")
        # Else a few new segments, too few to merge, could hide the merge that is under way.
        database.execute("INSERT INTO words (words, rank) VALUES ('usermerge', 2)")
    before = database.total_changes
    pages = -_MERGE_PAGES if first else _MERGE_PAGES
    database.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
    if database.total_changes - before > 1:
        return True
    database.execute("UPDATE words_state SET has_tombstones = 0 WHERE has_tombstones = 2")
    return False
