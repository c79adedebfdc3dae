"""Serve a page for reviewing sessions and feedback, on 127.0.0.1 only. Needs the extra [ui].

Anyone on this machine who has the printed address can read the sessions. It is new on each run.
"""

import argparse
import contextlib
import importlib.util
import os
import secrets
import socket
import sys
import webbrowser
import zlib

from afterword import link
from afterword_cli.terminal.exits import Failure, missing_extra

# Below the ports that systems give to outgoing connections.
_USUAL_PORTS = range(20_000, 32_000)
_TRIES = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port, help="default: the same as before, if it is free")
    parser.add_argument("--open", action="store_true", help="open the page in a browser")


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def run(args: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn", "websockets"))):
        raise missing_extra("ui")
    from afterword_cli.ui import server

    try:
        listener = _listen(args.port, args.home)
    except OSError as error:
        raise Failure(f"Cannot listen: {error.strerror}. Try another --port.") from None
    with listener:
        link.connect(args.home).close()
        token = secrets.token_urlsafe(24)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        print(address, flush=True)
        print("Open that address in a browser. Ctrl-C stops the page.", file=sys.stderr)
        if args.open:
            webbrowser.open(address)
        server.serve(listener, args.home, token)


def _listen(chosen: int | None, home: str) -> socket.socket:
    """Listen on a port that is derived from the home, since a browser keeps drafts by port."""
    if chosen is None:
        first = zlib.crc32(os.fsencode(home)) % (len(_USUAL_PORTS) - _TRIES)
        for usual in _USUAL_PORTS[first : first + _TRIES]:
            with contextlib.suppress(OSError):
                return socket.create_server(("127.0.0.1", usual))
    return socket.create_server(("127.0.0.1", chosen or 0))
