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
from afterword_common.wording import counted
from afterword_daemon.common import projects
from afterword_daemon.common.clock import now_ms
from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback import digest_text
from afterword_daemon.feedback.digest_text import DigestBuilder
from afterword_daemon.feedback.queries import Where
from afterword_daemon.lessons import delivery, hook_state, repository, revisions
from afterword_daemon.lessons.hook_state import HookState
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.feedback import Entry
from afterword_schemas.hooks import HookParams, ToolResultParams

_HOUR_MS = 3600 * 1000
_WILDCARD = re.compile(r"[*?\[{\\]")
_NEVER_DELIVERED = "NOT " + delivery.CONSUMED.format("1")


class Relatives(NamedTuple):
    """`task` is the session ids of a conversation's task.

    `fork_reasons` are the rows of the thumbs-downs that led to it, if it is a fork.
    """

    task: Sequence[str]
    fork_reasons: Sequence[int]


class Context(NamedTuple):
    """`text` is for the model, and `message` for the user. The rest names what they hold.

    `entries` include thumbs-downs that are not in `text` because the model's history has them.
    """

    text: str | None = None
    message: str | None = None
    entries: Sequence[Entry] = ()
    lessons: Sequence[LessonRevision] = ()
    suggestion_ids: Sequence[str] = ()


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
    in_use = revisions.in_use(database, state.first_cwd, state.cwd)
    lines = {lesson.id: delivery.line_of(lesson, config.locale) for lesson in in_use}
    for lesson_id, line in lines.items():
        is_latest = state.told.get(lesson_id, line) == line and lesson_id not in state.withdrawn
        if is_latest and line in in_history:
            state.mark_delivered(lesson_id, line)
    if params.max_chars == 0:
        return Context()
    builder = DigestBuilder(params.max_chars)
    where = _due_entries(database, params, state, relatives)
    entries = _add_thumbs_downs(
        builder, state, delivery.thumbs_downs(database, where), in_history, config
    )
    _add_withdrawn(builder, state, lines, config)
    lessons, overflow = _add_lessons(builder, state, in_use, lines, config)
    suggestion_ids, waiting = _find_new_suggestions(database, params)
    message = "\n".join(filter(None, (overflow, waiting))) or None
    return Context(builder.text, message, entries, lessons, suggestion_ids)


def _add_thumbs_downs(
    builder: DigestBuilder,
    state: HookState,
    due: tuple[dict[int, Entry], int],
    in_history: set[str],
    config: DigestConfig,
) -> list[Entry]:
    """Add those that fit. Return them, with those that the history has already."""
    found, waiting = due
    seen = {row: e for row, e in found.items() if digest_text.is_among(e, in_history, config)}
    rows = [row for row in found if row not in seen]
    rows = rows[
        : builder.add_thumbs_downs([found[row] for row in rows], waiting - len(seen), config)
    ]
    state.last_entries, state.repeat_entries = rows or state.last_entries, False
    return [*seen.values(), *(found[row] for row in rows)]


def _add_withdrawn(
    builder: DigestBuilder, state: HookState, lines: dict[str, str], config: DigestConfig
) -> None:
    """Add the lines that the model was given and that are no longer among `lines`."""
    outdated = [
        lesson_id
        for lesson_id, line in state.told.items()
        if lesson_id not in state.withdrawn and lines.get(lesson_id) != line
    ]
    state.in_context.difference_update(outdated)
    count = builder.add_withdrawn([state.told[lesson_id] for lesson_id in outdated], config)
    state.withdrawn.update(outdated[:count])


def _add_lessons(
    builder: DigestBuilder,
    state: HookState,
    lessons: list[LessonRevision],
    lines: dict[str, str],
    config: DigestConfig,
) -> tuple[list[LessonRevision], str | None]:
    """Add the lessons that the model lacks. Return them, and a message if some did not fit."""
    due = delivery.by_priority(
        lesson
        for lesson in lessons
        if lesson.id not in state.in_context
        and not all(_is_unrelated(lesson, folder) for folder in {state.first_cwd, state.cwd})
    )
    count = builder.add_lessons([lines[lesson.id] for lesson in due], config)
    for lesson in due[:count]:
        state.mark_delivered(lesson.id, lines[lesson.id])
    known, state.left_out = state.left_out, {lesson.id for lesson in due[count:]}
    if state.left_out <= known:
        return due[:count], None
    return due[:count], (
        f"Afterword: {len(due) - count} of {len(due)} lessons did not fit in one message to the "
        "agent, and follow in the next. `afterword lesson list` shows what you could shorten."
    )


def _find_new_suggestions(
    database: sqlite3.Connection, params: HookParams
) -> tuple[list[str], str | None]:
    """Return teammates' suggestions that the user has not been shown, and a message about them.

    The message only counts them. A repository's text is not trusted until it is accepted.
    """
    if params.subagent_id is not None or isinstance(params, ToolResultParams):
        return [], None
    waiting = [each.id for each in repository.pending(database, params.cwd)]
    if not (new := hook_state.unannounced(database, waiting)):
        return [], None
    changes = counted(len(waiting), "change")
    return new, (
        f"Afterword: this repository's shared lessons have {changes} that you have not accepted. "
        "`afterword lesson suggest` shows them, and `afterword lesson accept` takes them all."
    )


def _is_unrelated(lesson: LessonRevision, folder: str) -> bool:
    """Return whether all of a lesson's paths are outside `folder`, a subfolder of its checkout."""
    patterns = [each for each in lesson.check.path or () if not each.startswith("!")]
    if not patterns:
        return False
    subfolder = PurePath(os.path.relpath(folder, projects.checkout_root(folder))).parts
    for pattern in patterns:
        # In `.gitignore` syntax, a pattern with no slash before its end matches at any depth.
        names = (
            pattern.removeprefix("./").strip("/").split("/") if "/" in pattern.rstrip("/") else []
        )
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
    project = _project_at(state.cwd) if state.scope == "project" else None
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
    if not state.started_at or (project := _project_at(state.first_cwd)) is None:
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


def _project_at(folder: str) -> str | None:
    """Return the project's root. The user's home folder holds many projects, and is not one."""
    return project_of(folder) if projects.is_local(folder) else folder


def _negative_rows(database: sqlite3.Connection, where: Where) -> list[int]:
    query = f"SELECT id FROM entries WHERE {where} AND +kind = 'rating' AND rating = 'negative'"
    return [row for (row,) in database.execute(query, where.values)]
