"""A client's end of the named pipe. `posix` documents the calls.

Any user may create a pipe of any name, so nothing is sent before the pipe's owner is known.
"""

import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import math
import os
from ctypes.wintypes import BOOL, HANDLE, LPVOID

from afterword.errors import DaemonUnavailable
from afterword_common import win32

_create_event = win32.declare(
    win32.kernel32.CreateEventW, LPVOID, BOOL, BOOL, LPVOID, result=HANDLE
)
_set_event = win32.declare(win32.kernel32.SetEvent, HANDLE)

_READ_BYTES = 2**16
# Each piece gets the whole timeout, so a long request fails only if the daemon stops reading.
_WRITE_BYTES = 2**16
_BUSY_SECONDS = 0.1
# The pipe's server may learn who we are, but may not act as us.
_IDENTIFY_ONLY = 0x0010_0000 | 0x0001_0000


class Link:
    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._interruption: int = _create_event(None, True, False, None)
        self._is_over = self._is_closed = False

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def send(self, data: bytes | bytearray | memoryview, timeout: float | None = None) -> None:
        for start in range(0, len(data), _WRITE_BYTES):
            self._write(bytes(data[start : start + _WRITE_BYTES]), timeout)

    def receive(self, timeout: float | None = None) -> bytes:
        if self._is_over:
            return b""
        try:
            reading, _ = _winapi.ReadFile(self._handle, _READ_BYTES, overlapped=True)
            self._finish(reading, timeout)
        except TimeoutError:
            raise
        except OSError:
            return b""
        return reading.getbuffer() or b""

    def end_input(self) -> None:
        """Signal the end of input with an empty write, which would be lost behind unread bytes."""
        win32.flush_buffers(self._handle)
        self._write(b"", None)

    def interrupt(self) -> None:
        if not self._is_over:
            self._is_over = True
            _set_event(self._interruption)

    def close(self) -> None:
        self.interrupt()
        if not self._is_closed:
            self._is_closed = True
            win32.close_handle(self._handle)
            win32.close_handle(self._interruption)

    def _write(self, data: bytes, timeout: float | None) -> None:
        if self._is_over:
            raise BrokenPipeError
        self._finish(_winapi.WriteFile(self._handle, data, overlapped=True)[0], timeout)

    def _finish(self, pending: _winapi.Overlapped, timeout: float | None) -> None:
        """Wait for an operation or cancel it.

        Windows cancels pending ones when their thread ends.
        """
        wait = _winapi.INFINITE if timeout is None else math.ceil(max(timeout, 0) * 1000)
        try:
            _winapi.WaitForMultipleObjects([pending.event, self._interruption], False, wait)
        finally:
            pending.cancel()
            _, error = pending.GetOverlappedResult(True)
        if error == _winapi.ERROR_OPERATION_ABORTED:
            raise BrokenPipeError if self._is_over else TimeoutError


def try_connect(path: str, timeout: float) -> Link | None:
    foreign = DaemonUnavailable(f"The pipe {path} belongs to another user. Choose another home.")
    try:
        link = Link(handle := _open_pipe(path, min(timeout, _BUSY_SECONDS)))
        if win32.owner_of(handle) != win32.current_user():
            link.close()
            raise foreign
    except PermissionError:
        raise foreign from None
    except (FileNotFoundError, BrokenPipeError):
        return None
    except OSError as error:
        if error.winerror == _winapi.ERROR_PIPE_BUSY:
            return None
        raise DaemonUnavailable(f"Cannot connect to {path}: {error.strerror}.") from None
    return link


def spawn_options() -> dict[str, object]:
    """Return `subprocess` options that open no console and do not lock the caller's folder."""
    return {
        "creationflags": _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP,
        "cwd": os.path.dirname(sys.base_prefix),
    }


def _open_pipe(path: str, timeout: float) -> int:
    """Open the pipe, waiting briefly, since the daemon offers one connection at a time."""
    with contextlib.suppress(OSError):
        _winapi.WaitNamedPipe(path, math.ceil(timeout * 1000))
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags = _winapi.FILE_FLAG_OVERLAPPED | _IDENTIFY_ONLY
    return _winapi.CreateFile(path, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
