"""Side files for bytes that have no place in a log. Nothing is cut or dropped without one."""

import contextlib
import os
from collections.abc import Iterator

from afterword_daemon.common.clock import now_ms
from afterword_daemon.platform import disk


@contextlib.contextmanager
def side_file(folder: str, label: str) -> Iterator[int]:
    """A new file, durable once the block ends. DSH ignores it."""
    path = os.path.join(folder, f"{label}.{now_ms()}-{os.urandom(2).hex()}.saved")
    try:
        with disk.opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
            yield fd
            disk.sync(fd)
        disk.sync_folder(folder)
    except OSError:
        with contextlib.suppress(OSError):
            disk.remove(path)
        raise


def cut_tail(fd: int, folder: str, end: int, *, synced: bool = True) -> None:
    """Cut a log back to `end`, having saved what lay behind it."""
    size = os.fstat(fd).st_size
    if size > end:
        with side_file(folder, f"tail-at-{end}") as saved:
            disk.copy_range(fd, end, size, saved, 0)
        disk.truncate(fd, end)
        if synced:
            disk.sync(fd)
