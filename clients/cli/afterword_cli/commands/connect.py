"""Relay stdin and stdout to the daemon, first starting a daemon if there is none.

This is the command for an editor to spawn. It speaks JSON lines or Content-Length framing,
whichever the first message uses. When stdin ends, every request is still answered.
"""

import argparse
import contextlib
import os
import select
import threading

from afterword import errors, link
from afterword_common.home import address_file

_CHUNK_BYTES = 65536


def configure(parser: argparse.ArgumentParser) -> None:
    # Language-server clients add this flag by themselves.
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    daemon = link.connect(args.home)
    input_ended = threading.Event()
    threading.Thread(target=_send_input, args=(daemon, input_ended), daemon=True).start()
    while data := daemon.receive():
        _write_output(memoryview(data))
    if not input_ended.is_set() or _has_crashed(args.home):
        raise errors.ConnectionLost("The daemon stopped. Run `afterword connect` again.")


def _has_crashed(home: str) -> bool:
    """Return whether the daemon was killed, which leaves an address where nothing answers."""
    return not link.daemon_answers(home) and os.path.exists(address_file(home))


def _send_input(daemon: link.Link, input_ended: threading.Event) -> None:
    with contextlib.suppress(OSError):
        while data := _read_input():
            daemon.send(data)
        input_ended.set()
        daemon.end_input()


def _read_input() -> bytes:
    """Read from stdin, which a parent may have made non-blocking."""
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
