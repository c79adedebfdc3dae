"""Stopping a home's daemon."""

import contextlib
import fcntl
import os
import time

from afterword import errors, link
from afterword.channel import Channel
from afterword_cli.exits import NO_DAEMON, Failure
from afterword_schemas import methods
from afterword_schemas.home import LOCK_NAME, owner_pid

_ANSWER_SECONDS = 5
_STOP_SECONDS = 30


def stop_daemon(home: str) -> int | None:
    """The pid of the daemon that was stopped, once its lock is free or another daemon's."""
    try:
        channel = Channel(link.connect(home, start=False), _ANSWER_SECONDS)
    except errors.DaemonUnavailable:
        return None
    pid = owner_pid(home)
    try:
        with contextlib.closing(channel), contextlib.suppress(errors.ShuttingDown):
            channel.call(methods.DAEMON_SHUTDOWN.name, None)
    except errors.ConnectionLost:
        pass
    except errors.DaemonUnavailable as error:
        message = f"{error.message} Is pid {pid} suspended? Resume it, or end it with `kill`."
        raise Failure(message, NO_DAEMON) from None
    deadline = time.monotonic() + _STOP_SECONDS
    while _is_locked(home) and owner_pid(home) == pid:
        if time.monotonic() > deadline:
            raise Failure(f"The daemon (pid {pid}) is still flushing after {_STOP_SECONDS} s.")
        time.sleep(0.005)
    return pid


def _is_locked(home: str) -> bool:
    with open(os.path.join(home, LOCK_NAME), "rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
