"""The feedback of one session, inside a transaction. Every change writes its journal row."""

import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from afterword_daemon.common import projects
from afterword_daemon.common.projects import moved
from afterword_daemon.common.sql import insert_rows
from afterword_daemon.common.words import fold
from afterword_daemon.feedback import identity
from afterword_daemon.index.log import Target
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.errors import InvalidParams
from afterword_schemas.feedback import Category, Item, JournalRow, ObservationScope, Rating
from afterword_schemas.messages import blocks_of, message_text, source_of
from afterword_schemas.sessions import RepeatableParams
from afterword_schemas.text import well_formed

OURS = "afterword"
"""The journal's `source` for ratings made here."""

_EXCERPT_CHARS = 200
_REQUESTS_OF_A_WRITER, _REQUESTS_OF_A_SESSION = 256, 4096
_ITEM_COLUMNS = "subject, rating, note, category, better, version, created_at, ts"
_CHANGING = (
    "ts",
    "rating",
    "category",
    "version",
    "created_at",
    "note",
    "folded",
    "better",
    "folded_better",
)
_UPSERT_RATINGS = (
    f"INSERT INTO entries (session, kind, subject, {', '.join(_CHANGING)},"
    " seq, model, prompt, answer, branch) VALUES {} ON CONFLICT (session, kind, subject) DO UPDATE"
    f" SET {', '.join(f'{column} = excluded.{column}' for column in _CHANGING)}"
)


class Excerpt(NamedTuple):
    """What searches and digests show of a rated message without opening its log."""

    seq: int
    model: str | None
    prompt: str | None
    answer: str

    @classmethod
    def of(cls, target: Target) -> "Excerpt":
        model = source_of(target.message, "model")
        return cls(
            target.seq,
            model and well_formed(model[:_EXCERPT_CHARS]),
            None if target.prompt is None else _start_of(target.prompt),
            _start_of(target.message),
        )


class NewRating(NamedTuple):
    """A rating to store. `source` is `OURS`, or the kind of file that it is imported from."""

    feedback: "SessionFeedback"
    item: Item
    excerpt: Excerpt
    source: str
    branch: str | None = None
    undoes: str | None = None

    def journal_row(self) -> JournalRow:
        item = self.item
        return JournalRow(
            "rating",
            item.updated_at,
            self.feedback.session_id,
            message_id=item.message_id,
            rating=item.rating,
            category=item.category,
            note=item.note,
            better=item.better,
            version=item.version,
            source=self.source,
            scope="session",
            created_at=item.created_at,
            updated_at=item.updated_at,
            undoes=self.undoes,
        )


def add_to_journal(database: sqlite3.Connection, *rows: JournalRow) -> None:
    values = [(row.session_id, codec.encode(row).decode()) for row in rows]
    insert_rows(database, "INSERT INTO journal (session_id, row) VALUES {}", values)


def import_ratings(database: sqlite3.Connection, ratings: Sequence[NewRating]) -> None:
    """Store imported ratings of answers that never had one, of any sessions, in few statements."""
    imported = [
        (each.feedback.ensure_key(), "put", each.item.message_id, each.item.version, each.source)
        for each in ratings
    ]
    insert_rows(database, "INSERT INTO taken VALUES {}", imported)
    _store_ratings(database, ratings)
    add_to_journal(database, *(each.journal_row() for each in ratings))


def _store_ratings(database: sqlite3.Connection, ratings: Sequence[NewRating]) -> None:
    rows, changes = [], []
    for feedback, item, excerpt, source, branch, _ in ratings:
        key, time, note = feedback.ensure_key(), item.updated_at, item.note
        value = (time, item.rating, item.category, item.version, item.created_at)
        words = (note, note and fold(note), item.better, item.better and fold(item.better))
        rows.append((key, "rating", item.message_id, *value, *words, *excerpt, branch))
        changes.append((key, item.message_id, time, source))
    insert_rows(database, _UPSERT_RATINGS, rows)
    _note_changes(database, changes)


def _note_changes(database: sqlite3.Connection, changes: list[tuple[int, str, int, str]]) -> None:
    insert_rows(
        database,
        "INSERT INTO changes VALUES {} ON CONFLICT (session, message_id) DO UPDATE"
        " SET changed_at = excluded.changed_at, ours_at = max(ours_at, excluded.ours_at)",
        [(*ids, time, time if source == OURS else -1) for *ids, time, source in changes],
    )


class SessionFeedback:
    def __init__(self, database: sqlite3.Connection, session: identity.Identified) -> None:
        self._database = database
        self.session_id = session.header.id
        self._created_at = session.header.created_at
        self._properties = (identity.folder_of(session), session.agent)
        row = identity.find_row(database, session)
        self.key = None if row is None else row.key
        """None until the session has something to store."""
        self.side_mark = None if row is None else row.side_mark
        self.outdated = row is not None and (row.cwd, row.agent) != self._properties
        """The session has another folder or agent than is stored. `ensure_key` puts that right."""

    def ensure_key(self) -> int:
        """Create or update the session's row, and return its key."""
        if self.key is not None and not self.outdated:
            return self.key
        cwd, agent = self._properties
        folder = moved(cwd, self._created_at, identity.stored_moves(self._database))
        values = (cwd, agent, None if folder == cwd else folder, projects.key(folder))
        if self.key is None:
            self.key = self._database.execute(
                "INSERT INTO sessions (session_id, created_at, cwd, agent, moved_to, project,"
                " present) VALUES (?, ?, ?, ?, ?, ?, 1)",
                (self.session_id, self._created_at, *values),
            ).lastrowid
            assert self.key is not None
        else:
            self._database.execute(
                "UPDATE sessions SET (cwd, agent, moved_to, project) = (?, ?, ?, ?) WHERE id = ?",
                (*values, self.key),
            )
            self.outdated = False
        return self.key

    def items(self) -> list[Item]:
        query = f"SELECT {_ITEM_COLUMNS} FROM entries WHERE session = ? AND kind = 'rating'"
        return [_item(row) for row in self._database.execute(query + " ORDER BY id", (self.key,))]

    def page(self, after: int, limit: int, room: int) -> tuple[list[Item], int | None]:
        """Return about `room` bytes of the items after the row `after`, and the next `after`."""
        row_ids = self._database.execute(
            "SELECT id FROM entries WHERE session = ? AND kind = 'rating' AND id > ?"
            " ORDER BY id LIMIT ?",
            (self.key, after, limit + 1),
        )
        items: list[Item] = []
        for (row_id,) in row_ids.fetchall():
            if len(items) == limit or room <= 0:
                return items, after
            query = f"SELECT {_ITEM_COLUMNS} FROM entries WHERE id = ?"
            item = _item(self._database.execute(query, (row_id,)).fetchone())
            items.append(item)
            after, room = row_id, room - len(codec.encode(item))
        return items, None

    def item(self, message_id: str) -> Item | None:
        row = self._database.execute(
            f"SELECT {_ITEM_COLUMNS} FROM entries"
            " WHERE session = ? AND kind = 'rating' AND subject = ?",
            (self.key, message_id),
        ).fetchone()
        return None if row is None else _item(row)

    def excerpt(self, message_id: str) -> Excerpt | None:
        """Return what was stored of a message when it was rated, if it has a rating now."""
        row = self._database.execute(
            "SELECT seq, model, prompt, answer FROM entries"
            " WHERE session = ? AND kind = 'rating' AND subject = ?",
            (self.key, message_id),
        ).fetchone()
        return None if row is None else Excerpt(*row)

    def last_change(self, message_id: str) -> tuple[int, int]:
        """Return when the rating last changed anywhere, and when in Afterword. -1 means never."""
        query = "SELECT changed_at, ours_at FROM changes WHERE session = ? AND message_id = ?"
        row = self._database.execute(query, (self.key, message_id)).fetchone()
        return (-1, -1) if row is None else (row[0], row[1])

    def put(
        self,
        item: Item,
        excerpt: Excerpt,
        source: str,
        *,
        apply: bool = True,
        branch: str | None = None,
        undoes: str | None = None,
    ) -> None:
        """Journal a rating and, with `apply`, make it the message's current one."""
        rating = NewRating(self, item, excerpt, source, branch, undoes)
        if apply:
            _store_ratings(self._database, [rating])
        add_to_journal(self._database, rating.journal_row())

    def delete(
        self,
        message_id: str,
        time: int,
        source: str,
        *,
        apply: bool = True,
        undoes: str | None = None,
    ) -> None:
        """Journal a withdrawal and, with `apply`, delete the message's rating."""
        if apply:
            query = "DELETE FROM entries WHERE session = ? AND kind = 'rating' AND subject = ?"
            self._run(query, message_id)
            _note_changes(self._database, [(self.ensure_key(), message_id, time, source)])
        self._journal("deleted", time, message_id=message_id, source=source, undoes=undoes)

    def move_target(self, message_id: str, seq: int) -> None:
        """Update a rated answer's seq, since a format upgrade renumbers a log's events."""
        self._run(
            "UPDATE entries SET seq = ?3"
            " WHERE session = ?1 AND kind = 'rating' AND subject = ?2 AND seq != ?3"
            " AND branch IS NULL",
            message_id,
            seq,
        )

    def add_remark(
        self,
        time: int,
        text: str | None,
        category: Category | None = None,
        *,
        seq: int | None = None,
        subject: str | None = None,
        branch: str | None = None,
    ) -> None:
        """Add a remark. If one with this `subject` exists, only update its `seq`."""
        query = "SELECT id FROM entries WHERE session = ? AND kind = 'remark' AND subject = ?"
        if known := self._run(query, subject).fetchone():
            query = "UPDATE entries SET seq = ?1 WHERE id = ?2 AND seq != ?1"
            self._database.execute(query, (seq, known[0]))
            return
        self._run(
            "INSERT INTO entries (session, kind, subject, ts, seq, category, note, folded, branch)"
            " VALUES (?, 'remark', ?, ?, ?, ?, ?, ?, ?)",
            *(subject, time, seq, category, text, text and fold(text), branch),
        )
        self._journal("remark", time, seq=seq)

    def add_observation(
        self,
        time: int,
        note: str,
        rating: Rating | None,
        scope: ObservationScope,
        branch: str | None = None,
    ) -> None:
        self._run(
            "INSERT INTO entries (session, kind, ts, rating, scope, note, folded, branch)"
            " VALUES (?, 'observation', ?, ?, ?, ?, ?, ?)",
            *(time, rating, scope, note, fold(note), branch),
        )
        self._journal("recorded", time, note=note, rating=rating, scope=scope)

    def consume(
        self, time: int, message_id: str, version: str | None, delivered_to: str | None
    ) -> None:
        """Leave a rating's version out of the digests for the session `delivered_to`.

        None means every version, or every session.
        """
        query = "INSERT OR IGNORE INTO consumed VALUES (?, ?, ?, ?)"
        if self._run(query, message_id, version or "", delivered_to or "").rowcount:
            self._journal(
                "consumed",
                time,
                message_id=message_id,
                rating="negative",
                version=version,
                delivered_to=delivered_to,
            )

    def first_sent(self, request: RepeatableParams, time: int) -> int | None:
        """Return when a numbered request first arrived.

        For a new one, record `time` and return None.
        """
        if (request.writer_id is None) != (request.counter is None):
            raise InvalidParams("Give both `writerId` and `counter`, or neither.")
        if request.writer_id is None:
            return None
        query = "SELECT ts FROM requests WHERE session = ? AND writer = ? AND counter = ?"
        if known := self._run(query, request.writer_id, request.counter).fetchone():
            return int(known[0])
        query = "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?)"
        self._run(query, request.writer_id, request.counter, time)
        self._run(
            "DELETE FROM requests WHERE id IN (SELECT id FROM requests"
            " WHERE session = ?1 AND writer = ?2 ORDER BY id DESC LIMIT -1 OFFSET ?3) OR id IN"
            " (SELECT id FROM requests WHERE session = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?4)",
            *(request.writer_id, _REQUESTS_OF_A_WRITER, _REQUESTS_OF_A_SESSION),
        )
        return None

    def import_once(self, kind: str, subject: str, mark: str, source: str) -> bool:
        """Record a change imported from DSH, and return whether it is new."""
        query = "INSERT OR IGNORE INTO taken VALUES (?, ?, ?, ?, ?)"
        return bool(self._run(query, kind, subject, mark, source).rowcount)

    def imported_puts(self) -> dict[tuple[str, str], str]:
        """Return the source of each imported `(message id, version)`."""
        query = "SELECT subject, mark, source FROM taken WHERE session = ? AND kind = 'put'"
        rows = self._database.execute(query, (self.key,))
        return {(message_id, version): source for message_id, version, source in rows}

    def set_side_mark(self, mark: str) -> None:
        self._run("UPDATE sessions SET side_mark = ?2 WHERE id = ?1", mark)

    def _journal(self, kind: str, time: int, **fields: Any) -> None:
        add_to_journal(self._database, JournalRow(kind, time, self.session_id, **fields))

    def _run(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._database.execute(query, (self.ensure_key(), *values))


def _item(row: tuple[Any, ...]) -> Item:
    message_id, rating, note, category, better, version, created_at, updated_at = row
    return Item(
        message_id=message_id,
        rating=rating,
        note=note,
        category=category,
        better=better,
        version=version,
        created_at=created_at,
        updated_at=updated_at,
    )


def _start_of(message: Json) -> str:
    text = message_text(message)
    if not text:
        tools = [str(block.get("name")) for block in blocks_of(message, "tool-call")]
        text = f"[tool call: {', '.join(tools)}]" if tools else ""
    return well_formed(text[:_EXCERPT_CHARS])
