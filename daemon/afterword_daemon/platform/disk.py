"""Every call on which durability depends. Tests replace these to inject faults.

Call them as `disk.write(...)`, never through a `from` import.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from afterword_daemon.platform import system


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    fd = os.open(path, flags, 0o600)
    try:
        yield fd
    finally:
        os.close(fd)


def write(fd: int, data: bytes, offset: int) -> None:
    """Write all of `data`. After an error, any part of it may be in the file."""
    view = memoryview(data)
    while view:
        count = os.pwrite(fd, view, offset)
        view, offset = view[count:], offset + count


def sync(fd: int) -> None:
    system.sync_to_disk(fd)


def sync_folder(path: str) -> None:
    """Make the folder's list of names durable."""
    with opened(path, os.O_RDONLY | os.O_DIRECTORY) as fd:
        system.sync_to_disk(fd)


def truncate(fd: int, size: int) -> None:
    os.ftruncate(fd, size)


def rename(source: str, target: str) -> None:
    os.rename(source, target)


def commit(database: sqlite3.Connection) -> None:
    database.execute("COMMIT")


def copy_range(source: int, start: int, stop: int, target: int, offset: int) -> int:
    """Copy bytes between files, and return the offset in `target` after them."""
    while start < stop:
        data = os.pread(source, min(stop - start, 2**20), start)
        if not data:
            raise OSError("the file shrank while it was being copied")
        write(target, data, offset)
        start, offset = start + len(data), offset + len(data)
    return offset
