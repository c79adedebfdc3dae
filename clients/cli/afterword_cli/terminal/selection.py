"""Resolves the session or answer that the user means, from a unique prefix or the context.

Under an agent the default is that agent's conversation. Elsewhere it is the current project's
latest. A command that changes something never guesses between several agents.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator

from afterword import Client, errors
from afterword.paths import folder_filter
from afterword_cli.hosts import HOSTS, enclosing_hosts
from afterword_cli.terminal.exits import NOT_FOUND, USAGE, Failure
from afterword_common.escaping import one_line
from afterword_common.projects import project_of
from afterword_schemas.messages import message_text
from afterword_schemas.sessions import Message, Summary

SESSION_HELP = "a session id or a unique prefix (default: the latest in the current project)"
_SHOWN_MATCHES = 5


def add_session_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help=SESSION_HELP)


def session_id(client: Client, given: str | None, agent: str | None = None) -> str:
    """Resolve an id or unique prefix, or with None the current project's latest session."""
    if given is None:
        return next(project_sessions(client, agent)).header.id
    if not given:
        raise Failure("The session id is empty.", USAGE)
    try:
        return client.session(given).header.id
    except errors.LogCorrupt:
        return given
    except errors.SessionNotFound:
        client.wait_until_indexed()
    found = itertools.islice(client.sessions(id_prefix=given, agent=agent), _SHOWN_MATCHES + 1)
    matches = [summary.header.id for summary in found]
    if not matches:
        message = f"No session id starts with {given!r}. `afterword sessions` lists them."
        raise Failure(message, NOT_FOUND)
    _check_unique(given, matches, "Give more of the id.")
    return matches[0]


def project(folder: str | None) -> str | None:
    """Return the project of a folder, or of the working directory. The user's home has none."""
    return project_of(folder_filter(folder or ".") or "")


def required_project(folder: str | None, flags: str = "--cwd") -> str:
    """Return `project`, or raise a `Failure` that names the `flags` to give."""
    if (found := project(folder)) is None:
        message = f"Your home folder is not a project. Run this inside one, or give {flags}."
        raise Failure(message, USAGE)
    return found


def project_sessions(client: Client, agent: str | None = None) -> Iterator[Summary]:
    """Return the sessions under the working directory, or else its checkout, newest first."""
    client.wait_until_indexed()
    here = folder_filter(".") or ""
    for folder in (here, project_of(here) or here):
        listed = client.sessions(cwd=folder, subagents=False)
        sessions = (summary for summary in listed if agent in (None, summary.agent))
        if first := next(sessions, None):
            return itertools.chain([first], sessions)
    raise Failure(
        f"No session {f'of {agent} ' if agent else ''}belongs to {here}. Name one from "
        "`afterword sessions`, or run `afterword attach` to read your agents' history.",
        NOT_FOUND,
    )


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--session` and `--agent`, for a command that changes something."""
    parser.add_argument(
        "--session",
        help="a session id or a unique prefix (default: the conversation of the agent that runs "
        "this command, or else the latest in the current project)",
    )
    parser.add_argument("--agent", metavar="NAME", help="look only at this agent's sessions")


def target_session(client: Client, session: str | None, agent: str | None) -> str:
    """Return the id of the session that a command should change. Raises `Failure` if unclear."""
    if session is not None:
        return session_id(client, session)
    latest: dict[str | None, Summary] = {}
    for summary in _candidates(client, agent):
        latest.setdefault(summary.agent, summary)
    _check_one_agent({name: summary.title or "" for name, summary in latest.items()})
    return next(iter(latest.values())).header.id


def answer(
    client: Client, session: str | None, agent: str | None, prefix: str | None
) -> tuple[Summary, Message]:
    """Return a session, and its answer with that prefix or else its last one."""
    if session is None:
        sessions = _candidates(client, agent)
    else:
        sessions = [client.session(session_id(client, session))]
    found = _latest(client, sessions) if prefix is None else _named(client, sessions, prefix)
    if found is None:
        where = "the current project" if sessions[1:] else f"session {sessions[0].header.id}"
        wanted = "yet" if prefix is None else f"whose id starts with {prefix!r}"
        hint = "" if prefix is None else " A note goes after --note, and a session after --session."
        raise Failure(f"There is no answer {wanted} in {where}.{hint}", NOT_FOUND)
    return found


def _candidates(client: Client, agent: str | None) -> list[Summary]:
    """Return the sessions that may be meant when none is named. There is at least one."""
    agent = HOSTS[agent].agent if agent in HOSTS else agent
    hosts = [host for host in enclosing_hosts() if agent in (None, host.agent)]
    if len(hosts) > 1:
        names = " and ".join(host.title for host in hosts)
        raise Failure(f"This runs under both {names}. Say which with --agent.", USAGE)
    if not hosts or (own := hosts[0].session_id()) is None:
        return list(project_sessions(client, hosts[0].agent if hosts else agent))
    try:
        return [client.session(own)]
    except errors.SessionNotFound:
        raise Failure(
            f"This {hosts[0].title} conversation ({own}) is not attached. "
            f"`afterword setup {hosts[0].name} --apply` attaches it. "
            "For another one, give --session or --agent.",
            NOT_FOUND,
        ) from None


def _check_one_agent(excerpts: dict[str | None, str]) -> None:
    if len(excerpts) > 1:
        choices = "".join(
            f"\n  --agent {agent:<12}{one_line(text, 60)}" for agent, text in excerpts.items()
        )
        message = "Several agents have worked in this project. Say which, or give --session."
        raise Failure(message + choices, USAGE)


def _answers(client: Client, session_id: str) -> Iterator[Message]:
    for entry in client.messages(session_id, order="desc"):
        if entry.message.get("role") == "assistant" and isinstance(entry.message.get("id"), str):
            yield entry


def _latest(client: Client, sessions: Iterable[Summary]) -> tuple[Summary, Message] | None:
    """Return the latest answer. A remark or title can move an older session up the list."""
    latest: dict[str | None, tuple[Summary, Message]] = {}
    for summary in sessions:
        best = latest.get(summary.agent)
        if best is None or summary.updated_at > best[1].time:
            last = next(_answers(client, summary.header.id), None)
            if last is not None and (best is None or last.time > best[1].time):
                latest[summary.agent] = (summary, last)
    _check_one_agent({agent: message_text(last.message) for agent, (_, last) in latest.items()})
    return next(iter(latest.values()), None)


def _named(
    client: Client, sessions: Iterable[Summary], prefix: str
) -> tuple[Summary, Message] | None:
    if not prefix:
        raise Failure("The answer's id is empty.", USAGE)
    matches = {
        (summary.header.id, entry.message["id"]): (summary, entry)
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
