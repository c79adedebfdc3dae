"""What the catalog stores about one conversation, and the folders that it lists. No I/O."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from afterword_daemon.common.pacing import pace
from afterword_daemon.log.folders import Stamp
from afterword_daemon.log.paths import LOG_NAME
from afterword_daemon.sources.dsh.logs import KeptCopies, OwnLogs
from afterword_daemon.sources.protocol import Source
from afterword_schemas import codec
from afterword_schemas.base import Json, Problem
from afterword_schemas.sessions import Header, OpenTurn, Summary

OWN = 0
KEPT = 2**31
"""Last, so that a kept copy is read for its id only once the original is gone."""


@dataclass(frozen=True, order=True)
class Root:
    """A folder of conversations.

    If ids clash the lowest `rank` wins. Attached roots rank by age.
    """

    rank: int
    path: str
    source: Source = field(compare=False)

    @property
    def is_attached(self) -> bool:
        return self.rank not in (OWN, KEPT)

    def walk(self) -> Iterator[tuple[str, str, Stamp]]:
        """Yield each conversation's folder, address and stamp, from the disk and not the index."""
        folders = [self.path]
        for folder in folders:
            listing = self.source.listing(self.path, folder)
            folders += sorted(listing.folders)
            yield from ((folder, *each) for each in sorted(listing.conversations.items()))
            pace()


def roots_of(home: str) -> list[Root]:
    """Return the two roots that every home has: its own logs and its kept copies."""
    return [
        Root(OWN, os.path.join(home, "sessions"), OwnLogs()),
        Root(KEPT, os.path.join(home, "kept"), KeptCopies()),
    ]


class LogState(Struct, array_like=True):
    stamp: Stamp
    """The conversation as it was when it was last indexed."""
    checkpoint: bytes | None = None
    caught_up: bool = False
    rewrites: int = 0
    """Goes up when it is found to hold other events than before. Only a change means anything."""
    next_seq: int = 0
    damage: Json | None = None
    """The error that hides the events from `next_seq` on."""
    skipped: list[Problem] = []
    """The first few records that could not be read."""

    updated_at: int = 0
    title: str | None = None
    model: str | None = None
    open_turn: OpenTurn | None = None
    last_turn: int | None = None
    last_prompt: int | None = None
    compacted_at: int = -1

    remarks_seen: int = 0
    seed_end: int | None = None
    """The seq at which the events that a fork inherited end, if the log marks that."""
    open_command: tuple[str, str] | None = None
    """The id and text of a `/feedback` of the oldest kind that has not been answered yet."""

    is_new: bool = True
    """Indexed from the start since the last `sync_session`."""
    feedback_seqs: list[int] = []
    """The feedback events that `sync_session` has not imported yet."""
    kept_ends: list[tuple[int, int]] = []
    """The seq and offset at which the last few frames of its kept copy end."""
    kept_seq: int = 0
    """The kept copy's events below this seq are still right."""

    @classmethod
    def unusable(cls) -> "LogState":
        """Return the state for a row whose index is being deleted. No source gives its stamp."""
        return cls(Stamp(-1, 0))

    @property
    def can_resume(self) -> bool:
        """Return whether a change may be read from `checkpoint` on, rather than from the start."""
        return self.damage is None and self.stamp.size >= 0


encode_state = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(LogState).decode
COLUMNS = "id, root, folder, address, state, session_id, agent, header, listed, problem"


@dataclass(slots=True)
class Record:
    """One row. `listed` marks the conversation that is read for its session id.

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
