"""What is remembered of a conversation from one hook event to the next.

A conversation with no stored state is given every lesson, so losing a state does no harm.
"""

import sqlite3
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from afterword_daemon.common.clock import now_ms
from afterword_daemon.sources.transcripts.tail import ContextChange, Position
from afterword_schemas.hooks import HookScope

_KEPT_MS = 30 * 24 * 3600 * 1000


class HookState(Struct, omit_defaults=True):
    first_cwd: str
    started_at: int = 0
    """When the conversation began. 0 if it began before its first hook event."""

    # As the latest event gave them. `hook.preview` uses them in place of params.
    cwd: str = ""
    agent: str | None = None
    transcript_path: str | None = None
    scope: HookScope | None = None
    max_chars: int | None = None

    position: Position | None = None
    """How far the transcript has been read."""
    log_version: tuple[int, int] | None = None
    """Without a transcript: the indexed log's `rewrites` and `compacted_at`."""

    told: dict[str, str] = {}
    """The line that the model was last given for each lesson id."""
    in_context: set[str] = set()
    """The lessons whose line the model is believed to have still."""
    withdrawn: set[str] = set()
    """The lessons whose withdrawal has been delivered."""
    left_out: set[str] = set()
    """The lessons that did not fit. The user has been notified of these."""
    last_entries: list[int] = []
    """The rows of the thumbs-downs that were delivered last."""
    repeat_entries: bool = False
    """A rewind may have removed those from the context."""
    is_unconfirmed: bool = False
    """The last context may have gone to a subagent, so the next prompt repeats it."""

    def mark_delivered(self, lesson_id: str, line: str) -> None:
        self.told[lesson_id] = line
        self.in_context.add(lesson_id)
        self.withdrawn.discard(lesson_id)

    def apply(self, change: ContextChange) -> set[str]:
        """Assume that a rewind or a compaction removed all lessons. Return the lines seen since."""
        if not (change.rewound or change.compacted):
            return set()
        self.in_context = set()
        if change.rewound:
            self.withdrawn, self.repeat_entries = set(), True
        return change.digest_lines


def load(
    database: sqlite3.Connection, session_id: str, subagent_id: str | None
) -> HookState | None:
    query = "SELECT state FROM hook_states WHERE session_id = ? AND subagent_id = ?"
    row = database.execute(query, (session_id, subagent_id or "")).fetchone()
    return None if row is None else msgspec.json.decode(row[0], type=HookState)


def save(
    database: sqlite3.Connection, session_id: str, subagent_id: str | None, state: HookState
) -> None:
    values = (session_id, subagent_id or "", now_ms(), msgspec.json.encode(state))
    database.execute("REPLACE INTO hook_states VALUES (?, ?, ?, ?)", values)


def delete_old(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM hook_states WHERE updated_at < ?", (now_ms() - _KEPT_MS,))


def unannounced(database: sqlite3.Connection, suggestion_ids: Sequence[str]) -> list[str]:
    """Return those suggestions that the user has not been shown, in any conversation."""
    query = "SELECT 1 FROM announced_suggestions WHERE id = ?"
    return [each for each in suggestion_ids if not database.execute(query, (each,)).fetchone()]


def mark_announced(database: sqlite3.Connection, suggestion_ids: Sequence[str]) -> None:
    query = "INSERT OR IGNORE INTO announced_suggestions VALUES (?)"
    database.executemany(query, [(each,) for each in suggestion_ids])
