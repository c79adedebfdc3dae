"""The index's list of conversations: where each is, its header, and whether it is usable.

A row with a session id is changed only by that session's worker, apart from `add`, `forget_root`
and `mark_synced`. Rows may be stale: compare `state.stamp` with the source before trusting one.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from afterword_daemon.common import projects
from afterword_daemon.common.broadcast import Broadcast
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.common.pacing import pace
from afterword_daemon.common.projects import Move, moved
from afterword_daemon.index.database import Index, IndexLost
from afterword_daemon.index.record import (
    COLUMNS,
    KEPT,
    OWN,
    LogState,
    Record,
    Root,
    changing_values,
    encode_state,
    from_row,
)
from afterword_schemas import codec
from afterword_schemas.sessions import Header, ListParams, Summary
from afterword_schemas.text import well_formed

PAGE_BYTES = 4 * 2**20

# How many rows are read or deleted in one hold of the index's lock.
_ROWS = 1000


class Catalog:
    """The list of conversations. Thread-safe.

    Any method may raise `IndexLost`, and those that go through many rows call `pace`.
    """

    def __init__(self, index: Index, roots: Iterable[Root], moves: Sequence[Move] = ()) -> None:
        self.index = index
        self._moves = moves
        self.roots = {root.rank: root for root in sorted(roots)}
        """In order of precedence. Replaced, never changed, so that a reader needs no lock."""
        self._roots_checked: int | None = None
        self.removed: Broadcast[None] = Broadcast()
        """Sent when an indexed conversation is removed, whose text then has to be erased."""
        self.has_removed = False

    @property
    def own(self) -> Root:
        return self.roots[OWN]

    @property
    def kept(self) -> Root:
        return self.roots[KEPT]

    def add_root(self, root: Root) -> None:
        self.roots = {each.rank: each for each in sorted([*self.roots.values(), root])}
        self._roots_checked = None

    def forget_root(self, root: Root) -> list[Record]:
        """Drop a root, and return the rows that it had."""
        records = self.in_root(root)
        self.roots = {rank: kept for rank, kept in self.roots.items() if kept != root}
        for record in records:
            self.remove(record)
            pace()
        # Not sooner, or the next query would delete all of them in one hold of the lock.
        self._roots_checked = None
        self.index.erase_deleted()
        return records

    def set_moves(self, moves: Sequence[Move]) -> int:
        """Apply these moves, and return how many sessions are now in another project."""
        self._moves, count = moves, 0
        for root in self.roots.values():
            for record in self.in_root(root):
                with self.index.transaction() as database:
                    query = "UPDATE logs SET project = ?1 WHERE id = ?2 AND project != ?1"
                    changed = database.execute(query, (self._header_values(record)[1], record.id))
                    count += changed.rowcount * record.listed
                pace()
        return count

    def folder_of(self, header: Header) -> str | None:
        """Return a header's `cwd`, after any recorded moves."""
        return header.cwd and moved(well_formed(header.cwd), header.created_at, self._moves)

    def summary(self, record: Record) -> Summary:
        summary = record.summary()
        header = record.header_fields()
        if (folder := self.folder_of(header)) != header.cwd:
            fields = {**codec.decode(record.header or b"{}"), "cwd": folder}
            summary.header = codec.splice(codec.encode(fields))
        summary.repository = (
            projects.known.repository_folder(projects.key(folder)) if folder else None
        )
        return summary

    def copies_of(self, session_id: str) -> list[Record]:
        return self._select("session_id = ?", [session_id])

    def lookalikes_of(self, session_id: str) -> list[Record]:
        """Return the rows of other ids that differ from this one only in case."""
        return self._select("session_id = ?1 COLLATE NOCASE AND session_id != ?1", [session_id])

    def by_id(self, row_id: int) -> Record | None:
        return next(iter(self._select("id = ?", [row_id])), None)

    def listed(self, session_id: str) -> Record | None:
        """Return the row of the copy that is read for this id, or None."""
        return next((record for record in self.copies_of(session_id) if record.listed), None)

    def in_folder(self, root: Root, folder: str) -> list[Record]:
        return self._select("root = ? AND folder = ?", [root.rank, folder])

    def in_root(self, root: Root) -> list[Record]:
        records: list[Record] = []
        while more := self._select(
            "+root = ? AND id > ? ORDER BY id LIMIT ?",
            [root.rank, records[-1].id if records else 0, _ROWS],
        ):
            records += more
            pace()
        return records

    def with_problems(self) -> list[Record]:
        return self._select("has_problems ORDER BY id LIMIT ?", [_ROWS])

    def listed_ids(self) -> set[str]:
        with self.index.reading() as database:
            return {
                each for (each,) in database.execute("SELECT session_id FROM logs WHERE listed")
            }

    def project_keys(self) -> list[str]:
        """Return the key of every folder that a session worked in."""
        with self.index.reading() as database:
            query = "SELECT DISTINCT project FROM logs WHERE project IS NOT NULL"
            return [each for (each,) in database.execute(query)]

    def count(self) -> int:
        with self.index.reading() as database:
            return int(database.execute("SELECT count(*) FROM logs").fetchone()[0])

    def add(self, records: Iterable[Record]) -> None:
        """Store the rows that are not known yet.

        If ids clash, the session's worker picks the winner.
        """
        self._check_roots()
        # Before the index is locked, since this reads each new folder's git files.
        rows = [(record, self._header_values(record)) for record in records]
        with self.index.transaction() as database:
            for record, header_values in rows:
                self._insert(database, record, header_values)

    def replace(self, old: Record, new: Record) -> None:
        """Replace a row and set `new.id`, atomically so that a sweep cannot insert its own row."""
        self._empty(old)
        with self.index.transaction(old.epoch) as database:
            database.execute("DELETE FROM logs WHERE id = ?", (old.id,))
            self._insert(database, new, self._header_values(new))
        if not new.id:
            raise IndexLost

    def remove(self, record: Record) -> None:
        self._empty(record)
        with self.index.transaction(record.epoch) as database:
            database.execute("DELETE FROM logs WHERE id = ?", (record.id,))
        if record.state.next_seq and record.root.rank != OWN:
            self.has_removed = True
            self.removed.send(None)

    def save(self, record: Record) -> None:
        with self.index.transaction(record.epoch) as database:
            self.save_within(database, record)

    def save_within(
        self, database: sqlite3.Connection, record: Record, *, header_too: bool = False
    ) -> None:
        if header_too:
            query = "UPDATE logs SET header = ?, project = ?, parent = ?, subagent = ? WHERE id = ?"
            database.execute(query, (*self._header_values(record), record.id))
        changed = database.execute(
            "UPDATE logs SET listed = ?, problem = ?, has_problems = ?, updated_at = ?, state = ?"
            " WHERE id = ?",
            (*changing_values(record), record.id),
        )
        if not changed.rowcount:
            raise IndexLost

    def mark_synced(self, states: Sequence[tuple[Record, bytes, LogState]], number: int) -> None:
        """Replace each row's encoded state with a new one, unless its worker has changed it since.

        `number` is that of the feedback store's import, if that was not synced to disk.
        """
        with self.index.transaction() as database:
            if number:
                database.execute("UPDATE meta SET imports = ?1 WHERE imports < ?1", (number,))
            database.executemany(
                "UPDATE logs SET state = ? WHERE id = ? AND state = ?",
                [
                    (encode_state(new), record.id, old)
                    for record, old, new in states
                    if record.epoch == self.index.epoch
                ],
            )

    def page(self, params: ListParams) -> tuple[list[Summary], str | None]:
        conditions, values = _conditions(params)
        limit, room = params.limit or 100, PAGE_BYTES
        after = [] if params.cursor is None else read_cursor("s", params.cursor, 2)
        summaries: list[Summary] = []
        while True:
            where = " AND ".join([*conditions, *["(updated_at, id) < (?, ?)"] * bool(after)])
            wanted = min(limit + 1 - len(summaries), _ROWS)
            order = "ORDER BY updated_at DESC, id DESC LIMIT ?"
            records = self._select(f"{where} {order}", [*values, *after, wanted])
            for record in records:
                if len(summaries) == limit or room <= 0:
                    return summaries, make_cursor("s", *after)
                summaries.append(self.summary(record))
                room -= len(record.header or b"") + 300
                after = [record.state.updated_at, record.id]
            if len(records) < wanted:
                return summaries, None
            pace()

    def task_of(self, session_id: str) -> list[str]:
        """Return the root of a session's chain of parents, and every session below it.

        A parent that is not stored still joins its children, and a cycle ends the chain.
        """
        with self.index.reading() as database:
            family = [session_id]
            query = "SELECT parent FROM logs WHERE session_id = ? AND listed AND parent IS NOT NULL"
            while (row := database.execute(query, family[-1:]).fetchone()) and row[0] not in family:
                family.append(row[0])
            seen = set(family)
            query = "SELECT session_id FROM logs WHERE parent = ? AND listed"
            for member in family:
                children = {child for (child,) in database.execute(query, (member,))} - seen
                seen |= children
                family += sorted(children)
        return family

    def _insert(
        self, database: sqlite3.Connection, record: Record, header_values: tuple[Any, ...]
    ) -> None:
        if record.root.rank not in self.roots:
            raise IndexLost
        query = "SELECT 1 FROM logs WHERE session_id = ?"
        if record.listed and database.execute(query, (record.session_id,)).fetchone():
            record.listed = False
        inserted = database.execute(
            "INSERT OR IGNORE INTO logs (root, folder, address, session_id, agent,"
            " header, project, parent, subagent, listed, problem, has_problems,"
            " updated_at, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(record.root.rank, record.folder, record.address),
                *(record.session_id, record.agent),
                *header_values,
                *changing_values(record),
            ),
        )
        if inserted.rowcount and inserted.lastrowid is not None:
            record.id, record.epoch = inserted.lastrowid, self.index.epoch

    def _header_values(self, record: Record) -> tuple[Any, ...]:
        if record.header is None:
            return None, None, None, False
        header = record.header_fields()
        if folder := self.folder_of(header):
            projects.remember(folder)
        parent = header.parent_session and well_formed(header.parent_session)
        return record.header, folder and projects.key(folder), parent, header.origin == "subagent"

    def _empty(self, record: Record) -> None:
        """Delete a long conversation's index rows in steps.

        If interrupted, it is indexed afresh.
        """
        if record.state.next_seq <= _ROWS:
            return
        with self.index.transaction(record.epoch) as database:
            query = "UPDATE logs SET state = ? WHERE id = ?"
            database.execute(query, (encode_state(LogState.unusable()), record.id))
        for table, column in (("nodes", "position"), ("marks", "seq"), ("passages", "seq")):
            # A passage's words are looked up and deleted one by one.
            rows = _ROWS // 10 if table == "passages" else _ROWS
            limit = f"SELECT {column} FROM {table} WHERE log = ?1 ORDER BY 1 LIMIT 1 OFFSET {rows}"
            deleted = True
            while deleted:
                with self.index.transaction(record.epoch) as database:
                    query = f"DELETE FROM {table} WHERE log = ?1 AND {column} <= ({limit})"
                    deleted = bool(database.execute(query, (record.id,)).rowcount)
                pace()

    def _check_roots(self) -> None:
        """Drop the rows of roots that have moved, or whose detach was interrupted."""
        if self._roots_checked == self.index.epoch:
            return
        with self.index.transaction() as database:
            wanted = {(rank, root.path) for rank, root in self.roots.items()}
            stored = set(database.execute("SELECT rank, path FROM roots"))
            for rank, _ in stored - wanted:
                database.execute("DELETE FROM logs WHERE root = ?", (rank,))
                database.execute("DELETE FROM roots WHERE rank = ?", (rank,))
            database.executemany("INSERT INTO roots VALUES (?, ?)", wanted - stored)
            self._roots_checked = self.index.epoch

    def _select(self, where: str, values: list[Any]) -> list[Record]:
        self._check_roots()
        roots = self.roots
        ranks = ", ".join(map(str, roots))
        query = f"SELECT {COLUMNS} FROM logs WHERE +root IN ({ranks}) AND {where}"
        with self.index.reading() as database:
            rows = database.execute(query, values).fetchall()
            return [from_row(row, roots[row[1]], self.index.epoch) for row in rows]


def _conditions(params: ListParams) -> tuple[list[str], list[Any]]:
    conditions = ["listed"]
    values: list[Any] = []
    if params.cwd is not None:
        condition, folders = projects.under_folder("project", params.cwd)
        conditions.append(condition)
        values += folders
    if params.subagents is False:
        conditions.append("NOT subagent")
    if params.id_prefix:
        conditions.append("session_id >= ? AND session_id < ?")
        values += [params.id_prefix, params.id_prefix + chr(0x10FFFF)]
    for condition, value in (
        ("parent = ?", params.parent_session),
        ("agent = ?", params.agent),
        ("updated_at >= ?", params.since),
        ("updated_at < ?", params.until),
    ):
        if value is not None:
            conditions.append(condition)
            values.append(value)
    return conditions, values
