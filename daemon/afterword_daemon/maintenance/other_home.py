"""Reads the logs of another home or a backup, without changing or syncing anything there.

That home's daemon may be running or may have been killed, so a session is its log plus the
acknowledged appends that are still only in that home's write-ahead log.
"""

import contextlib
import os
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import msgspec

from afterword_daemon.common.pacing import pace
from afterword_daemon.index.record import KEPT, Root, roots_of
from afterword_daemon.log import recovery, wal
from afterword_daemon.log.frames import Block, Damage, Place
from afterword_daemon.log.header import read_header
from afterword_daemon.log.rows import Row, encoded_events, parse_block, parse_blocks
from afterword_daemon.platform import disk
from afterword_daemon.sources.dsh.reading import corruption, log_file
from afterword_daemon.sources.protocol import MisplacedLog
from afterword_schemas import codec
from afterword_schemas.base import Problem
from afterword_schemas.errors import AfterwordError, FormatUnsupported
from afterword_schemas.sessions import Header


class StoredLog:
    """A log of the other home. A read stops at damage, and sets `problem`."""

    def __init__(self, path: str, header: Header, appends: Sequence[wal.Entry] = ()) -> None:
        self.path = path
        self.header = header
        self.problem: Problem | None = None
        self._appends = appends

    def rows(self) -> Generator[Row, None, None]:
        seq = 0
        with disk.opened(self.path) as fd:
            file = log_file(fd, self.path, os.fstat(fd).st_size)
            try:
                for row in parse_blocks(file.blocks(read_header(file, self.path).first_event), 0):
                    seq = row.stop
                    yield row
                    pace()
            except Damage as damage:
                if not damage.tail:
                    error = corruption(self.path, damage.offset, damage.reason, seq)
                    self.problem = Problem(self.path, error.code, error.message)
        for entry in self._appends:
            if entry.first_seq == seq:
                yield from parse_block(Block(Place(0), entry.text, None), seq)
                seq += entry.count

    def lines(self) -> Iterator[bytes]:
        return (row.line for row in self.rows())

    def events(self, from_seq: int = 0) -> Generator[bytes, None, None]:
        with contextlib.closing(self.rows()) as rows:
            for row in rows:
                if row.stop > from_seq:
                    yield from encoded_events(row, from_seq)


class Found(NamedTuple):
    log: StoredLog
    agent: str
    kept_in: tuple[str, ...] | None
    """For a kept copy or a branch of one, the names of its folders below `kept/`."""


class Comparison(NamedTuple):
    common: int
    """How many events both begin with."""
    next_of_theirs: bytes | None
    ours_goes_on: bool


def logs_in(home: str, problems: list[Problem]) -> list[Found]:
    """Return a home's logs and kept copies. Add the unreadable ones to `problems`."""
    written = wal.sessions_in(home)
    found = []
    for root in roots_of(home):
        for _, address, _ in root.walk():
            try:
                header = _header(root, address)
            except (AfterwordError, MisplacedLog) as error:
                problems.append(Problem(address, error.code, str(error)))
                continue
            except OSError as error:
                message = f"{address} cannot be read: {error.strerror}."
                problems.append(Problem(address, "storage-failed", message))
                continue
            names = tuple(os.path.relpath(os.path.dirname(address), root.path).split(os.sep))
            entries = written.get(header.id, []) if root.rank != KEPT else []
            appends = recovery.unsettled(entries) if entries and entries[-1].folder == names else []
            log = StoredLog(address, header, appends)
            kept_in = names if root.rank == KEPT else None
            found.append(Found(log, root.source.agent_at(address), kept_in))
    return found


def compare(theirs: Iterator[bytes], ours: Iterator[bytes]) -> Comparison:
    """Compare two logs by content, since they may pack or encode the same events differently."""
    common = 0
    for event in theirs:
        own = next(ours, None)
        if own is None or (own != event and codec.decode(own) != codec.decode(event)):
            return Comparison(common, event, own is not None)
        common += 1
    return Comparison(common, None, next(ours, None) is not None)


def _header(root: Root, address: str) -> Header:
    header = msgspec.convert(root.source.header(address), Header)
    if header.version:
        raise FormatUnsupported(
            f"{address} is in DSH's format v{header.version}, which cannot be copied in. "
            "Attach a home that holds it instead."
        )
    return header
