"""Which numbered requests a session has stored, so that a repeat of one writes nothing.

A receipt is stored with its events in the write-ahead log. Before that part of the log is dropped,
the receipts are saved in the session's folder, where DSH ignores them.
"""

import contextlib
import os
from array import array
from pathlib import Path

import msgspec

from afterword_daemon.platform import disk
from afterword_schemas.errors import InvalidParams
from afterword_schemas.sessions import RepeatableParams

Origin = tuple[str, int]
"""A request's `writerId` and `counter`."""

Receipt = tuple[Origin, int]
"""With the seq at which the request's new events start."""

FILE_NAME = "writers.msgpack"
MAX_WRITERS = 1024
"""For each session. The one that has been silent longest is forgotten."""
MAX_RECEIPTS = 256
"""For each writer. A counter below all of them counts as a repeat."""

# A writer's receipts are one flat array: a counter, its first seq, the next counter, and so on.
_LENGTH = 2 * MAX_RECEIPTS
_SLACK = 64
_decode = msgspec.msgpack.Decoder(dict[str, list[int]]).decode


def origin_of(params: RepeatableParams) -> Origin | None:
    if params.writer_id is not None and params.counter is not None:
        return params.writer_id, params.counter
    if params.writer_id is not None or params.counter is not None:
        raise InvalidParams("`writerId` and `counter` go together. Send both, or neither.")
    return None


class Receipts:
    def __init__(self, folder: str, next_seq: int) -> None:
        """Load the receipts, dropping those past `next_seq`, as after a restore from a backup."""
        self._path = os.path.join(folder, FILE_NAME)
        self._writers: dict[str, array[int]] = {}
        self._highest: dict[str, int] = {}
        self._changed = False
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            for writer_id, numbers in _decode(Path(self._path).read_bytes()).items():
                self._writers[writer_id] = array("q", numbers)
        self.cut(next_seq)

    def first_seq_of(self, origin: Origin, next_seq: int) -> int | None:
        """Return a request's first seq: None if it is new, or `next_seq` if long forgotten."""
        writer_id, counter = origin
        if counter > self._highest.get(writer_id, -1):
            return None
        numbers = self._writers[writer_id][-_LENGTH:]
        counters = numbers[::2]
        if counter in counters:
            return numbers[2 * counters.index(counter) + 1]
        # A gap among the receipts is a request that was refused, and may be tried again.
        return next_seq if len(numbers) >= _LENGTH and counter < min(counters) else None

    def add(self, origin: Origin, first_seq: int) -> None:
        writer_id, counter = origin
        numbers = self._writers[writer_id] = self._writers.pop(writer_id, array("q"))
        numbers.append(counter)
        numbers.append(first_seq)
        # Trimming moves the whole array, so it is done only now and then.
        if len(numbers) > _LENGTH + _SLACK:
            del numbers[:-_LENGTH]
        if counter > self._highest.get(writer_id, -1):
            self._highest[writer_id] = counter
        self._changed = True
        if len(self._writers) > MAX_WRITERS:
            silent = next(iter(self._writers))
            del self._writers[silent], self._highest[silent]

    def cut(self, next_seq: int) -> None:
        """Forget the requests whose events start at `next_seq` or later."""
        for writer_id, numbers in list(self._writers.items()):
            while numbers and numbers[-1] >= next_seq:
                del numbers[-2:]
                self._changed = True
            if not numbers:
                del self._writers[writer_id]
        self._highest = {each: max(numbers[::2]) for each, numbers in self._writers.items()}

    def save(self) -> None:
        """Write the receipts atomically and durably."""
        if not self._changed:
            return
        content = {each: numbers[-_LENGTH:].tolist() for each, numbers in self._writers.items()}
        staged = self._path + ".new"
        with disk.opened(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as fd:
            disk.write(fd, msgspec.msgpack.encode(content), 0)
            disk.sync(fd)
        disk.rename(staged, self._path)
        disk.sync_folder(os.path.dirname(self._path))
        self._changed = False
