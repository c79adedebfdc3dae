"""Imports a v0 log from outside the home.

The whole log is validated and staged first, as an append is, so a bad one changes nothing.
"""

import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec
import trio

from afterword_daemon.common.pacing import in_shielded_thread, in_thread, pace
from afterword_daemon.feedback.consent import Consent
from afterword_daemon.log import creation, packing, rules
from afterword_daemon.log.creation import new_header
from afterword_daemon.log.frames import MAGIC, Damage, LogFile
from afterword_daemon.log.header import read_header
from afterword_daemon.log.rows import Row, encoded_events, parse_block
from afterword_daemon.maintenance.long_jobs import Report
from afterword_daemon.platform import disk
from afterword_daemon.sessions.session import Session
from afterword_daemon.sessions.workers import Workers
from afterword_daemon.sync.synchronizer import Synchronizer
from afterword_schemas import codec, errors
from afterword_schemas.base import Problem
from afterword_schemas.sessions import CreateParams, Imported, NewEvent
from afterword_schemas.text import is_well_formed

_BATCH_BYTES = 2**20


class OutsideLog:
    """An open log file, which the caller closes. Every method blocks.

    `report` is called periodically with `(bytes read, total bytes)`.
    """

    def __init__(self, fd: int, path: str, report: Callable[[int, int], None]) -> None:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            raise errors.InvalidParams(
                f"{path} is not a file. Name one session.jsonl or session.jsonl.zstd, "
                "or attach a whole home."
            )
        self._path, self._size, self._report = path, status.st_size, report
        self._file = LogFile(fd, self._size, compressed=disk.read(fd, len(MAGIC), 0) == MAGIC)
        self.next_seq = 0
        self.problems: list[Problem] = []
        try:
            stored = read_header(self._file, path)
        except Damage as damage:
            raise self._refusal(damage) from None
        self._first_event = stored.first_event
        self.header = new_header(self._creation(codec.decode(stored.encoded)))

    def checked_rows(self) -> Iterator[bytes | packing.Run]:
        """Yield the rows to store. Raises `InvalidEvent` wherever an append would."""
        surface: list[int] = []
        results: dict[int, Any] = {}

        def stored(seq: int) -> tuple[str, Any]:
            return ("tool/result", results[seq]) if seq in results else ("", None)

        for row in self._rows():
            if isinstance(row.content, packing.Run):
                yield row.content
                continue
            try:
                event = _new_event(next(encoded_events(row, row.first)))
                rules.check_event(event, row.first)
                rules.apply_to_surface(surface, event, row.first, stored)
            except ValueError as error:
                raise errors.InvalidEvent(
                    f"Event {row.first} ({row.content.type[:80]}) of {self._path} is invalid: "
                    f"{error}. Nothing was imported. An attached home may hold such events.",
                    index=row.first,
                ) from None
            if event.type == "tool/result":
                results[row.first] = rules.without_output(event.data)
            yield from packing.to_rows([event], row.first, row.content.time)

    def batches(self) -> Iterator[list[NewEvent]]:
        """Yield the events with their seqs, in batches to append."""
        batch: list[NewEvent] = []
        size = 0
        for row in self._rows():
            for encoded in encoded_events(row, row.first):
                batch.append(_new_event(encoded))
                size += len(encoded)
                if size >= _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def _rows(self) -> Iterator[Row]:
        self.next_seq, self.problems = 0, []
        try:
            for block in self._file.blocks(self._first_event):
                pace()
                self._report(block.end or block.place.offset, self._size)
                for row in parse_block(block, self.next_seq):
                    self.next_seq = row.stop
                    yield row
        except Damage as damage:
            if not damage.tail:
                raise self._refusal(damage) from None
            message = (
                f"{self._path} ends in an unfinished write, from byte {damage.offset}. "
                f"The {self.next_seq} events before it were read."
            )
            self.problems.append(Problem(self._path, "torn-tail", message))

    def _creation(self, header: dict[str, Any]) -> CreateParams:
        if version := header.pop("version"):
            raise errors.FormatUnsupported(
                f"{self._path} is in log format v{version}, and only v0 can be imported. "
                "Attach its home instead.",
                version=version,
            )
        try:
            if not all(is_well_formed(f"{key}{value}") for key, value in header.items()):
                raise ValueError("it holds half of a surrogate pair")
            return msgspec.convert({"sessionId": header.pop("id"), **header}, CreateParams)
        except ValueError as error:
            raise self._refusal(Damage(0, f"the header is not that of v0: {error}")) from None

    def _refusal(self, damage: Damage) -> errors.LogCorrupt:
        return errors.LogCorrupt(
            f"{self._path} cannot be read as a session log at byte {damage.offset}: "
            f"{damage.reason}. Nothing was imported.",
            path=self._path,
            offset=damage.offset,
            nextSeq=self.next_seq,
        )


async def import_log(
    workers: Workers, sync: Synchronizer, consent: Consent, path: str, report: Report
) -> Imported:
    def report_from_thread(done: int, total: int) -> None:
        trio.from_thread.run_sync(report, done, total)

    try:
        fd = await in_thread(partial(disk.open_file, path))
    except OSError as error:
        raise errors.InvalidParams(f"{path} cannot be read: {error.strerror}.") from None
    try:
        source = await in_thread(partial(OutsideLog, fd, path, report_from_thread))
        return await _import(workers, sync, consent, source)
    finally:
        os.close(fd)


async def _import(
    workers: Workers, sync: Synchronizer, consent: Consent, source: OutsideLog
) -> Imported:
    header = source.header
    staged = await in_thread(
        partial(creation.stage, workers.shared.catalog.own.path, header, source.checked_rows())
    )
    try:
        with trio.CancelScope(shield=True):
            known = await workers.run(header.id, partial(_store, sync, consent, source, staged))
    finally:
        await in_shielded_thread(partial(creation.discard, staged))
    next_seq, batches = source.next_seq, source.batches()
    while known is not None and (batch := await in_thread(lambda: next(batches, None))):
        extend = partial(consent.append, events=batch, flush=True, history=True)
        next_seq = (await workers.run(header.id, extend)).next_seq
    await sync.synced(header.id)
    next_seq = max(next_seq, known or 0)
    return Imported(header, next_seq, next_seq - (known or 0), source.problems)


def _store(
    sync: Synchronizer, consent: Consent, source: OutsideLog, staged: str, session: Session
) -> int | None:
    """Publish the staged log, or return the length of the same session if it is here already."""
    session.flush()
    log = sync.sync_session(session, all_copies=True)
    if log is not None and log.writable and log.header == source.header:
        return log.next_seq
    if log is not None:
        root = log.record.root
        advice = f"Detach {root.path}, import the file, and attach it again; the copy then wins."
        raise errors.SessionExists(
            f"Another log has the id {session.id!r}, so nothing was imported. "
            + (advice if root.is_attached else "Delete that session first."),
            header=codec.splice(log.encoded_header),
        )
    consent.before_import(source.header)
    session.create(source.header, staged)
    return None


def _new_event(encoded: bytes) -> NewEvent:
    return msgspec.convert(codec.decode(encoded), NewEvent)
