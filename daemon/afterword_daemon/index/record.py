"""What the catalog knows of one conversation, and its form as a row. No I/O."""

import os
from dataclasses import dataclass
from typing import Any

import msgspec

from afterword_daemon.index.roots import KEPT, OWN, Root
from afterword_daemon.index.state import LogState
from afterword_daemon.logformat.paths import LOG_NAME
from afterword_schemas import codec
from afterword_schemas.base import Json, Problem
from afterword_schemas.sessions import Header, Summary

encode_state = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(LogState).decode
COLUMNS = "id, root, folder, address, state, session_id, agent, header, listed, problem"


@dataclass(slots=True)
class Record:
    """One row. `listed` marks the conversation that answers to its session id.

    `problem` is `{code, message, data}`, the error that explains why it cannot be used.
    """

    id: int
    root: Root
    folder: str
    address: str
    state: LogState
    session_id: str | None
    agent: str
    header: bytes | None = None
    listed: bool = False
    problem: Json | None = None
    epoch: int | None = None

    @property
    def writable(self) -> bool:
        return self.root.rank == OWN and os.path.basename(self.address) == LOG_NAME

    def header_fields(self) -> Header:
        assert self.header is not None
        return msgspec.convert(codec.decode(self.header), Header)

    def problems(self) -> list[Problem]:
        error = self.problem or self.state.damage
        own = [Problem(self.address, error["data"]["code"], error["message"])] if error else []
        return own + self.state.skipped

    def summary(self) -> Summary:
        assert self.header is not None
        state = self.state
        summary = Summary(codec.splice(self.header), state.updated_at, not self.writable)
        summary.agent, summary.kept = self.agent, self.root.rank == KEPT or None
        if state.caught_up:
            summary.next_seq, summary.title, summary.model = (
                state.next_seq,
                state.title,
                state.model,
            )
            summary.open_turn, summary.last_turn = state.open_turn, state.last_turn
        return summary


def from_row(row: tuple[Any, ...], root: Root, epoch: int) -> Record:
    row_id, _, folder, address, state, session_id, agent, header, listed, problem = row
    return Record(
        row_id,
        root,
        folder,
        address,
        _decode_state(state),
        session_id,
        agent,
        header,
        bool(listed),
        problem and codec.decode(problem),
        epoch,
    )


def changing_values(record: Record) -> tuple[Any, ...]:
    state, problem = record.state, record.problem and codec.encode(record.problem)
    has_problems = bool(problem or state.damage or state.skipped)
    return record.listed, problem, has_problems, state.updated_at, encode_state(state)
