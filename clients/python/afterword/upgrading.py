"""Replaces a daemon that kept running through an upgrade: the first newer client stops it.

The daemon stops as for `afterword stop`: acknowledged writes are kept, and its other clients
reconnect. A newer daemon is left alone, so two installations cannot keep replacing each other.
"""

import contextlib
import json
import re
import time

from afterword.platform import Link
from afterword_schemas import __version__


def stop_if_older(link: Link, deadline: float) -> bool:
    """Stop the daemon if it is older. If so, or if it is gone, close the link and return True."""
    with contextlib.suppress(OSError):
        if not is_older(_ask(link, "daemon.info", deadline).get("version", __version__)):
            return False
        _ask(link, "daemon.shutdown", deadline)
        # It hangs up only after it has stopped listening.
        while link.receive(deadline - time.monotonic()):
            pass
    link.close()
    return True


def is_older(version: str, than: str = __version__) -> bool:
    """Compare two releases by their three numbers, ignoring any suffix."""
    theirs, ours = ([int(n) for n in re.findall(r"\d+", text)[:3]] for text in (version, than))
    return theirs < ours


def _ask(link: Link, method: str, deadline: float) -> dict[str, str]:
    """Call a method and return its result, or {} for an error. Raises `OSError` if none comes."""
    link.send(json.dumps({"jsonrpc": "2.0", "id": 0, "method": method}).encode() + b"\n")
    reply = b""
    while not reply.endswith(b"\n"):
        if not (data := link.receive(deadline - time.monotonic())):
            raise ConnectionResetError
        reply += data
    return json.loads(reply).get("result") or {}
