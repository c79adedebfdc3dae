"""Queries on feedback across sessions: search, stats and the journal."""

import datetime
import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from afterword_daemon.common import projects, words
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.index.catalog import PAGE_BYTES
from afterword_schemas import codec
from afterword_schemas.feedback import (
    Entry,
    EntryPage,
    Filters,
    Group,
    GroupKey,
    SearchParams,
    StatsParams,
)

# The end of the year 9998: later times have no date.
_LAST_DAY_MS = 253_370_000_000_000
# SQLite limits how deep an expression may be.
_SPELT_OUT_TERMS = 16
_GLOB_CHARS = 100
_COUNTS = "sum(rating = 'positive') AS up, count(*) AS total"
_OF_SESSIONS = {
    "project": (
        "ifnull(repository_folder(project), nullif(ifnull(moved_to, cwd), ''))",
        "ifnull(repository_folder(project), project)",
    ),
    "agent": ("agent", "agent"),
    "session": ("session_id", "session_id"),
}
"""Groups of sessions: what names one, and what its members share."""
_ENTRY_COLUMNS = """e.kind, s.session_id, e.ts, CASE e.kind WHEN 'rating' THEN e.subject END, e.seq,
    e.rating, e.category, e.note, e.model, e.prompt, e.answer, e.version, e.created_at,
    nullif(ifnull(s.moved_to, s.cwd), ''), e.scope, s.agent, e.better, e.branch,
    e.kind = 'remark' AND EXISTS (SELECT 1 FROM shares r WHERE r.session = e.session
        AND r.start <= e.seq AND ifnull(e.seq < r.until, 1) AND ifnull(r.remark = e.seq, 1))"""


class Where:
    """Conditions on `entries`, which always leave out the sessions that are not present."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._conditions: list[str] = []
        self.values: list[Any] = []
        absent = "SELECT id FROM sessions WHERE NOT present AND session_id != ''"
        if database.execute(f"{absent} LIMIT 1").fetchone():
            self.add(f"session NOT IN ({absent})")

    def __str__(self) -> str:
        return " AND ".join(self._conditions) or "1"

    def add(self, condition: str, *values: Any) -> None:
        self._conditions.append(condition)
        self.values += values

    def add_sessions(
        self, session_ids: Sequence[str], *, or_global: bool = False, or_rows: Sequence[int] = ()
    ) -> None:
        """Select these sessions. Selecting by row id saves SQLite a scan of all entries."""
        chosen = "SELECT id FROM sessions WHERE session_id IN (SELECT value FROM json_each(?))"
        rows = f"SELECT id FROM entries WHERE session IN ({chosen})"
        if or_global:
            rows += " UNION ALL SELECT id FROM entries WHERE scope = 'global'"
        rows += " UNION ALL SELECT value FROM json_each(?)"
        self.add(f"id IN ({rows})", json.dumps(session_ids), json.dumps(or_rows))

    def add_words(self, query: str) -> None:
        """Require every word in the note, or in the note and its corrected answer together.

        Each may be part of a longer word. The longest is likely the rarest, and goes first.
        """
        terms = sorted(words.terms(query), key=len, reverse=True)
        missing = "SELECT 1 FROM json_each(?) WHERE NOT instr({}, value)"
        in_note, values = [], []
        for term in terms[:_SPELT_OUT_TERMS]:
            # GLOB scans twice as fast, but has wildcards and a limit on its pattern's length.
            is_plain = term.isalnum() and len(term) <= _GLOB_CHARS
            in_note.append("folded GLOB ?" if is_plain else "instr(folded, ?)")
            values.append(f"*{term}*" if is_plain else term)
        if rest := terms[_SPELT_OUT_TERMS:]:
            in_note.append(f"NOT EXISTS ({missing.format('folded')})")
            values.append(json.dumps(rest))
        both = missing.format("ifnull(folded, '') || char(10) || folded_better")
        corrected = (
            "SELECT id FROM entries INDEXED BY corrected_answers"
            f" WHERE folded_better IS NOT NULL AND NOT EXISTS ({both})"
        )
        if terms:
            condition = f"({' AND '.join(in_note)} OR +id IN ({corrected}))"
            self.add(condition, *values, json.dumps(terms))

    def add_group(self, group: GroupKey) -> None:
        """Select the ratings in one group of `feedback.stats`."""
        self.add("+kind = 'rating'")
        if group.by in _OF_SESSIONS:
            shown, grouped = _session_group(self._database, group.by)
            # Sessions of one project may spell it differently, and the row shows one spelling.
            named = f"SELECT {grouped} FROM sessions WHERE {shown} IS ?"
            self.add(
                f"+session IN (SELECT id FROM sessions WHERE {grouped} IN ({named}))", group.key
            )
        elif group.by == "day":
            self.add("date(ts / 1000, 'unixepoch', 'localtime') IS ?", group.key)
        else:
            self.add(f"+{group.by} IS ?", group.key)

    def add_folder(
        self,
        cwd: str,
        *,
        nested: bool = False,
        or_session: str | None = None,
        or_rows: Sequence[int] = (),
    ) -> None:
        """Select the sessions in this folder of any checkout of its repository.

        Other repositories below it count only if `nested`, so that their feedback reaches no model.
        """
        inside, values = projects.under_folder("project", cwd, nested=nested)
        chosen = f"SELECT id FROM sessions WHERE cwd != '' AND {inside} OR session_id = ?"
        # The plus keeps SQLite on the index that gives the order, however many sessions match.
        if or_rows:
            condition = f"(+session IN ({chosen}) OR +id IN (SELECT value FROM json_each(?)))"
            self.add(condition, *values, or_session, json.dumps(or_rows))
        else:
            self.add(f"+session IN ({chosen})", *values, or_session)


def newest(database: sqlite3.Connection, where: Where, limit: int) -> Iterator[tuple[int, Entry]]:
    """Yield the matching entries with their row ids, newest first."""
    chosen = f"SELECT id FROM entries WHERE {where} ORDER BY ts DESC, id DESC LIMIT ?"
    for (row_id,) in database.execute(chosen, [*where.values, limit]).fetchall():
        *fields, is_shared = database.execute(
            f"SELECT {_ENTRY_COLUMNS} FROM entries e JOIN sessions s ON s.id = e.session"
            " WHERE e.id = ?",
            (row_id,),
        ).fetchone()
        entry = Entry(*fields)
        entry.shared = bool(is_shared) or None
        yield row_id, entry


def count(database: sqlite3.Connection, where: Where) -> int:
    query = f"SELECT count(*) FROM entries WHERE {where}"
    return int(database.execute(query, where.values).fetchone()[0])


def search(database: sqlite3.Connection, params: SearchParams) -> EntryPage:
    """Return a page of the entries that match `params`, newest first."""
    where = _filtered(database, params)
    if params.group is not None:
        where.add_group(params.group)
    page = EntryPage([], total=count(database, where))
    if params.cursor is not None:
        where.add("(ts, id) < (?, ?)", *read_cursor("e", params.cursor, 2))
    limit, room, last_id = params.limit or 100, PAGE_BYTES, 0
    for row_id, entry in newest(database, where, min(limit + 1, page.total or 0)):
        if len(page.entries) == limit or room <= 0:
            page.next_cursor = make_cursor("e", page.entries[-1].ts, last_id)
            break
        page.entries.append(entry)
        room, last_id = room - len(codec.encode(entry)), row_id
    return page


def stats(database: sqlite3.Connection, params: StatsParams) -> list[Group]:
    """Count ratings in groups. Days come in order, and other groups come most rated first."""
    if params.group_by == "day":
        return list(_by_day(database, params))
    where = _filtered(database, params)
    where.add("kind = 'rating'")
    column = "session" if params.group_by in _OF_SESSIONS else params.group_by
    # Each group's own index is in order, but those by model and category lack some columns.
    beyond_index = {"category": params.category, "model": params.model, "query": params.query}
    beyond_index.pop(column, None)
    is_covered = column == "session" or not any(beyond_index.values())
    index = f"ratings_by_{column}" if is_covered else "entries_by_time"
    source = "entries" if params.session_id else f"entries INDEXED BY {index}"
    counts = f"SELECT {column} AS key, {_COUNTS} FROM {source} WHERE {where} GROUP BY {column}"
    if params.group_by in _OF_SESSIONS:
        shown, grouped = _session_group(database, params.group_by)
        counts = (
            f"SELECT min({shown}), sum(up), sum(total) FROM ({counts})"
            f" JOIN sessions ON id = key GROUP BY {grouped}"
        )
    rows = database.execute(counts, where.values)
    groups = [Group(key, up, total - up) for key, up, total in rows]
    return sorted(groups, key=lambda group: (-group.positive - group.negative, group.key or ""))


def journal_after(
    database: sqlite3.Connection, after: int, session_id: str | None, limit: int, room: int
) -> tuple[list[tuple[int, bytes]], bool]:
    """Return encoded rows with their positions, oldest first, and whether there are more."""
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
    """Return the position of the last journal row, or 0."""
    return int(database.execute("SELECT ifnull(max(cursor), 0) FROM journal").fetchone()[0])


def _session_group(database: sqlite3.Connection, by: str) -> tuple[str, str]:
    """Return a row of `_OF_SESSIONS`, and define the SQL function that it may use."""
    if by == "project":
        database.create_function("repository_folder", 1, projects.known.repository_folder)
    return _OF_SESSIONS[by]


def _filtered(database: sqlite3.Connection, filters: Filters) -> Where:
    where = Where(database)
    for column in ("kind", "rating", "category", "model"):
        if (value := getattr(filters, column)) is not None:
            where.add(f"+{column} = ?", value)
    if filters.query:
        where.add_words(filters.query)
    if filters.agent is not None:
        where.add("+session IN (SELECT id FROM sessions WHERE agent = ?)", filters.agent)
    if filters.session_id is not None:
        where.add("session IN (SELECT id FROM sessions WHERE session_id = ?)", filters.session_id)
    if filters.cwd is not None:
        where.add_folder(filters.cwd, nested=True)
    if filters.since is not None:
        where.add("ts >= ?", filters.since)
    if filters.until is not None:
        where.add("ts < ?", filters.until)
    return where


def _by_day(database: sqlite3.Connection, filters: Filters) -> Iterator[Group]:
    """Count each day in a subquery of one statement, which is quicker than sorting by date."""
    until = _LAST_DAY_MS if filters.until is None else min(filters.until, _LAST_DAY_MS)
    days = list(_days_with_feedback(database, filters.since or 0, until))
    # Given a second range of times, SQLite may walk that one for every day.
    where = _filtered(database, msgspec.structs.replace(filters, since=None, until=None))
    where.add("kind = 'rating'")
    rows = database.execute(
        "SELECT (SELECT json_array(up, total) FROM"
        f" (SELECT {_COUNTS} FROM entries INDEXED BY entries_by_time WHERE {where}"
        " AND ts >= json_extract(day.value, '$[1]') AND ts < json_extract(day.value, '$[2]'))"
        ") FROM json_each(?) day",
        [*where.values, json.dumps(days)],
    )
    for (date, _, _), (counts,) in zip(days, rows, strict=True):
        up, total = json.loads(counts)
        if total:
            yield Group(date, up, total - up)


def _days_with_feedback(
    database: sqlite3.Connection, since: int, until: int
) -> Iterator[tuple[str, int, int]]:
    """Yield dates in the daemon's time zone, with the times of their first entry and end."""
    query = "SELECT ts FROM entries WHERE ts >= ? AND ts < ? ORDER BY ts LIMIT 1"
    end = since
    while first := database.execute(query, (end, until)).fetchone():
        day = datetime.date.fromtimestamp(first[0] // 1000)
        midnight = datetime.datetime.combine(day + datetime.timedelta(days=1), datetime.time())
        end = max(int(midnight.timestamp()) * 1000, first[0] + 1)
        yield day.isoformat(), first[0], min(end, until)
