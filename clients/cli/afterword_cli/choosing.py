"""Which session or answer the user means: a unique prefix, or the latest in the current project."""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from afterword import Client, errors
from afterword.paths import folder_filter
from afterword_cli.exits import NOT_FOUND, USAGE, Failure
from afterword_schemas.messages import message_text
from afterword_schemas.sessions import Header, Message, Summary

SESSION_HELP = "a session id or a unique prefix (default: the latest in the current project)"
_SHOWN_MATCHES = 5


def add_session_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help=SESSION_HELP)


def session_id(client: Client, given: str | None) -> str:
    if given is None:
        return next(project_sessions(client)).header.id
    if not given:
        raise Failure("The session id is empty.", USAGE)
    try:
        return client.session(given).header.id
    except errors.LogCorrupt:
        return given
    except errors.SessionNotFound:
        client.wait_until_indexed()
    found = itertools.islice(client.sessions(id_prefix=given), _SHOWN_MATCHES + 1)
    matches = [summary.header.id for summary in found]
    if not matches:
        message = f"No session id starts with {given!r}. `afterword sessions` lists them."
        raise Failure(message, NOT_FOUND)
    _check_unique(given, matches, "Give more of the id.")
    return matches[0]


def project_sessions(client: Client) -> Iterator[Summary]:
    """Newest first: those under the working directory, or else those under its git checkout."""
    client.wait_until_indexed()
    here = Path(folder_filter(".") or "")
    checkout = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
    for folder in (here, *itertools.islice(checkout, 1)):
        sessions = client.sessions(cwd=folder, subagents=False)
        if first := next(sessions, None):
            return itertools.chain([first], sessions)
    raise Failure(
        f"No session belongs to {here}. Name one from `afterword sessions`, "
        "or run `afterword attach` to read DSH's.",
        NOT_FOUND,
    )


def answer(client: Client, session: str | None, prefix: str | None) -> tuple[Header, Message]:
    """A session's header, and its answer with that prefix or else the last one with text."""
    if session is None:
        sessions, where = project_sessions(client), "the current project"
    else:
        chosen = client.session(session_id(client, session))
        sessions, where = iter([chosen]), f"session {chosen.header.id}"
    found = _latest(client, sessions) if prefix is None else _named(client, sessions, prefix)
    if found is None:
        wanted = "with text" if prefix is None else f"whose id starts with {prefix!r}"
        hint = "" if prefix is None else " A note goes after --note, and a session after --session."
        raise Failure(f"There is no answer {wanted} in {where}.{hint}", NOT_FOUND)
    return found


def last_answer(client: Client, session_id: str) -> Message | None:
    """The last one with text: a message of tool calls alone is not what the user has just read."""
    return next((a for a in _answers(client, session_id) if message_text(a.message).strip()), None)


def _answers(client: Client, session_id: str) -> Iterator[Message]:
    for entry in client.messages(session_id, order="desc"):
        if entry.message.get("role") == "assistant" and isinstance(entry.message.get("id"), str):
            yield entry


def _latest(client: Client, sessions: Iterable[Summary]) -> tuple[Header, Message] | None:
    """A remark or a title moves a session up the list, so the first one may not hold the answer."""
    best: tuple[Header, Message] | None = None
    for summary in sessions:
        if best is not None and summary.updated_at <= best[1].time:
            break
        last = last_answer(client, summary.header.id)
        if last is not None and (best is None or last.time > best[1].time):
            best = (summary.header, last)
    return best


def _named(
    client: Client, sessions: Iterable[Summary], prefix: str
) -> tuple[Header, Message] | None:
    if not prefix:
        raise Failure("The answer's id is empty.", USAGE)
    matches = {
        (summary.header.id, entry.message["id"]): (summary.header, entry)
        for summary in sessions
        for entry in _answers(client, summary.header.id)
        if entry.message["id"].startswith(prefix)
    }
    keys = [key for key in matches if key[1] == prefix] or list(matches)
    names = [f"{message_id} in session {session}" for session, message_id in keys]
    _check_unique(prefix, names, "Give more of the id, or --session.")
    return matches[keys[0]] if keys else None


def _check_unique(prefix: str, matches: list[str], advice: str) -> None:
    if len(matches) > 1:
        shown = "".join(f"\n  {match}" for match in matches[:_SHOWN_MATCHES])
        more = "\n  …" if len(matches) > _SHOWN_MATCHES else ""
        raise Failure(f"{prefix!r} is ambiguous. {advice}{shown}{more}", USAGE)
