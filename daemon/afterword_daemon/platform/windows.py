"""Files and processes on Windows. Reach it through `system`; `posix` documents the calls."""

import sys

assert sys.platform == "win32"

import contextlib
import ctypes
import msvcrt
import os
import signal
import subprocess
import time
from collections.abc import Callable
from ctypes import byref
from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

from afterword_common import win32
from afterword_common.win32 import declare, kernel32

_read_file = declare(kernel32.ReadFile, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
_write_file = declare(kernel32.WriteFile, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
_set_file_times = declare(kernel32.SetFileTime, HANDLE, LPVOID, LPVOID, LPVOID)
_move_file = declare(kernel32.MoveFileExW, LPCWSTR, LPCWSTR, DWORD)
_create_folder = declare(kernel32.CreateDirectoryW, LPCWSTR, LPVOID)

_REPLACE_EXISTING, _WRITE_THROUGH = 0x1, 0x8
_ERROR_HANDLE_EOF = 38
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
# Access denied, sharing violation, folder not empty: each is what an open file can cause.
_IN_USE = (5, 32, 145)
# Virus scanners and our own readers hold a file for moments. An editor may hold it for good.
_READER_SECONDS = 2.0
# The C runtime's limit on descriptors. Pipes are handles, and do not count.
_MAX_FILES = 8192
_IS_DETACHED = "_AFTERWORD_DETACHED"

# A project's folder and a session's may each have a name of 255 characters.
win32.allow_long_paths()

open_file = win32.open_file
sync_to_disk = os.fsync


def read_at(fd: int, count: int, offset: int) -> bytes:
    buffer, done = ctypes.create_string_buffer(count), DWORD()
    place = win32.Overlapped(offset=offset)
    try:
        _read_file(msvcrt.get_osfhandle(fd), buffer, count, byref(done), byref(place))
    except OSError as error:
        if error.winerror != _ERROR_HANDLE_EOF:
            raise
    return ctypes.string_at(buffer, done.value)


def write_at(fd: int, data: bytes | memoryview, offset: int) -> int:
    handle, done, place = msvcrt.get_osfhandle(fd), DWORD(), win32.Overlapped(offset=offset)
    _write_file(handle, bytes(data), len(data), byref(done), byref(place))
    # Windows may otherwise set it as late as the close, which would look like another's write.
    modified = ctypes.c_uint64(time.time_ns() // 100 + _TICKS_BEFORE_1970)
    _set_file_times(handle, None, None, byref(modified))
    return done.value


def sync_folder(path: str) -> None:
    fd = open_file(path, os.O_WRONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def replace(source: str, target: str) -> None:
    try:
        _move_file(source, target, _REPLACE_EXISTING | _WRITE_THROUGH)
    except OSError as error:
        error.filename, error.filename2 = source, target
        raise


def is_in_use(error: OSError) -> bool:
    return error.winerror in _IN_USE


def retry_if_in_use(change: Callable[..., object], *paths: str) -> None:
    """Call `change`, retrying briefly, since an open file locks its name and its folders."""
    deadline = time.monotonic() + _READER_SECONDS
    while True:
        try:
            change(*paths)
            return
        except OSError as error:
            if not is_in_use(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def make_private_folder(path: str) -> None:
    """Create a folder that only this user can open. Its contents inherit the access list."""
    if not os.path.lexists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with contextlib.suppress(FileExistsError), win32.owner_only() as attributes:
            _create_folder(path, attributes)


def permission_problem(folder: str) -> str | None:
    """Return None: an existing folder keeps the access list that its creator gave it."""
    return None


def readable_by_others(folder: str) -> list[str]:
    """Return no names: modes mean nothing on Windows, and access lists are not examined."""
    return []


def kill_advice(pid: int | None) -> str:
    return f"`taskkill /F /PID {pid}` ends it. No acknowledged write is lost."


def raise_open_file_limit() -> int:
    return _MAX_FILES


def tune_allocator() -> None:
    """Do nothing, since Windows frees large blocks by itself."""


def stop_signals() -> list[int]:
    return [signal.SIGTERM, signal.SIGINT, signal.SIGBREAK]


def detach(run: Callable[[Callable[[], None]], int]) -> int:
    """Run this process's command line again in the background, since Windows has no fork."""
    if os.environ.pop(_IS_DETACHED, None):
        # A folder cannot be removed while it is a process's working directory.
        os.chdir(os.path.abspath(os.sep))
        return run(_leave_starter)
    try:
        # An editor or a terminal may end every process of its job when it closes.
        child = _run_again(subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:
        child = _run_again(0)
    assert child.stdout is not None
    if child.stdout.read(1):
        return 0
    sys.stderr.buffer.write(child.communicate()[1])
    return child.returncode


def _run_again(flags: int) -> "subprocess.Popen[bytes]":
    # A hidden console rather than none: a venv's python.exe starts the real one, which would
    # otherwise open a window of its own.
    return subprocess.Popen(
        [sys.executable, *sys.orig_argv[1:]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {_IS_DETACHED: "1"},
        creationflags=flags | subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP,
    )


def _leave_starter() -> None:
    with contextlib.suppress(OSError):
        os.write(1, b"!")
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)
    os.close(null)
