"""Locks on files, which the system releases when their holder dies. They never stop a reader.

The daemon takes them, and its clients ask whether they are taken.
"""

import os
import sys

if sys.platform == "win32":
    import msvcrt
    from ctypes import byref
    from ctypes.wintypes import DWORD, HANDLE, LPVOID

    from afterword_common import win32
    from afterword_common.win32 import open_file as _open

    _lock_range = win32.declare(win32.kernel32.LockFileEx, HANDLE, *[DWORD] * 4, LPVOID)
    _FAIL_AT_ONCE, _EXCLUSIVE = 1, 2
    _ERROR_LOCK_VIOLATION = 33
    # Windows blocks reads of a locked byte, so lock one far past the end of the file.
    _LOCKED_BYTE = 2**30

    def _lock(fd: int, *, exclusive: bool) -> bool:
        how = _FAIL_AT_ONCE | (_EXCLUSIVE if exclusive else 0)
        place = win32.Overlapped(offset=_LOCKED_BYTE)
        try:
            _lock_range(msvcrt.get_osfhandle(fd), how, 0, 1, 0, byref(place))
        except OSError as error:
            if error.winerror != _ERROR_LOCK_VIOLATION:
                raise
            return False
        return True

else:
    import fcntl

    def _open(path: str, flags: int) -> int:
        return os.open(path, flags | os.O_NONBLOCK, 0o600)

    def _lock(fd: int, *, exclusive: bool) -> bool:
        """Try to lock with `flock`, which DSH also uses on `session.lock`."""
        try:
            fcntl.flock(fd, fcntl.LOCK_NB | (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH))
        except BlockingIOError:
            return False
        return True


def try_lock(path: str) -> int | None:
    """Take the lock on a file, creating it. Closing the returned descriptor releases it."""
    fd, taken = _open(path, os.O_RDWR | os.O_CREAT), False
    try:
        taken = _lock(fd, exclusive=True)
        return fd if taken else None
    finally:
        if not taken:
            os.close(fd)


def is_locked(path: str) -> bool:
    """Return whether a file is locked, without creating it.

    The test holds the lock for an instant, so a concurrent `try_lock` may fail.
    """
    try:
        with open(_open(path, os.O_RDONLY), "rb") as file:
            return not _lock(file.fileno(), exclusive=False)
    except OSError:
        return False
