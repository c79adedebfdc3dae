"""The one place that picks between `posix` and `windows`. Both offer every name here.

It does not import trio, so that a daemon that loses the race for a home exits quickly.
"""

import os
import sys

from afterword_common.locks import is_locked, try_lock

if sys.platform == "win32":
    from afterword_daemon.platform import windows as _chosen
else:
    from afterword_daemon.platform import posix as _chosen

__all__ = ["is_locked", "try_lock"]

open_file = _chosen.open_file
read_at = _chosen.read_at
write_at = _chosen.write_at
sync_to_disk = _chosen.sync_to_disk
sync_folder = _chosen.sync_folder
replace = _chosen.replace
is_in_use = _chosen.is_in_use
retry_if_in_use = _chosen.retry_if_in_use
make_private_folder = _chosen.make_private_folder
permission_problem = _chosen.permission_problem
readable_by_others = _chosen.readable_by_others
kill_advice = _chosen.kill_advice
raise_open_file_limit = _chosen.raise_open_file_limit
tune_allocator = _chosen.tune_allocator
stop_signals = _chosen.stop_signals
detach = _chosen.detach

Identity = tuple[int, int]


def identity(file: str | int) -> Identity | None:
    """Return a file's device and inode numbers, or None if it does not exist."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino
