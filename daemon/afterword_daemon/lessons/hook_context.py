"""Chooses the context that a hook gives the model: thumbs-downs, withdrawn lessons, and lessons.

The model should have every lesson that applies, at all times. A repeated lesson costs a few tokens
and a missing one defeats its purpose, so a lesson is sent again whenever it may have been lost.
"""

import json
import os
import re
import sqlite3
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from afterword_common.projects import project_of
from afterword_daemon.common import projects
from afterword_daemon.common.clock import now_ms
from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback import digest_text
from afterword_daemon.feedback.queries import Where
from afterword_daemon.lessons import delivery, revisions
from afterword_daemon.lessons.hook_state import HookState
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.feedback import Entry
from afterword_schemas.hooks import HookParams

_HOUR_MS = 3600 * 1000
_WILDCARD = re.compile(r"[*?\[\\]")
_NEVER_DELIVERED = "NOT " + delivery.CONSUMED.format("1")


class Relatives(NamedTuple):
    """`task` is the session ids of a conversation's task.

    `fork_reasons` are the rows of the thumbs-downs that led to it, if it is a fork.
    """

    task: Sequence[str]
    fork_reasons: Sequence[int]


class Context(NamedTuple):
    """`entries` include thumbs-downs that are not in `text`, because the model has them."""

    text: str | None
    entries: list[Entry]
    lessons: list[LessonRevision]
    message: str | None


def choose(
    database: sqlite3.Connection,
    params: HookParams,
    state: HookState,
    relatives: Relatives,
    in_history: set[str],
    config: DigestConfig,
) -> Context:
    """Return what is due and fits, and update `state` as if it had been delivered.

    `in_history` are digest lines that the conversation's history is known to hold.
    """
    rules = _lessons_in_use(database, state)
    lines = {rule.id: delivery.line_of(rule, config.locale) for rule in rules}
    for lesson_id, line in lines.items():
        is_latest = state.told.get(lesson_id, line) == line and lesson_id not in state.withdrawn
        if is_latest and line in in_history:
            state.told[lesson_id] = line
            state.in_context.add(lesson_id)
    if params.max_chars == 0:
        return Context(None, [], [], None)
    room = digest_text.Room(params.max_chars)

    found, waiting = delivery.thumbs_downs(
        database, _due_entries(database, params, state, relatives)
    )
    seen = {row: e for row, e in found.items() if digest_text.is_among(e, in_history, config)}
    rows = [row for row in found if row not in seen]
    rows = rows[: room.add_thumbs_downs([found[row] for row in rows], waiting - len(seen), config)]
    state.last_entries, state.repeat_entries = rows or state.last_entries, False

    outdated = [
        lesson_id
        for lesson_id, line in state.told.items()
        if lesson_id not in state.withdrawn and lines.get(lesson_id) != line
    ]
    state.in_context.difference_update(outdated)
    count = room.add_withdrawn([state.told[lesson_id] for lesson_id in outdated], config)
    state.withdrawn.update(outdated[:count])

    due = delivery.by_priority(
        rule
        for rule in rules
        if rule.id not in state.in_context
        and not all(_is_unrelated(rule, folder) for folder in {state.first_cwd, state.cwd})
    )
    count = room.add_lessons([lines[rule.id] for rule in due], config)
    for rule in due[:count]:
        state.told[rule.id] = lines[rule.id]
        state.in_context.add(rule.id)
        state.withdrawn.discard(rule.id)
    left_out = {rule.id for rule in due[count:]}
    message = None if left_out <= state.left_out else _overflow_message(len(left_out), len(due))
    state.left_out = left_out
    return Context(room.text, [*seen.values(), *(found[row] for row in rows)], due[:count], message)


def _lessons_in_use(database: sqlite3.Connection, state: HookState) -> list[LessonRevision]:
    """Return the lessons of the folder in which the conversation began, and of its present one."""
    folders = dict.fromkeys((state.first_cwd, state.cwd))
    rules = {rule.id: rule for folder in folders for rule in revisions.in_use(database, folder)}
    return list(rules.values())


def _is_unrelated(rule: LessonRevision, folder: str) -> bool:
    """Return whether all of a lesson's paths lie outside `folder`, a subfolder of its checkout."""
    patterns = [each for each in rule.check.path or () if not each.startswith("!")]
    if not patterns:
        return False
    subfolder = PurePath(os.path.relpath(folder, projects.checkout_root(folder))).parts
    for pattern in patterns:
        # In `.gitignore` syntax, a pattern with no slash before its end matches at any depth.
        names = pattern.strip("/").split("/") if "/" in pattern.rstrip("/") else []
        for name, actual in zip(names, subfolder, strict=False):
            if _WILDCARD.search(name):
                return False
            if name.casefold() != actual.casefold():
                break
        else:
            return False
    return True


def _due_entries(
    database: sqlite3.Connection, params: HookParams, state: HookState, relatives: Relatives
) -> Where:
    """Return the condition for the thumbs-downs in scope that this conversation has not had."""
    recipient = params.subagent_id or params.session_id
    rows = list(relatives.fork_reasons)
    # A user's home folder holds many projects, and is not one.
    project = project_of(state.cwd) if state.scope == "project" else None
    if state.scope != "session" and project is None:
        rows += _from_task(database, [each for each in relatives.task if each != recipient])
        rows += _left_behind(database, state)
    where = delivery.in_scope(database, recipient, project or [recipient], rows)
    repeated = state.last_entries if state.repeat_entries else []
    where.add(
        f"({delivery.NOT_DELIVERED_TO} OR +id IN (SELECT value FROM json_each(?)))",
        recipient,
        json.dumps(repeated),
    )
    return where


def _from_task(database: sqlite3.Connection, session_ids: list[str]) -> list[int]:
    """Return the rows of these sessions' thumbs-downs, except old ones that a model has had."""
    if not session_ids:
        return []
    where = Where(database)
    where.add_sessions(session_ids)
    where.add(f"(ts >= ? OR {_NEVER_DELIVERED})", now_ms() - _HOUR_MS)
    return _negative_rows(database, where)


def _left_behind(database: sqlite3.Connection, state: HookState) -> list[int]:
    """Return the project's undelivered thumbs-downs of the hour before the conversation began."""
    if not state.started_at or (project := project_of(state.first_cwd)) is None:
        return []
    where = Where(database)
    where.add("ts BETWEEN ? AND ?", state.started_at - _HOUR_MS, state.started_at)
    where.add(_NEVER_DELIVERED)
    where.add_folder(project)
    # A chat that an app recorded is not an agent's work on the project, whatever its folder is.
    where.add(
        "EXISTS (SELECT 1 FROM sessions s WHERE s.id = entries.session AND (s.agent != ?"
        " OR s.session_id IN (SELECT session_id FROM hook_states)))",
        OWN_AGENT,
    )
    return _negative_rows(database, where)


def _negative_rows(database: sqlite3.Connection, where: Where) -> list[int]:
    query = f"SELECT id FROM entries WHERE {where} AND +kind = 'rating' AND rating = 'negative'"
    return [row for (row,) in database.execute(query, where.values)]


def _overflow_message(left_out: int, due: int) -> str:
    return (
        f"Afterword: {left_out} of {due} lessons did not fit in one message to the agent, and will "
        "follow in the next. `afterword lesson list` shows which ones you could shorten or retire."
    )
