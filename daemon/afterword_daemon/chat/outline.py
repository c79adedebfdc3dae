"""An outline of a log for `session.record`, built one event at a time.

An outline holds hashes and ids but no message's text, so it is small enough to keep between calls.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from afterword_common.chat import stored
from afterword_common.chat.pieces import Role
from afterword_schemas.base import Json
from afterword_schemas.messages import SURFACE_TYPES, blocks_of, message_of, source_of


class Node(NamedTuple):
    """A message on the surface. One with no `key` is in no app's list: a blank, or a filler."""

    seq: int
    id: str
    cut: int
    """Where a fork that is to lack this message must be cut: the start of its turn."""
    is_replacement: bool
    key: bytes | None = None
    reasoning_key: bytes | None = None
    role: Role = "context"
    is_incidental: bool = True
    call_id: str | None = None
    model: str | None = None


@dataclass
class Position:
    """Where a log stands among its turns and steps."""

    next_seq: int = 0
    turn: int = 0
    turn_seq: int | None = None
    """The start of the open turn."""
    step: int = 0
    in_step: bool = False
    turn_answered: bool = False
    step_has_results: bool = False
    open_calls: tuple[str, ...] = ()
    request: Json = field(default_factory=dict)
    """The last `request/header`'s model, system prompt and tools."""

    def advance(self, kind: str, data: Json) -> None:
        """Update the position for one more event."""
        match kind, data:
            case "turn/start", {"turn": int(turn)}:
                self.turn, self.turn_seq, self.step = turn, self.next_seq, 0
                self.in_step = self.turn_answered = False
            case "turn/end", _:
                self.turn_seq, self.in_step, self.open_calls = None, False, ()
            case "step/start", {"step": int(step)}:
                self.step, self.in_step, self.step_has_results = step, True, False
            case "step/end", _:
                self.in_step, self.open_calls = False, ()
            case "assistant/message", _:
                calls = blocks_of(message_of(kind, data), "tool-call")
                self.open_calls += tuple(call["id"] for call in calls)
                self.turn_answered = True
            case "tool/result", _:
                call_id = source_of(message_of(kind, data), "callId")
                self.step_has_results |= call_id in self.open_calls
                self.open_calls = tuple(each for each in self.open_calls if each != call_id)
            case "request/header", {"header": dict(header)}:
                self.request = header
        self.next_seq += 1


@dataclass
class Outline:
    position: Position = field(default_factory=Position)
    surface: list[Node] = field(default_factory=list)
    transcript: list[Node] = field(default_factory=list)
    """Every message that was appended, hidden since or not."""

    def add(self, event: Json) -> None:
        """Add the next event of a v0 log."""
        if event["type"] in SURFACE_TYPES:
            self._place(self._node(event), event.get("surfaceOp"))
        self.position.advance(event["type"], event["data"])

    def _node(self, event: Json) -> Node:
        seq, turn_seq = self.position.next_seq, self.position.turn_seq
        message = message_of(event["type"], event["data"])
        cut = seq if turn_seq is None else turn_seq
        node = Node(seq, str(message.get("id")), cut, event.get("surfaceOp") != "append")
        piece = stored.piece_of(message, event["data"].get("meta"))
        if piece is None or (piece.format is not None and piece.original is None):
            return node
        return node._replace(
            key=piece.key(),
            reasoning_key=piece.reasoning_key(),
            role=piece.role,
            is_incidental=piece.is_incidental,
            call_id=source_of(message, "callId"),
            model=source_of(message, "model"),
        )

    def _place(self, node: Node, operation: Json | str | None) -> None:
        if isinstance(operation, dict):
            seqs = [each.seq for each in self.surface]
            self.surface[seqs.index(operation["start"]) : seqs.index(operation["end"]) + 1] = [node]
        else:
            self.surface.append(node)
            if node.key is not None:
                self.transcript.append(node)
