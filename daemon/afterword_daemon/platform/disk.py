"""Every call on which durability depends. Tests replace these to inject faults.

Call them as `disk.write(...)`, never through a `from` import. Files are binary, and one that is
open here can still be moved or removed by another program. On Windows its folder cannot.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from afterword_daemon.platform import system


def open_file(path: str, flags: int = os.O_RDONLY) -> int:
    """Open a file, which the caller closes. This does not block if the path is a FIFO."""
    return system.open_file(path, flags)


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    fd = open_file(path, flags)
    try:
        yield fd
    finally:
        os.close(fd)


def read(fd: int, count: int, offset: int) -> bytes:
    """Read `count` bytes, or fewer at the end of the file. Threads may share `fd`."""
    return system.read_at(fd, count, offset)


def write(fd: int, data: bytes, offset: int) -> None:
    """Write all of `data`. After an error, any part of it may be in the file."""
    written = system.write_at(fd, data, offset)
    while written < len(data):
        written += system.write_at(fd, memoryview(data)[written:], offset + written)


def sync(fd: int) -> None:
    """Flush a file to disk. On Windows, `fd` must be open for writing."""
    system.sync_to_disk(fd)


def sync_folder(path: str) -> None:
    """Make the folder's list of names durable."""
    system.sync_folder(path)


def truncate(fd: int, size: int) -> None:
    os.ftruncate(fd, size)


@contextmanager
def cut_on_failure(fd: int, size: int) -> Iterator[None]:
    """Truncate the file to `size` if the block fails, as far as the disk allows."""
    try:
        yield
    except OSError:
        with suppress(OSError):
            truncate(fd, size)
        raise


def rename(source: str, target: str) -> None:
    """Rename, replacing any file at `target`. Close our own files under either path first."""
    system.retry_if_in_use(system.replace, source, target)


def remove(path: str) -> None:
    system.retry_if_in_use(os.unlink, path)


def remove_tree(path: str) -> None:
    system.retry_if_in_use(shutil.rmtree, path)


def commit(database: sqlite3.Connection) -> None:
    database.execute("COMMIT")


def copy_range(source: int, start: int, stop: int, target: int, offset: int) -> int:
    """Copy bytes between files, and return the offset in `target` after them."""
    while start < stop:
        data = read(source, min(stop - start, 2**20), start)
        if not data:
            raise OSError("the file shrank while it was being copied")
        write(target, data, offset)
        start, offset = start + len(data), offset + len(data)
    return offset
