"""`session.search`: a page of the prompts and answers that hold some words, newest first."""

import json
import sqlite3
from typing import Any

from afterword_daemon.common import projects, words
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.common.pacing import pace
from afterword_daemon.index import fulltext
from afterword_daemon.index.catalog import Catalog
from afterword_schemas.search import Hit, HitPage, SessionSearchParams

_DEFAULT_LIMIT = 20
# CROSS JOIN fixes the order: from the matches outwards, whatever the filters are.
_MATCHES = (
    "FROM words CROSS JOIN passages AS p ON p.id = words.rowid"
    " CROSS JOIN logs INDEXED BY logs_for_search ON logs.id = p.log"
    " WHERE words MATCH ? AND listed"
)


def search(catalog: Catalog, params: SessionSearchParams) -> HitPage:
    wanted = words.terms(params.query)
    after = [2**62] * 3 if params.cursor is None else read_cursor("h", params.cursor, 3)
    if (expression := words.match_expression(wanted)) is None:
        return HitPage([], 0)
    limit = params.limit or _DEFAULT_LIMIT
    with catalog.index.transaction() as database:
        fulltext.index_new_words(database)
        epoch = catalog.index.epoch
    with catalog.index.snapshot(epoch) as database:
        total, places = _matches(database, expression, params, after, limit + 1)
    page = HitPage([], total)
    for time, log, seq, passage in places[:limit]:
        with catalog.index.reading(epoch) as database:
            query = "SELECT role, message_id, unpacked(text) FROM texts WHERE id = ?"
            row = database.execute(query, (passage,)).fetchone()
        if row and (record := catalog.by_id(log)):
            role, message_id, text = row
            header, (snippet, highlights) = record.header_fields(), words.snippet(text, wanted)
            ranges = [list(each) for each in highlights]
            hit = Hit(header.id, message_id, seq, time, role, record.agent, snippet, ranges)
            hit.title, hit.cwd = record.state.title, catalog.folder_of(header)
            page.hits.append(hit)
        pace()
    if len(places) > limit:
        page.next_cursor = make_cursor("h", *places[limit - 1][:3])
    return page


def _matches(
    database: sqlite3.Connection,
    expression: str,
    params: SessionSearchParams,
    after: list[int],
    count: int,
) -> tuple[int, list[Any]]:
    matches, values = _MATCHES, list[object]([expression])
    if params.cwd is not None:
        condition, folders = projects.under_folder("project", params.cwd)
        matches, values = f"{matches} AND {condition}", [*values, *folders]
    session_ids = None if params.session_ids is None else json.dumps(params.session_ids)
    for condition, value in (
        ("agent = ?", params.agent),
        ("model = ?", params.model),
        ("time >= ?", params.since),
        ("time < ?", params.until),
        ("+session_id IN (SELECT value FROM json_each(?))", session_ids),
    ):
        if value is not None:
            matches, values = f"{matches} AND {condition}", [*values, value]
    # SQLite goes through the matches once, since they are used twice.
    (total, *_), *places = database.execute(
        f"WITH found AS (SELECT time, log, seq, p.id {matches})"
        " SELECT count(*), 0, 0, 0 FROM found UNION ALL SELECT * FROM ("
        "  SELECT * FROM found WHERE (time, log, seq) < (?, ?, ?)"
        "  ORDER BY time DESC, log DESC, seq DESC LIMIT ?)",
        [*values, *after, count],
    )
    return total, places
