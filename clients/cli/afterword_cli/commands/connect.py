"""Relay stdin and stdout to the daemon's socket, first starting a daemon if there is none.

This is the command for an editor to spawn. It speaks JSON lines or Content-Length framing,
whichever the first message uses. When stdin ends, every request is still answered.
"""

import argparse
import contextlib
import os
import select
import socket
import threading

from afterword import errors, link
from afterword_schemas.home import socket_path

_CHUNK_BYTES = 65536


def configure(parser: argparse.ArgumentParser) -> None:
    # Language-server clients add this flag by themselves.
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    daemon = link.connect(args.home)
    input_ended = threading.Event()
    threading.Thread(target=_send_input, args=(daemon, input_ended), daemon=True).start()
    with contextlib.suppress(ConnectionResetError):
        while data := daemon.recv(_CHUNK_BYTES):
            _write_output(memoryview(data))
        if input_ended.is_set() and not _has_crashed(args.home):
            return
    raise errors.ConnectionLost("The daemon stopped. Run `afterword connect` again.")


def _has_crashed(home: str) -> bool:
    """Only a daemon that was killed leaves a socket behind on which nothing answers."""
    with (
        contextlib.suppress(OSError, errors.DaemonUnavailable),
        link.connect(home, start=False) as probe,
    ):
        probe.sendall(b'{"jsonrpc":"2.0","id":0,"method":"daemon.info"}\n')
        if probe.recv(1):
            return False
    return os.path.exists(socket_path(home))


def _send_input(daemon: socket.socket, input_ended: threading.Event) -> None:
    with contextlib.suppress(OSError):
        while data := _read_input():
            daemon.sendall(data)
        input_ended.set()
        daemon.shutdown(socket.SHUT_WR)


def _read_input() -> bytes:
    """A parent may hand over descriptors that do not block."""
    while True:
        try:
            return os.read(0, _CHUNK_BYTES)
        except BlockingIOError:
            select.select([0], [], [])
        except OSError:
            return b""


def _write_output(data: memoryview) -> None:
    while data:
        try:
            data = data[os.write(1, data) :]
        except BlockingIOError:
            select.select([], [1], [])
