"""Flush and stop the daemon, and wait until it has released the home.

A client that is still open starts a new one when it needs to.
"""

import argparse
import contextlib
import time

from afterword import errors, link
from afterword.channel import Channel
from afterword_cli.terminal.exits import NO_DAEMON, Failure
from afterword_cli.terminal.output import add_json_flag, print_json, say
from afterword_common.home import is_owned, owner_pid
from afterword_schemas import methods

configure = add_json_flag


def run(args: argparse.Namespace) -> None:
    pid = stop_daemon(args.home)
    if args.json:
        print_json({"stopped": pid is not None, "pid": pid})
    else:
        say(f"No daemon is running on {args.home}." if pid is None else f"Stopped pid {pid}.")


_ANSWER_SECONDS = 5
_STOP_SECONDS = 30


def stop_daemon(home: str) -> int | None:
    """Stop the daemon, wait until it has released its lock, and return its pid or None."""
    try:
        connected = link.connect(home, start=False, timeout=_ANSWER_SECONDS)
    except errors.DaemonUnavailable:
        if is_owned(home):
            raise _unreachable(home) from None
        return None
    pid = owner_pid(home)
    try:
        with (
            contextlib.closing(Channel(connected, _ANSWER_SECONDS)) as channel,
            contextlib.suppress(errors.ShuttingDown, errors.ConnectionLost),
        ):
            channel.call(methods.DAEMON_SHUTDOWN.name, None)
    except errors.DaemonUnavailable:
        raise _unreachable(home) from None
    deadline = time.monotonic() + _STOP_SECONDS
    while is_owned(home) and owner_pid(home) == pid:
        if time.monotonic() > deadline:
            raise Failure(f"The daemon (pid {pid}) is still flushing after {_STOP_SECONDS} s.")
        time.sleep(0.005)
    return pid


def _unreachable(home: str) -> Failure:
    return Failure(
        f"The daemon did not answer within {_ANSWER_SECONDS} s. "
        f"Is pid {owner_pid(home)} suspended? Resume it, or end that process.",
        NO_DAEMON,
    )
