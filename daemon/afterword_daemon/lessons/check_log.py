"""What the hooks decided about calls that matched a check. A transcript does not say that."""

import itertools
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct, field

from afterword_daemon.chat.actions import Action, Command
from afterword_daemon.lessons.checks import FileChange
from afterword_schemas.checks import Check, Outcome
from afterword_schemas.text import well_formed

Kind = Literal["command", "edit", "finish"]
_MAX_TEXT_CHARS = 2000
_numbers = itertools.count()


class Violation(Struct, gc=False):
    """What a check matched. `text` is the command, the matching line, or the missing command."""

    kind: Kind
    text: str
    path: str | None = None
    match: str | None = None
    """The part of a command that matched."""


class Decision(Struct, kw_only=True, omit_defaults=True):
    """One call, or one end of a turn. The latter names the edit that made a command necessary."""

    id: int = field(default_factory=lambda: secrets.randbits(63))
    session_id: str
    agent: str
    cwd: str
    time: int
    number: int = field(default_factory=lambda: next(_numbers))
    """Orders the decisions of one millisecond."""
    call_id: str | None
    fingerprint: int
    is_finish: bool = False
    outcome: Outcome = "ran"
    """`retried` marks the call that went through after a reminder."""
    superseded: bool = False
    """It was stopped and then retried. The pair counts once, as the retry."""
    violations: dict[str, Violation]
    """By lesson id."""
    cleared: list[str] = []
    """Lessons that a replay would match only because it lacks the old text of a rewritten file."""


_decode = msgspec.json.Decoder(Decision).decode


def violation(action: Command | FileChange, line: str) -> Violation:
    """Describe a matching action. `line` is from `Matcher.broken_by`."""
    if isinstance(action, Command):
        return Violation("command", well_formed(action.text[:_MAX_TEXT_CHARS]), match=line[:200])
    return Violation("edit", line, action.path)


def missing_command(check: Check, path: str) -> Violation:
    """Describe a turn that edited `path`, and ended without the check's command."""
    return Violation("finish", " or ".join(check.finish_with or ()), path)


def fingerprint(actions: Sequence[Action]) -> int:
    """Identify a call by its content, since not every host gives a hook the call's id."""
    texts = (each.text if isinstance(each, Command) else each.added for each in actions)
    return zlib.crc32("\0".join(texts).encode(errors="replace"))


def save(database: sqlite3.Connection, decisions: Iterable[Decision]) -> None:
    rows = [(each.id, each.session_id, msgspec.json.encode(each).decode()) for each in decisions]
    database.executemany("REPLACE INTO check_log VALUES (?, ?, ?)", rows)


def load(database: sqlite3.Connection, *session_ids: str) -> list[Decision]:
    """Return the decisions about these sessions, or without any about all, oldest first."""
    where = " OR ".join(["session_id = ?"] * len(session_ids)) or "1"
    rows = database.execute(f"SELECT detail FROM check_log WHERE {where}", session_ids)
    decisions = (_decode(detail) for (detail,) in rows)
    return sorted(decisions, key=lambda each: (each.time, each.number))


def merge(theirs: sqlite3.Connection, ours: sqlite3.Connection, ids_here: dict[str, str]) -> None:
    """Copy another home's new decisions. `ids_here` maps its lesson ids to this home's."""
    known = {row_id for (row_id,) in ours.execute("SELECT id FROM check_log")}
    arrived = [each for each in load(theirs) if each.id not in known]
    for each in arrived:
        each.violations = {ids_here.get(key, key): value for key, value in each.violations.items()}
        each.cleared = [ids_here.get(key, key) for key in each.cleared]
    save(ours, arrived)
