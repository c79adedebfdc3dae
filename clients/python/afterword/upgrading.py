"""A daemon runs on through an upgrade. The first newer client asks it to stop.

It stops as for `afterword stop`: what it has answered is kept, and its other clients reconnect.
A newer daemon is left alone, so two installations cannot take turns at replacing each other.
"""

import contextlib
import json
import re
import time

from afterword.platform import Link
from afterword_schemas import __version__


def dismiss_if_older(link: Link, deadline: float) -> bool:
    """Whether the daemon is going or gone, in which case the link is closed."""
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
    """By the three numbers of a release. What follows them is not compared."""
    theirs, ours = ([int(n) for n in re.findall(r"\d+", text)[:3]] for text in (version, than))
    return theirs < ours


def _ask(link: Link, method: str, deadline: float) -> dict[str, str]:
    """The result, or nothing for an error. Raises `OSError` if no answer comes."""
    link.send(json.dumps({"jsonrpc": "2.0", "id": 0, "method": method}).encode() + b"\n")
    reply = b""
    while not reply.endswith(b"\n"):
        if not (data := link.receive(deadline - time.monotonic())):
            raise ConnectionResetError
        reply += data
    return json.loads(reply).get("result") or {}
