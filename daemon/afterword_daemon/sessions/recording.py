"""`session.record`: an app's message list goes into its session, or into a fork of it."""

import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from afterword_common.chat import formats
from afterword_common.chat.pieces import Piece
from afterword_daemon.chat.alignment import Divergence, align
from afterword_daemon.chat.outline import Node, Outline
from afterword_daemon.chat.writing import EventBuilder, Settings
from afterword_daemon.common.pacing import pace
from afterword_daemon.index.log import Log
from afterword_schemas import codec, errors
from afterword_schemas.recording import ChatParams, RecordedChat
from afterword_schemas.sessions import ForkParams, NewEvent

# A message takes about 400 bytes. An outline that was dropped costs one read of its log.
_MAX_MESSAGES = 100_000

_MAX_SESSIONS = 256


class OutlineCache:
    """Caches outlines. Thread-safe, if only a session's worker asks for that session's outline."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, ...], Outline] = {}
        """By the log's lineage, least recently used first."""
        self._lock = threading.Lock()

    def of(self, log: Log) -> Outline:
        """Return a log's outline, which the caller must not change. Blocks."""
        with self._lock:
            outline = self._kept.pop((log.header.id, log.lineage), None)
        if outline is None or outline.position.next_seq > log.next_seq:
            outline = Outline()
        log.check_intact()
        with closing(log.between(outline.position.next_seq, log.next_seq)) as events:
            for event in events:
                outline.add(codec.decode(event))
        with self._lock:
            room = _MAX_MESSAGES - len(outline.transcript)
            while self._kept and (len(self._kept) >= _MAX_SESSIONS or self._messages() > room):
                del self._kept[next(iter(self._kept))]
            self._kept[log.header.id, log.lineage] = outline
        return outline

    def _messages(self) -> int:
        return sum(len(outline.transcript) for outline in self._kept.values())


class MessageList(NamedTuple):
    pieces: list[Piece]
    settings: Settings
    cwd: str | None
    ids_in_header: tuple[str, ...] = ()
    """For a first message that was taken off `pieces`, since the request's header holds it."""


class Fork(NamedTuple):
    params: ForkParams
    given: MessageList
    inherited: dict[int, Node]
    """The messages of the turn that it is cut before, which keep their ids when written again."""


def parse(params: ChatParams) -> MessageList:
    """Validate the app's messages and settings. Raises `InvalidParams`."""
    pieces: list[Piece] = []
    for index, message in enumerate(params.messages):
        pieces += formats.split_given(index, message, params.format or "openai")
        pace()
    system = None if params.system is None else formats.system_text(params.system)
    tools = None if params.tools is None else formats.tool_schemas(params.tools)
    return MessageList(pieces, Settings(params.model, system, tools), params.cwd)


def plan_events(
    outlines: OutlineCache, given: MessageList, fork: Fork | None, log: Log
) -> tuple[list[NewEvent], RecordedChat] | Fork:
    """Return the events that `log` lacks with the reply, or the fork to record into instead.

    A fork's id follows from where and how the list diverges, so a repeat finds the same fork.
    """
    if not log.writable:
        raise errors.SessionReadOnly(
            f"Session {log.header.id!r} can be read and rated, but not added to. Choose another id."
        )
    outline = outlines.of(log)
    if fork is None and _opens_with_header_system(outline, given.pieces):
        given = given._replace(pieces=given.pieces[1:], ids_in_header=("system",))
    pieces = given.pieces
    plan = align(outline, pieces)
    if isinstance(plan, Divergence):
        name = ascii([log.header.id, log.header.created_at, plan.name])
        fork_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        inherited = {index: node for index, node in plan.known.items() if node.seq >= plan.cut}
        given = given._replace(settings=given.settings.or_those_of(outline.position.request))
        return Fork(ForkParams(log.header.id, plan.cut, fork_id), given, inherited)
    is_fresh_fork = fork is not None and log.next_seq == fork.params.before_seq
    inherited = fork.inherited if fork and is_fresh_fork else {}
    pace()
    builder = EventBuilder(outline.position, pieces, inherited, log.event)
    builder.write(plan, given.settings)
    ids = [*given.ids_in_header, *_message_ids(pieces, builder.ids)]
    return builder.events, RecordedChat(log.header.id, ids)


def _opens_with_header_system(outline: Outline, pieces: Sequence[Piece]) -> bool:
    """Return whether the list starts with the `system` that `session.messages` put there."""
    if not pieces or pieces[0].role != "system":
        return False
    is_stored = bool(outline.surface) and outline.surface[0].key == pieces[0].key()
    return not is_stored and pieces[0].text == outline.position.request.get("system")


def _message_ids(pieces: Sequence[Piece], ids: Mapping[int, str]) -> list[str]:
    """Return an id for each message, which is that of its first piece."""
    return [ids[index] for index, piece in enumerate(pieces) if not piece.joins]
