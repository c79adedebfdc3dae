"""The named pipe and stdio. Reach it through `transport`.

Only its owner can open the pipe, and only from this machine. A pipe cannot be closed in one
direction, so it is of the message type, read as bytes: an empty write ends a client's input.
"""

import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
import msvcrt
import os
import threading
from ctypes.wintypes import HANDLE, LPVOID

import trio

from afterword_common import win32
from afterword_common.home import address_file, socket_path
from afterword_daemon.platform.home import CannotStart
from afterword_daemon.platform.streams import READ_BYTES, Listener, Stream

_connect_pipe = win32.declare(win32.kernel32.ConnectNamedPipe, HANDLE, LPVOID)

_REJECT_REMOTE_CLIENTS = 0x8
_ERROR_NO_DATA, _ERROR_PIPE_CONNECTED, _ERROR_IO_PENDING = 232, 535, 997


class PipeStream(Stream):
    def __init__(self, handle: int) -> None:
        self._handle: int | None = handle
        self._buffer = bytearray(READ_BYTES)

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        room = memoryview(self._buffer)[: max_bytes or READ_BYTES]
        try:
            count = await trio.lowlevel.readinto_overlapped(self._open_handle(), room)
        except OSError:
            await trio.lowlevel.checkpoint()
            return b""
        return bytes(room[:count])

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        if not data:
            return await trio.lowlevel.checkpoint()
        try:
            await trio.lowlevel.write_overlapped(self._open_handle(), data)
        except OSError as error:
            raise trio.BrokenResourceError from error

    async def aclose(self) -> None:
        """Close the handle. `DisconnectNamedPipe` would discard the client's unread data."""
        handle, self._handle = self._handle, None
        if handle is not None:
            win32.close_handle(handle)
        await trio.lowlevel.checkpoint()

    def _open_handle(self) -> int:
        if self._handle is None:
            raise trio.ClosedResourceError
        return self._handle


class PipeListener(Listener):
    """One instance of the pipe always waits, so that nobody else can take its name.

    The note in the home is held only while the name is ours. That is how a client that cannot
    ask who owns a pipe, such as Node, knows that it has reached this daemon.
    """

    def __init__(self, home: str) -> None:
        self._name, self._note_path = socket_path(home), address_file(home)
        self._waiting: int | None = self._first_instance()
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        self._note: int | None = win32.open_file(self._note_path, flags, win32.SHARE_READ)
        os.write(self._note, self._name.encode())

    async def accept(self) -> Stream:
        if (handle := self._waiting) is None:
            raise trio.ClosedResourceError
        await trio.lowlevel.checkpoint()
        pending = win32.Overlapped()
        try:
            _connect_pipe(handle, ctypes.addressof(pending))
        except OSError as error:
            if error.winerror == _ERROR_IO_PENDING:
                # A client that has left already shows as the end of its input.
                with contextlib.suppress(OSError):
                    await trio.lowlevel.wait_overlapped(handle, ctypes.addressof(pending))
            elif error.winerror not in (_ERROR_PIPE_CONNECTED, _ERROR_NO_DATA):
                raise
        self._waiting = self._new_instance()
        return PipeStream(handle)

    def restore(self) -> bool:
        """Return False, since a pipe's name cannot be removed while the pipe is open."""
        return False

    def withdraw(self) -> None:
        note, self._note = self._note, None
        if note is not None:
            os.close(note)
            with contextlib.suppress(OSError):
                os.unlink(self._note_path)

    def close(self) -> None:
        self.withdraw()
        handle, self._waiting = self._waiting, None
        if handle is not None:
            win32.close_handle(handle)

    def _first_instance(self) -> int:
        """Create the first pipe instance, and check that this user owns the name.

        An instance has the owner and access list of whoever created the name. Requiring the very
        first instance would fail while an idle client still holds a connection to an earlier
        daemon.
        """
        with contextlib.suppress(PermissionError):
            handle = self._new_instance()
            if win32.owner_of(handle) == win32.current_user():
                return handle
            win32.close_handle(handle)
        raise CannotStart(
            f"Another program has taken the pipe {self._name}. End it, or choose another home."
        )

    def _new_instance(self) -> int:
        with win32.owner_only() as attributes:
            handle = _winapi.CreateNamedPipe(
                self._name,
                _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED,
                _winapi.PIPE_TYPE_MESSAGE | _REJECT_REMOTE_CLIENTS,
                _winapi.PIPE_UNLIMITED_INSTANCES,
                READ_BYTES,
                READ_BYTES,
                0,
                attributes,
            )
        trio.lowlevel.register_with_iocp(handle)
        return handle


class StdioStream(Stream):
    """Stdin and stdout as bytes. They allow only blocking calls, so those run in threads."""

    def __init__(self) -> None:
        # Whatever touches a handle waits behind a read that is pending on it, even the loading of
        # a DLL. So ours are kept apart, and a stray `print` goes to stderr.
        self._input, self._output = (msvcrt.get_osfhandle(os.dup(fd)) for fd in (0, 1))
        with open(os.devnull, "rb") as null:
            os.dup2(null.fileno(), 0)
        os.dup2(2, 1)
        self._reading: trio.Event | None = None
        self._received = b""

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        if self._reading is None:
            self._reading = self._start_reading()
        await self._reading.wait()
        count = max_bytes or READ_BYTES
        data, self._received = self._received[:count], self._received[count:]
        if not self._received:
            self._reading = None
        return data

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        def write(rest: bytes) -> None:
            while rest:
                rest = rest[_winapi.WriteFile(self._output, rest)[0] :]

        try:
            await trio.to_thread.run_sync(write, bytes(data), abandon_on_cancel=True)
        except OSError as error:
            raise trio.BrokenResourceError from error

    async def aclose(self) -> None:
        """Close nothing: a parent takes the end of our output to mean that the home is unlocked."""
        await trio.lowlevel.checkpoint()

    def _start_reading(self) -> trio.Event:
        """Start a read in a thread. If the wait is cancelled, the next wait gets its result."""
        done, token = trio.Event(), trio.lowlevel.current_trio_token()

        def read() -> None:
            with contextlib.suppress(OSError):
                self._received = _winapi.ReadFile(self._input, READ_BYTES)[0]
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        threading.Thread(target=read, daemon=True).start()
        return done
