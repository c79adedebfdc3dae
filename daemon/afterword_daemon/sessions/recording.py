"""`session.record`: an app's message list goes into its session, or into a fork of it."""

import contextlib
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from afterword_daemon.chat import formats
from afterword_daemon.chat.alignment import Departure, align
from afterword_daemon.chat.outline import Node, Outline
from afterword_daemon.chat.pieces import Piece
from afterword_daemon.chat.writing import Settings, Writing
from afterword_daemon.common.pacing import in_thread, pace
from afterword_daemon.sessions import forking
from afterword_daemon.sessions.outlines import Outlines
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.store import creation
from afterword_schemas import errors
from afterword_schemas.recording import ChatParams, RecordedChat
from afterword_schemas.sessions import CreateParams, ForkParams


class _Given(NamedTuple):
    pieces: list[Piece]
    settings: Settings
    cwd: str | None
    ids_in_header: tuple[str, ...] = ()
    """For a first message that was taken off `pieces`, since the request's header holds it."""


class _Fork(NamedTuple):
    params: ForkParams
    given: _Given
    inherited: dict[int, Node]
    """The messages of the turn that it is cut before, which keep their ids when written again."""


async def record(workers: Workers, outlines: Outlines, params: ChatParams) -> RecordedChat:
    """A fork's id follows from where and how the list departs, so a repeat finds the same fork."""
    given = await in_thread(partial(_read, params), writes=True)
    session_id, fork = params.session_id, None
    while True:
        outcome = await workers.run(session_id, partial(_store, outlines, given, fork), writes=True)
        if isinstance(outcome, RecordedChat):
            return outcome
        fork, given = outcome, outcome.given
        assert fork.params.new_session_id is not None
        session_id = fork.params.new_session_id
        if await workers.run(session_id, Session.find) is None:
            with contextlib.suppress(errors.SessionExists):
                await forking.fork(workers, fork.params)


def _read(params: ChatParams) -> _Given:
    pieces: list[Piece] = []
    for index, message in enumerate(params.messages):
        pieces += formats.split_given(index, message, params.format or "openai")
        pace()
    system = None if params.system is None else formats.system_text(params.system)
    tools = None if params.tools is None else formats.tool_schemas(params.tools)
    return _Given(pieces, Settings(params.model, system, tools), params.cwd)


def _store(
    outlines: Outlines, given: _Given, fork: _Fork | None, session: Session
) -> RecordedChat | _Fork:
    session.flush()
    if session.find() is None:
        session.create(creation.new_header(CreateParams(session_id=session.id, cwd=given.cwd)))
    log = session.open()
    if not log.writable:
        raise errors.SessionReadOnly(
            f"Session {session.id!r} can be read and rated, but not added to. Choose another id."
        )
    outline = outlines.of(log)
    if fork is None and _opens_with_header_system(outline, given.pieces):
        given = given._replace(pieces=given.pieces[1:], ids_in_header=("system",))
    pieces = given.pieces
    plan = align(outline, pieces)
    if isinstance(plan, Departure):
        name = ascii([session.id, log.header.created_at, plan.name])
        fork_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        inherited = {index: node for index, node in plan.known.items() if node.seq >= plan.cut}
        given = given._replace(settings=given.settings.or_those_of(outline.position.request))
        return _Fork(ForkParams(session.id, plan.cut, fork_id), given, inherited)
    is_fresh_fork = fork is not None and log.next_seq == fork.params.before_seq
    inherited = fork.inherited if fork and is_fresh_fork else {}
    pace()
    writing = Writing(outline.position, pieces, inherited, log.event)
    writing.write(plan, given.settings)
    if writing.events:
        session.append(writing.events, flush=True)
    return RecordedChat(session.id, [*given.ids_in_header, *_message_ids(pieces, writing.ids)])


def _opens_with_header_system(outline: Outline, pieces: Sequence[Piece]) -> bool:
    """`session.messages` puts `system` first in an `openai` list, which may come back so."""
    if not pieces or pieces[0].role != "system":
        return False
    is_stored = bool(outline.surface) and outline.surface[0].key == pieces[0].key()
    return not is_stored and pieces[0].text == outline.position.request.get("system")


def _message_ids(pieces: Sequence[Piece], ids: Mapping[int, str]) -> list[str]:
    """A message of several pieces is known by its first."""
    return [ids[index] for index, piece in enumerate(pieces) if not piece.joins]
