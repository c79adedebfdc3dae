"""A UserPromptSubmit hook for DSH, Claude Code and Codex: hands the digest to the model, once.

It reads the host's JSON on stdin and prints the digest as additional context, or nothing.
It always exits 0 and gives up after 2 s, so it never blocks a prompt.
`afterword setup HOST` prints how to install it.
"""

import argparse
import json
import os
import signal
import sys
from typing import Any

from afterword import link
from afterword_schemas import errors

# Leaves time for Python to start and to exit within the 2 s.
_PATIENCE_SECONDS = 1.8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scope",
        choices=["session", "task", "project"],
        default="session",
        help="default: session. Under Claude Code and Codex only `project` has anything to say",
    )
    parser.add_argument("--verbose", action="store_true", help="say on stderr what went wrong")


def run(args: argparse.Namespace) -> None:
    def give_up(reason: object) -> None:
        if args.verbose:
            print(f"afterword hook: {reason}", file=sys.stderr, flush=True)
        os._exit(0)

    signal.signal(signal.SIGALRM, lambda *_: give_up("Time is up."))
    signal.setitimer(signal.ITIMER_REAL, _PATIENCE_SECONDS)
    try:
        _deliver(args.home, args.scope, json.loads(sys.stdin.buffer.read()))
    except Exception as error:
        give_up(repr(error))
    signal.setitimer(signal.ITIMER_REAL, 0)


def _deliver(home: str, scope: str, event: Any) -> None:
    asker = {"sessionId": event["session_id"]}
    params = {**asker, "scope": scope}
    if scope == "project":
        params["cwd"] = event.get("cwd") or os.getcwd()
    # A daemon that left when idle is started again, but a prompt never sets up a new home.
    in_use = os.path.exists(os.path.join(home, "feedback.db"))
    with link.connect(home, start=in_use) as stream:
        digest = _call(stream, "feedback.digest", params)
        if digest["text"] is not None:
            context = {"hookEventName": "UserPromptSubmit", "additionalContext": digest["text"]}
            print(json.dumps({"hookSpecificOutput": context}), flush=True)
            _call(stream, "feedback.consume", {**asker, "items": digest["items"]})


def _call(stream: link.Link, method: str, params: dict[str, Any]) -> Any:
    """The client proper would take longer to import than the whole hook may run."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    stream.send(json.dumps(request).encode() + b"\n")
    line = stream.receive()
    while not line.endswith(b"\n") and (more := stream.receive()):
        line += more
    reply = json.loads(line)
    if "error" in reply:
        raise errors.from_json(reply["error"])
    return reply["result"]
