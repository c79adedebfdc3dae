"""What `feedback.db` keeps about suggestions: proposals, their quotes, and people's decisions."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import msgspec

from afterword_daemon.common.projects import Move, relocated
from afterword_schemas.checks import Check
from afterword_schemas.lessons import Quote


class StoredProposal(NamedTuple):
    id: str
    cwd: str
    text: str
    check_json: str | None

    @property
    def check(self) -> Check:
        return msgspec.json.decode(self.check_json or "{}", type=Check)


class Decision(NamedTuple):
    """A row of the table `decisions`, whose definition explains the fields."""

    suggestion: str
    ts: int
    state: Literal["accepted", "dismissed", "undone"]
    cwd: str | None
    lesson: str | None = None
    before: int | None = None
    after: int | None = None


def proposals(database: sqlite3.Connection) -> list[StoredProposal]:
    return [StoredProposal(*row) for row in database.execute("SELECT * FROM proposals")]


def decisions(database: sqlite3.Connection) -> dict[str, Decision]:
    return {row[0]: Decision(*row) for row in database.execute("SELECT * FROM decisions")}


def quotes(database: sqlite3.Connection) -> defaultdict[str, list[Quote]]:
    """Return each suggestion's quotes: those from files first, then the oldest first."""
    found = defaultdict(list)
    rows = database.execute("SELECT * FROM quotes ORDER BY time, text")
    for suggestion, text, session_id, *place in rows:
        found[suggestion].append(Quote(text, session_id or None, *place))
    return found


def put_proposal(database: sqlite3.Connection, proposal: StoredProposal) -> None:
    database.execute("REPLACE INTO proposals VALUES (?, ?, ?, ?)", proposal)


def put_decision(database: sqlite3.Connection, decision: Decision) -> None:
    database.execute("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?)", decision)


def add_quotes(database: sqlite3.Connection, suggestion: str, added: Iterable[Quote]) -> None:
    database.executemany(
        "INSERT OR IGNORE INTO quotes VALUES (?, ?, ?, ?, ?, ?)",
        [(suggestion, q.text, q.session_id or "", q.seq, q.time, q.path) for q in added],
    )


def learned_ids(database: sqlite3.Connection) -> set[str]:
    return {item_id for (item_id,) in database.execute("SELECT hash FROM learned")}


def mark_learned(database: sqlite3.Connection, items: Iterable[tuple[str, str]]) -> None:
    """Record that a model has read these items, each given as its session's id and its own."""
    database.executemany("INSERT OR IGNORE INTO learned VALUES (?, ?)", items)


def mentions_session(database: sqlite3.Connection, session_id: str) -> bool:
    query = "SELECT 1 FROM (SELECT session_id FROM quotes UNION ALL SELECT session_id FROM learned)"
    return bool(database.execute(f"{query} WHERE session_id = ?", (session_id,)).fetchone())


def erase_session(database: sqlite3.Connection, session_id: str) -> None:
    """Delete a session's quotes, and the proposals that have no other quote or that copy one."""
    copying = database.execute(
        "SELECT id FROM quotes q JOIN proposals p ON id = suggestion"
        " WHERE session_id = ?1 AND instr(lower(p.text), lower(q.text)) AND NOT EXISTS"
        " (SELECT 1 FROM quotes WHERE suggestion = id AND text = q.text AND session_id != ?1)",
        (session_id,),
    ).fetchall()
    # The other sessions count as unread, so that the next run can find the rule in them again.
    quoted = "SELECT session_id FROM quotes WHERE suggestion = ?"
    database.executemany(f"DELETE FROM learned WHERE session_id IN ({quoted})", copying)
    database.executemany("DELETE FROM proposals WHERE id = ?", copying)
    database.execute(
        "DELETE FROM quotes WHERE session_id = ? OR suggestion NOT IN"
        " (SELECT id FROM proposals UNION SELECT suggestion FROM decisions)",
        (session_id,),
    )
    database.execute("DELETE FROM proposals WHERE id NOT IN (SELECT suggestion FROM quotes)")
    database.execute("DELETE FROM learned WHERE session_id = ?", (session_id,))


def merge(
    theirs: sqlite3.Connection, ours: sqlite3.Connection, moved: Callable[[str], str]
) -> None:
    """Merge another home's suggestions. Of two decisions about a suggestion, the later wins."""
    for proposal in proposals(theirs):
        row = proposal._replace(cwd=moved(proposal.cwd))
        ours.execute("INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?)", row)
    for suggestion, arrived in quotes(theirs).items():
        add_quotes(ours, suggestion, arrived)
    known = decisions(ours)
    for suggestion, decision in decisions(theirs).items():
        if suggestion not in known or decision[:3] > known[suggestion][:3]:
            put_decision(ours, decision._replace(cwd=decision.cwd and moved(decision.cwd)))
    mark_learned(ours, theirs.execute("SELECT * FROM learned"))


def move_project(database: sqlite3.Connection, move: Move) -> None:
    for proposal in proposals(database):
        if cwd := relocated(proposal.cwd, move.old, move.new):
            put_proposal(database, proposal._replace(cwd=cwd))
    for decision in decisions(database).values():
        if cwd := relocated(decision.cwd or "", move.old, move.new):
            put_decision(database, decision._replace(cwd=cwd))
