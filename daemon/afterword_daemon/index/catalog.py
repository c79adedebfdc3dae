"""The index's list of logs: where each is, its header, and whether it is usable.

A row is changed only by the worker of the session that its folder names, apart from `add_new`
and `forget_home`. Rows may be stale: compare `state.stamp` with the file before trusting one.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from afterword_daemon.common import projects
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.index.database import Index, IndexLost
from afterword_daemon.index.folders import OWN, Folder, Home
from afterword_daemon.index.state import LogState, summarize
from afterword_daemon.logformat import paths
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header, ListParams, Summary
from afterword_schemas.text import well_formed

PAGE_BYTES = 4 * 2**20

_encode_state = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(LogState).decode
_COLUMNS = "id, home, project, name, state, header, listed, problem"


@dataclass(slots=True)
class Record:
    """One row. `listed` marks the log that answers to its session id.

    `problem` is `{code, message, data}`, the error that explains what is wrong with the log.
    """

    id: int
    folder: Folder
    state: LogState
    header: bytes | None = None
    listed: bool = False
    problem: Json | None = None
    epoch: int | None = None

    @property
    def path(self) -> str:
        return f"{self.folder.path}/{self.state.stamp.file}"

    def header_fields(self) -> Header:
        assert self.header is not None
        return msgspec.convert(codec.decode(self.header), Header)


class Catalog:
    """Thread-safe. Any method may raise `IndexLost`."""

    def __init__(self, index: Index, homes: Iterable[Home]) -> None:
        self.index = index
        self.homes = {home.rank: home for home in sorted(homes)}
        """In order of precedence. Replaced, never changed, so that a reader needs no lock."""

    @property
    def own(self) -> Home:
        return self.homes[OWN]

    def forget_strangers(self) -> None:
        """Drop the rows of homes whose detach was interrupted."""
        ranks = ", ".join(map(str, self.homes))
        with self.index.changing() as database:
            database.execute(f"DELETE FROM logs WHERE home NOT IN ({ranks})")

    def add_home(self, home: Home) -> None:
        self.homes = {**self.homes, home.rank: home}

    def forget_home(self, home: Home) -> list[Record]:
        """Drop a home, and return the rows that it had."""
        records = self.in_home(home)
        self.homes = {rank: kept for rank, kept in self.homes.items() if kept != home}
        with self.index.changing() as database:
            database.execute("DELETE FROM logs WHERE home = ?", (home.rank,))
        self.index.erase_deleted()
        return records

    def named(self, name: str) -> list[Record]:
        return self._select("name = ?", [name])

    def in_home(self, home: Home) -> list[Record]:
        return self._select("home = ?", [home.rank])

    def with_problems(self) -> list[Record]:
        return self._select("problem IS NOT NULL ORDER BY id LIMIT 1000", [])

    def listed_names(self) -> set[str]:
        with self.index.reading() as database:
            return {name for (name,) in database.execute("SELECT name FROM logs WHERE listed")}

    def count(self) -> int:
        with self.index.reading() as database:
            return int(database.execute("SELECT count(*) FROM logs").fetchone()[0])

    def replace(self, old: Record | None, new: Record) -> None:
        """Store `new` in place of whatever its folder had. `new` gets its id."""
        with self.index.changing(old.epoch if old else None) as database:
            where = (new.folder.name, new.folder.home.rank, new.folder.project)
            database.execute("DELETE FROM logs WHERE name = ? AND home = ? AND project = ?", where)
            self._insert(database, new)

    def add_new(self, records: Iterable[Record]) -> None:
        """Store the rows that are not known yet. Among namesakes, their worker picks the winner."""
        with self.index.changing() as database:
            for record in records:
                home, project, name = record.folder
                query = "SELECT home, project FROM logs WHERE name = ?"
                namesakes = database.execute(query, (name,)).fetchall()
                if (home.rank, project) not in namesakes:
                    record.listed = record.listed and not namesakes
                    self._insert(database, record)

    def remove(self, record: Record) -> None:
        with self.index.changing(record.epoch) as database:
            database.execute("DELETE FROM logs WHERE id = ?", (record.id,))

    def save(self, record: Record) -> None:
        with self.index.changing(record.epoch) as database:
            self.save_within(database, record)

    def save_within(self, database: sqlite3.Connection, record: Record) -> None:
        changed = database.execute(
            "UPDATE logs SET listed = ?, problem = ?, updated_at = ?, state = ? WHERE id = ?",
            (*_changing_values(record), record.id),
        )
        if not changed.rowcount:
            raise IndexLost

    def page(self, params: ListParams) -> tuple[list[Summary], str | None]:
        conditions: list[str] = ["listed"]
        values: list[Any] = []
        if params.cwd is not None:
            condition, folders = projects.under_folder("cwd", params.cwd)
            conditions.append(condition)
            values += folders
        if params.parent_session is not None:
            conditions.append("parent = ?")
            values.append(params.parent_session)
        if params.subagents is False:
            conditions.append("NOT subagent")
        if params.id_prefix:
            prefix = paths.session_folder(params.id_prefix + "x")[:-1]
            conditions.append("name >= ? AND name < ?")
            values += [prefix, prefix + "\x7f"]
        if params.cursor is not None:
            conditions.append("(updated_at, id) < (?, ?)")
            values += read_cursor("s", params.cursor, 2)
        limit, room = params.limit or 100, PAGE_BYTES
        summaries: list[Summary] = []
        last = (0, 0)
        with self.index.reading() as database:
            rows = database.execute(
                f"SELECT updated_at, id, home, header, state FROM logs"
                f" WHERE {' AND '.join(conditions)} ORDER BY updated_at DESC, id DESC LIMIT ?",
                [*values, limit + 1],
            ).fetchall()
            for updated_at, row_id, home, header, state in rows:
                if len(summaries) == limit or room <= 0:
                    return summaries, make_cursor("s", *last)
                if home in self.homes:
                    summaries.append(summarize(home, header, _decode_state(state)))
                    room -= len(header) + len(state)
                last = (updated_at, row_id)
        return summaries, None

    def task_of(self, session_id: str) -> list[str]:
        """The root of a session's chain of parents, and every session below it.

        A parent that is not stored still joins its children, and a cycle ends the chain.
        """
        with self.index.reading() as database:
            family = [session_id]
            query = "SELECT parent FROM logs WHERE name = ? AND listed AND parent IS NOT NULL"
            while row := database.execute(query, (paths.session_folder(family[-1]),)).fetchone():
                if row[0] in family:
                    break
                family.append(row[0])
            seen = set(family)
            query = "SELECT name FROM logs WHERE parent = ? AND listed"
            for member in family:
                for (name,) in database.execute(query, (member,)).fetchall():
                    child = paths.session_id_of(name)
                    if child is not None and child not in seen:
                        seen.add(child)
                        family.append(child)
        return family

    def _select(self, where: str, values: list[Any]) -> list[Record]:
        homes = self.homes
        with self.index.reading() as database:
            rows = database.execute(f"SELECT {_COLUMNS} FROM logs WHERE {where}", values).fetchall()
            return [
                Record(
                    row_id,
                    Folder(homes[home], project, name),
                    _decode_state(state),
                    header,
                    bool(listed),
                    problem and codec.decode(problem),
                    self.index.epoch,
                )
                for row_id, home, project, name, state, header, listed, problem in rows
                if home in homes
            ]

    def _insert(self, database: sqlite3.Connection, record: Record) -> None:
        home, project, name = record.folder
        if home.rank not in self.homes:
            raise IndexLost
        filters: tuple[str | None, str | None, bool] = (None, None, False)
        if record.header is not None:
            header = record.header_fields()
            filters = (
                header.cwd and well_formed(header.cwd),
                header.parent_session and well_formed(header.parent_session),
                header.origin == "subagent",
            )
        inserted = database.execute(
            "INSERT INTO logs (name, home, project, header, cwd, parent, subagent,"
            " listed, problem, updated_at, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (name, home.rank, project, record.header, *filters, *_changing_values(record)),
        )
        assert inserted.lastrowid is not None
        record.id, record.epoch = inserted.lastrowid, self.index.epoch


def _changing_values(record: Record) -> tuple[Any, ...]:
    problem = record.problem and codec.encode(record.problem)
    return record.listed, problem, record.state.updated_at, _encode_state(record.state)
