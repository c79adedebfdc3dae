"""Builds the events that extend a log to the end of an app's message list.

The events follow the rules that current DSH enforces when it upgrades a log: every message is in a
step, turns and steps are numbered without gaps, and each call is started and has a result before
its step ends. A turn stays open while the list waits for an answer or for results.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from afterword_common.chat import stored
from afterword_common.chat.pieces import Piece, no_result
from afterword_common.events import (
    Turns,
)
from afterword_daemon.chat.alignment import Continuation, Rewrite, is_cut_down
from afterword_daemon.chat.outline import Node, Position
from afterword_schemas.base import Json
from afterword_schemas.messages import message_of, tool_result_of
from afterword_schemas.sessions import NewEvent

# Some providers give calls no id, or the same one. DSH needs them distinct, so we add these.
_PADDING = "~"


class Settings(NamedTuple):
    """What the app sends beside its messages. None keeps what is stored."""

    model: str | None
    system: str | None
    tools: list[Json] | None

    def or_those_of(self, request: Json) -> "Settings":
        """Fill unset fields from `request`, since a fork may be cut before that event."""
        header = self.over(request)
        return Settings(_model_of(header), header.get("system", ""), header.get("tools", []))

    def over(self, request: Json) -> Json:
        """Return the request header with these settings applied."""
        header = dict(request)
        if self.model not in (None, _model_of(request)) or "config" not in request:
            header["config"] = {"provider": "unknown", "model": self.model or "unknown"}
        given = {"system": self.system, "tools": self.tools}
        header |= {key: value for key, value in given.items() if value is not None}
        # DSH refuses an empty list of tools.
        return {key: value for key, value in header.items() if value}


class EventBuilder:
    """Builds events. After `write`, `events` is complete and `ids` has an id for each piece.

    `inherited` has the nodes that pieces had in the session that this one was forked from.
    `event_at` reads an earlier event.
    """

    def __init__(
        self,
        position: Position,
        pieces: Sequence[Piece],
        inherited: Mapping[int, Node],
        event_at: Callable[[int], Json],
    ) -> None:
        self._at = replace(position)
        self._pieces = pieces
        self._inherited = inherited
        self._event_at = event_at
        self.events: list[NewEvent] = []
        self.ids: dict[int, str] = {}

    def write(self, plan: Continuation, settings: Settings) -> None:
        self.ids = {index: node.id for index, node in plan.known.items()}
        new = range(plan.first_new, len(self._pieces))
        request = settings.over(self._at.request)
        if not (new or plan.rewrites or request.get("system") != self._at.request.get("system")):
            return
        was_waiting = self._at.turn_seq is not None
        self._open_step_for(plan.first_new if new else None)
        if request != self._at.request and any(each is not None for each in settings):
            reason = "change" if self._at.request else "initial"
            self._emit("request/header", {"header": request, "reason": reason})
        for rewrite in plan.rewrites:
            self._rewrite(rewrite)
        for index in new:
            self._open_step_for(index)
            self._append(index)
        is_done = self._pieces[-1].role == "assistant" if new else not was_waiting
        if is_done and not self._at.open_calls:
            self._end_turn()

    def _open_step_for(self, index: int | None) -> None:
        """End the previous turn or step if needed, and open the step for this piece."""
        at, piece = self._at, None if index is None else self._pieces[index]
        if index is not None and at.turn_answered and self._starts_turn(index):
            self._end_turn()
        elif piece and piece.role == "assistant" and at.step_has_results and not at.open_calls:
            self._end_step()
        self._emit_all(self._turns().enter_step())

    def _starts_turn(self, index: int) -> bool:
        """Return whether a piece starts a turn. Text sent together with tool results does not."""
        is_alone = not any(piece.joins for piece in self._pieces[index : index + 2])
        return self._pieces[index].role == "user" and is_alone

    def _append(self, index: int) -> None:
        piece, message_id = self._pieces[index], self._id_for(index)
        note = stored.needed_note(self._pieces[index - 1] if index else None, piece)
        if piece.role == "user":
            self._emit("user/message", stored.question(message_id, piece, note), "append")
        elif piece.role == "assistant":
            self._answer(index, message_id, note)
        elif piece.role == "tool" and (call_id := self._open_call(piece.call_id)):
            note = note if call_id == piece.call_id else stored.note_of(piece)
            self._result(stored.result(message_id, piece, call_id), note)
        else:
            self._emit("user/message", stored.context(message_id, piece), "append")

    def _answer(self, index: int, message_id: str, note: str | None) -> None:
        content = stored.content_of(self._pieces[index])
        calls = [block for block in content if block["type"] == "tool-call"]
        taken = {"", *self._at.open_calls}
        for call in calls:
            while call["id"] in taken:
                call["id"] += _PADDING
                note = note or stored.note_of(self._pieces[index])
            taken.add(call["id"])
        earlier = self._inherited.get(index)
        model = (earlier and earlier.model) or _model_of(self._at.request) or "unknown"
        message = stored.answer(message_id, content, note, model)
        # The empty list says that any chunks before it, a host's own, are not part of it.
        self._emit("assistant/message", self._in_step(message=message), "append", [])
        for call in calls:
            started = {"callId": call["id"], "name": call["name"], "arguments": call["arguments"]}
            self._emit("tool/call", self._in_step(**started))

    def _open_call(self, given_id: str) -> str | None:
        calls = self._at.open_calls
        padded = (each for each in calls if each.rstrip(_PADDING) == given_id.rstrip(_PADDING))
        return given_id if given_id in calls else next(padded, None)

    def _result(self, message: Json, note: str | None) -> None:
        data = self._in_step(message=message) | ({"meta": note} if note else {})
        self._emit("tool/result", data, "append")

    def _rewrite(self, rewrite: Rewrite) -> None:
        nodes, indexes = rewrite
        if indexes and is_cut_down(nodes, [self._pieces[index] for index in indexes]):
            for node, index in zip(nodes, indexes, strict=True):
                data = self._event_at(node.seq)["data"]
                output = tool_result_of(message_of("tool/result", data))
                block = {**output, "content": stored.content_of(self._pieces[index])}
                message = data["message"] | {"content": [block]}
                self._replace("tool/result", data | {"message": message}, [node])
                self.ids[index] = node.id
            return
        if not indexes:
            self._replace("user/message", stored.context(str(uuid.uuid4()), None), nodes)
            return
        # An event replaces one or more nodes, so the first event takes the extra ones.
        over = len(nodes) - len(indexes) + 1
        spans = [nodes[:over], *([node] for node in nodes[over:])]
        for span, index in zip(spans, indexes, strict=True):
            message = stored.context(self._id_for(index), self._pieces[index])
            self._replace("user/message", message, span)

    def _replace(self, kind: str, data: Json, nodes: Sequence[Node]) -> None:
        operation = {"op": "replace", "start": nodes[0].seq, "end": nodes[-1].seq}
        self._emit(kind, data, operation, sorted(node.seq for node in nodes))

    def _end_step(self) -> None:
        """End the step. An unanswered call gets a filler result, which only other formats show."""
        for call_id in self._at.open_calls:
            filler = no_result(call_id)
            filler.format = self._pieces[0].format if self._pieces else "openai"
            self._result(stored.result(str(uuid.uuid4()), filler, call_id), stored.note_of(filler))
        self._emit_all(self._turns().end_step())

    def _end_turn(self) -> None:
        if self._at.turn_seq is not None:
            self._end_step()
            self._emit_all(self._turns().end_turn())

    def _turns(self) -> Turns:
        at = self._at
        return Turns(at.turn, at.step, at.turn_seq is not None, at.in_step)

    def _emit_all(self, events: list[Json]) -> None:
        for event in events:
            self._emit(event["type"], event["data"])

    def _id_for(self, index: int) -> str:
        earlier = self._inherited.get(index)
        return self.ids.setdefault(index, earlier.id if earlier else str(uuid.uuid4()))

    def _in_step(self, **data: Any) -> Json:
        return {"turn": self._at.turn, "step": self._at.step, **data}

    def _emit(
        self, kind: str, data: Json, operation: Any = None, sources: list[int] | None = None
    ) -> None:
        seq = self._at.next_seq
        self.events.append(NewEvent(kind, data, seq, None, operation, sources))
        self._at.advance(kind, data)


def _model_of(request: Json) -> str | None:
    model: str | None = request.get("config", {}).get("model")
    return model
