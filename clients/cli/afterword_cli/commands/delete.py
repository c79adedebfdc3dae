"""Erase sessions, with all feedback on them. It lists what will be erased, and asks first.

For another agent's conversation that is the feedback and Afterword's kept copy. The agent's own
files are never touched. Lessons stay.
"""

import argparse
from collections import Counter

from afterword import Client, errors
from afterword_cli.terminal import output, questions, selection
from afterword_cli.terminal.exits import Failure
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.sessions import SessionParams, Summary


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", metavar="SESSION", help="an id or a unique prefix")
    questions.add_yes_flag(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    tell = output.warn if args.json else output.say
    with Client(args.home) as client:
        chosen = list(dict.fromkeys(_session_id(client, given) for given in args.sessions))
        for session_id in chosen:
            tell(_what_goes(client, session_id))
        questions.confirm(args, "Erase it?" if len(chosen) == 1 else "Erase them?")
        for session_id in chosen:
            try:
                client.request(methods.SESSION_DELETE, SessionParams(session_id))
            except errors.SessionReadOnly:
                raise _not_ours(client.session(session_id)) from None
    if args.json:
        output.print_json({"deleted": chosen})
    else:
        output.say("Erased.")


def _session_id(client: Client, given: str) -> str:
    """Resolve an id or prefix. A transcript that is gone may still have notes in the journal."""
    if given and any(row.kind != "session-deleted" for row in client.journal(given)):
        return given
    return selection.session_id(client, given)


def _what_goes(client: Client, session_id: str) -> str:
    try:
        summary = client.session(session_id)
    except errors.LogCorrupt:
        return f"Session {one_line(session_id)}: its damaged log, and all feedback on it."
    except errors.SessionNotFound:
        return f"Session {one_line(session_id)}: its conversation is gone, but not its feedback."
    is_attached = summary.read_only and summary.agent != OWN_AGENT and not summary.kept
    kinds = Counter(entry.kind for entry in client.search(session_id=session_id))
    children = client.sessions(parent_session=session_id)
    branches = [
        each.header.id for each in children if each.header.id.startswith(f"{session_id}-branch-")
    ]
    if is_attached and summary.agent == "dsh":
        raise _not_ours(summary)
    kinds.update(entry.kind for each in branches for entry in client.search(session_id=each))
    if summary.kept and (parent := summary.header.parent_session):
        kinds.update(
            each.kind for each in client.search(session_id=parent) if each.branch == session_id
        )
    feedback = ", ".join(output.counted(count, kind) for kind, count in sorted(kinds.items()))
    feedback = feedback or "no feedback"
    if branches:
        feedback += f", and the abandoned answers in {one_line(', '.join(branches))}"
    title = f' "{summary.title}"' if summary.title else ""
    name = one_line(f"Session {session_id}{title}, of {output.local_time(summary.updated_at)}")
    if summary.kept:
        return f"{name}: the only copy that is left, with {feedback}."
    if is_attached:
        stays = f"The transcript stays with {summary.agent}, and so in the list."
        if not (kinds or branches):
            return f"{name}: any withdrawn notes, quotes and checked tool calls. {stays}"
        return f"{name}: the copy that Afterword kept, with {feedback}. {stays}"
    return f"{name}: its {output.counted(summary.next_seq or 0, 'event')}, with {feedback}."


def _not_ours(summary: Summary) -> Failure:
    return Failure(
        f"Session {summary.header.id} is in {summary.agent}'s own files, which Afterword never "
        f"changes, and has no copy here. Delete it in {summary.agent}."
    )
