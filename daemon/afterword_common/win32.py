"""The Win32 calls that the standard library lacks, for the daemon and its clients alike.

Handles are plain integers, as in `_winapi`. A call that fails raises `OSError`.
"""

import sys

assert sys.platform == "win32"

import contextlib
import ctypes
import functools
import msvcrt
import os
from collections.abc import Callable, Iterator
from ctypes import POINTER, byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR
from typing import Any

SHARE_READ = 1
SHARE_ALL = 7

_GENERIC_READ, _GENERIC_WRITE = 0x8000_0000, 0x4000_0000
_CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
_OPENS_FOLDERS = 0x0200_0000
_INVALID_HANDLE = HANDLE(-1).value
_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
_FLAGS_OFFSET, _LONG_PATH_AWARE = 3, 0x80
_KERNEL_OBJECT, _OWNER_INFORMATION = 6, 1

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)


class Overlapped(ctypes.Structure):
    """The state of a pending call, or the place in a file for one that blocks."""

    _fields_ = (
        ("status", LPVOID),
        ("count", LPVOID),
        ("offset", ctypes.c_uint64),
        ("event", HANDLE),
    )


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", DWORD), ("descriptor", LPVOID), ("inherit", BOOL))


def declare(function: Any, *parameters: Any, result: Any = BOOL) -> Callable[..., Any]:
    """Declare a Win32 function that reports failure by returning zero or an invalid handle."""

    def check(value: int | None, *_: object) -> int:
        if not value or value == _INVALID_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        return value

    function.argtypes, function.restype, function.errcheck = parameters, result, check
    declared: Callable[..., Any] = function
    return declared


close_handle = declare(kernel32.CloseHandle, HANDLE)
flush_buffers = declare(kernel32.FlushFileBuffers, HANDLE)
_create_file = declare(
    kernel32.CreateFileW, LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE, result=HANDLE
)
_open_token = declare(_advapi32.OpenProcessToken, HANDLE, DWORD, POINTER(HANDLE))
_token_information = declare(
    _advapi32.GetTokenInformation, HANDLE, DWORD, LPVOID, DWORD, POINTER(DWORD)
)
_sid_to_text = declare(_advapi32.ConvertSidToStringSidW, LPVOID, POINTER(LPWSTR))
_text_to_descriptor = declare(
    _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW, LPCWSTR, DWORD, LPVOID, LPVOID
)


def allow_long_paths() -> None:
    """Lift the limit of 260 characters on a path, for every call that this process makes.

    Otherwise only an administrator can, in the registry. This sets the flag that the setting
    would, in the process's environment block, as the runtime of every Go program does.
    """
    get_block = ctypes.WinDLL("ntdll").RtlGetCurrentPeb
    get_block.restype = LPVOID
    ctypes.c_ubyte.from_address(get_block() + _FLAGS_OFFSET).value |= _LONG_PATH_AWARE


def open_file(path: str, flags: int, share: int = SHARE_ALL) -> int:
    """Open like `os.open`, but binary, and by default letting others move or remove the file."""
    access = {os.O_WRONLY: _GENERIC_WRITE, os.O_RDWR: _GENERIC_READ | _GENERIC_WRITE}.get(
        flags & (os.O_WRONLY | os.O_RDWR), _GENERIC_READ
    )
    creation = _CREATE_NEW if flags & os.O_EXCL else _OPEN_ALWAYS
    disposition = creation if flags & os.O_CREAT else _OPEN_EXISTING
    try:
        handle = _create_file(path, access, share, None, disposition, _OPENS_FOLDERS, None)
    except OSError as error:
        error.filename = path
        raise
    fd = msvcrt.open_osfhandle(handle, flags & os.O_APPEND | os.O_NOINHERIT)
    if flags & os.O_TRUNC:
        os.ftruncate(fd, 0)
    return fd


@functools.cache
def current_user() -> str:
    """Return the SID of the user who runs this process, as text."""
    token, user = HANDLE(), (LPVOID * 32)()
    _open_token(HANDLE(-1), _TOKEN_QUERY, byref(token))
    try:
        _token_information(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(DWORD()))
    finally:
        close_handle(token)
    return _text_of(LPVOID(user[0]))


def owner_of(handle: int) -> str:
    """Return the SID of the user who owns an open object, as text."""
    owner, descriptor = LPVOID(), LPVOID()
    wanted = (HANDLE(handle), _KERNEL_OBJECT, _OWNER_INFORMATION)
    if error := _advapi32.GetSecurityInfo(
        *wanted, byref(owner), None, None, None, byref(descriptor)
    ):
        raise ctypes.WinError(error)
    try:
        return _text_of(owner)
    finally:
        kernel32.LocalFree(descriptor)


@contextlib.contextmanager
def owner_only() -> Iterator[int]:
    """Yield the address of security attributes that admit only this user.

    The owner is named, since what an elevated process creates would belong to Administrators.
    """
    user, descriptor = current_user(), LPVOID()
    _text_to_descriptor(f"O:{user}D:P(A;OICI;FA;;;{user})", 1, byref(descriptor), None)
    try:
        attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
        yield ctypes.addressof(attributes)
    finally:
        kernel32.LocalFree(descriptor)


def _text_of(sid: LPVOID) -> str:
    text = LPWSTR()
    _sid_to_text(sid, byref(text))
    try:
        return str(text.value)
    finally:
        kernel32.LocalFree(text)
