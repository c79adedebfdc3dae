"""A page of any agent's messages, in the form that a model's API takes."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from afterword_common.chat import formats, stored
from afterword_common.chat.pieces import Piece, with_every_result
from afterword_daemon.index.log import Log
from afterword_schemas import codec
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.errors import InvalidParams
from afterword_schemas.messages import speaker_of
from afterword_schemas.recording import History
from afterword_schemas.sessions import ChatFormat, Message, MessagesParams
from afterword_schemas.text import well_formed, well_formed_json


def history(log: Log, params: MessagesParams, format: ChatFormat) -> History:
    """Return a page of history, in the model's view unless another is asked for. Blocks."""
    if params.order == "desc":
        raise InvalidParams("A history in a `format` is oldest first, so leave out `order`.")
    wanted = replace(params, view=params.view or "model", include_request=True)
    page = log.messages(wanted)
    pieces, cursor = _pieces(log, page.messages), page.next_cursor
    # A page never ends inside one of the format's messages.
    while cursor is not None and pieces:
        ahead = log.messages(replace(wanted, cursor=cursor, limit=1, include_request=False))
        more = _pieces(log, ahead.messages)
        if not more or not formats.joins(pieces[-1], more[0], format):
            break
        pieces, cursor = pieces + more, ahead.next_cursor
    # Recording has done this for our own logs.
    if log.agent != OWN_AGENT:
        pieces = list(with_every_result(pieces))
    system = None
    if params.cursor is None:
        system, pieces = _system_apart((page.request or {}).get("system"), pieces, format)
    result = History(formats.render_all(pieces, format), page.next_seq, system, cursor)
    result.request = page.request if params.include_request else None
    if params.well_formed:
        result.messages, result.request = well_formed_json([result.messages, result.request])
        result.system = system and well_formed(system)
    return result


def _system_apart(
    in_header: Any, pieces: list[Piece], format: ChatFormat
) -> tuple[str | None, list[Piece]]:
    """Place the system prompt: in the list for OpenAI's chat, and separately for the others."""
    head = list(itertools.takewhile(lambda piece: piece.role == "system", pieces))
    is_repeated = bool(head) and head[0].text == in_header
    system = in_header if isinstance(in_header, str) and not is_repeated else ""
    if format == "openai":
        first = formats.split({"role": "system", "content": system}, format) if system else []
        return None, first + pieces
    if format == "anthropic" and all(piece.format != format for piece in head):
        system = "\n\n".join(filter(None, [system, *(piece.text for piece in head)]))
        pieces = pieces[len(head) :]
    return system or None, pieces


def _pieces(log: Log, found: Sequence[Message]) -> list[Piece]:
    results = {each.seq for each in found if speaker_of(each.message) == "tool"}
    metas = _metas(log, results) if log.agent == OWN_AGENT else {}
    pieces = (stored.piece_of(each.message, metas.get(each.seq)) for each in found)
    return [piece for piece in pieces if piece is not None]


def _metas(log: Log, seqs: set[int]) -> dict[int, Any]:
    """Return the `meta` of each of these events, which is not part of their messages."""
    if not seqs:
        return {}
    with closing(log.between(min(seqs), max(seqs) + 1)) as events:
        wanted = ((seq, event) for seq, event in enumerate(events, min(seqs)) if seq in seqs)
        return {seq: codec.decode(event)["data"].get("meta") for seq, event in wanted}
