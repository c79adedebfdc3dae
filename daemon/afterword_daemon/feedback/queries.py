"""Finding feedback across sessions: search, stats and the journal."""

import datetime
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from afterword_daemon import sql
from afterword_daemon.cursors import make_cursor, read_cursor
from afterword_daemon.feedback.ledger import fold
from afterword_daemon.sessions.catalog import PAGE_BYTES
from afterword_schemas.feedback import (
    Entry,
    EntryPage,
    Filters,
    Group,
    SearchParams,
    StatsParams,
)

# The end of the year 9998: later times have no date.
_LAST_DAY_MS = 253_370_000_000_000
_ENTRY_COLUMNS = """e.kind, s.session_id, e.ts, CASE e.kind WHEN 'rating' THEN e.subject END, e.seq,
    e.rating, e.category, e.note, e.model, e.prompt, e.answer, e.version, e.created_at,
    nullif(s.cwd, ''), e.scope"""


class Where:
    """Conditions on `entries`, which always leave out the sessions that are not present."""

    def __init__(self) -> None:
        self._conditions = ["session NOT IN (SELECT id FROM sessions WHERE NOT present)"]
        self.values: list[Any] = []

    def __str__(self) -> str:
        return " AND ".join(self._conditions)

    def add(self, condition: str, *values: Any) -> None:
        self._conditions.append(condition)
        self.values += values

    def add_sessions(self, session_ids: Sequence[str], *, or_else: str = "0") -> None:
        chosen = "SELECT id FROM sessions WHERE session_id IN (SELECT value FROM json_each(?))"
        self.add(f"(session IN ({chosen}) OR {or_else})", json.dumps(session_ids))

    def add_folder(self, cwd: str) -> None:
        condition, values = sql.under_folder("cwd", cwd)
        # The plus keeps SQLite on the index that gives the order, however many sessions match.
        self.add(f"+session IN (SELECT id FROM sessions WHERE cwd != '' AND {condition})", *values)


def newest(database: sqlite3.Connection, where: Where, limit: int) -> Iterator[tuple[int, Entry]]:
    """The matching entries with their row ids, newest first."""
    chosen = f"SELECT id FROM entries WHERE {where} ORDER BY ts DESC, id DESC LIMIT ?"
    for (row_id,) in database.execute(chosen, [*where.values, limit]).fetchall():
        row = database.execute(
            f"SELECT {_ENTRY_COLUMNS} FROM entries e JOIN sessions s ON s.id = e.session"
            " WHERE e.id = ?",
            (row_id,),
        ).fetchone()
        yield row_id, Entry(*row)


def search(database: sqlite3.Connection, params: SearchParams) -> EntryPage:
    where = _filtered(params)
    if params.cursor is not None:
        where.add("(ts, id) < (?, ?)", *read_cursor("e", params.cursor, 2))
    limit, room, last_id = params.limit or 100, PAGE_BYTES, 0
    page = EntryPage([])
    for row_id, entry in newest(database, where, limit + 1):
        if len(page.entries) == limit or room <= 0:
            page.next_cursor = make_cursor("e", page.entries[-1].ts, last_id)
            break
        page.entries.append(entry)
        room, last_id = room - len((entry.note or "").encode()) - 1000, row_id
    return page


def stats(database: sqlite3.Connection, params: StatsParams) -> list[Group]:
    """Days come in order. Other groups come most rated first."""
    where = _filtered(params)
    where.add("kind = 'rating'")
    if params.group_by == "day":
        return list(_by_day(database, where))
    column = "session" if params.group_by == "project" else params.group_by
    # Each group's own index is in order, but only the index by time holds every filtered column.
    beyond_index = {"category": params.category, "model": params.model, "query": params.query}
    beyond_index.pop(column, None)
    index = "entries_by_time" if any(beyond_index.values()) else f"ratings_by_{column}"
    source = "entries" if params.session_id else f"entries INDEXED BY {index}"
    counts = (
        f"SELECT {column} AS key, rating, count(*) AS count FROM {source}"
        f" WHERE {where} GROUP BY {column}, rating"
    )
    if params.group_by == "project":
        counts = f"SELECT nullif(cwd, ''), rating, count FROM ({counts}) JOIN sessions ON id = key"
    totals: dict[str | None, dict[str, int]] = defaultdict(lambda: {"positive": 0, "negative": 0})
    for key, rating, count in database.execute(counts, where.values):
        totals[key][rating] += count
    groups = [Group(key, **counts) for key, counts in totals.items()]
    return sorted(groups, key=lambda group: (-group.positive - group.negative, group.key or ""))


def journal_after(
    database: sqlite3.Connection, after: int, session_id: str | None, limit: int, room: int
) -> tuple[list[tuple[int, bytes]], bool]:
    """Encoded rows with their positions, oldest first, and whether there are more."""
    condition = "" if session_id is None else "AND session_id = :session"
    found = database.execute(
        f"SELECT cursor, CAST(row AS BLOB) FROM journal WHERE cursor > :after {condition}"
        " ORDER BY cursor LIMIT :limit",
        {"after": after, "session": session_id, "limit": limit + 1},
    )
    rows: list[tuple[int, bytes]] = []
    for position, row in found:
        if len(rows) == limit or room <= 0:
            found.close()
            return rows, True
        rows.append((position, row))
        room -= len(row)
    return rows, False


def journal_cursor(position: int) -> str:
    return make_cursor("j", position)


def journal_position(cursor: str) -> int:
    return read_cursor("j", cursor, 1)[0]


def journal_end(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT ifnull(max(cursor), 0) FROM journal").fetchone()[0])


def _filtered(filters: Filters) -> Where:
    where = Where()
    for column in ("kind", "rating", "category", "model"):
        if (value := getattr(filters, column)) is not None:
            where.add(f"+{column} = ?", value)
    if filters.query:
        where.add("instr(folded, ?)", fold(filters.query))
    if filters.session_id is not None:
        where.add("session IN (SELECT id FROM sessions WHERE session_id = ?)", filters.session_id)
    if filters.cwd is not None:
        where.add_folder(filters.cwd)
    if filters.since is not None:
        where.add("ts >= ?", filters.since)
    if filters.until is not None:
        where.add("ts < ?", filters.until)
    return where


def _by_day(database: sqlite3.Connection, where: Where) -> Iterator[Group]:
    """Days of the daemon's time zone. One count for each day is quicker than sorting by date."""
    source = f"FROM entries INDEXED BY entries_by_time WHERE ts >= ? AND ts < ? AND {where}"
    start = 0
    while first := database.execute(
        f"SELECT ts {source} ORDER BY ts LIMIT 1", [start, _LAST_DAY_MS, *where.values]
    ).fetchone():
        day = datetime.date.fromtimestamp(first[0] // 1000)
        midnight = datetime.datetime.combine(day + datetime.timedelta(days=1), datetime.time())
        start = max(int(midnight.timestamp()) * 1000, first[0] + 1)
        total, positive = database.execute(
            f"SELECT count(*), sum(rating = 'positive') {source}", [first[0], start, *where.values]
        ).fetchone()
        yield Group(day.isoformat(), positive, total - positive)
