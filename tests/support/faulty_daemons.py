"""Real daemons whose disk is a `FaultyDisk`. They flush only when asked to."""

import contextlib
import os
import signal
from pathlib import Path

from afterword_common.home import socket_path
from tests.support import forking
from tests.support.daemons import NEVER
from tests.support.faulty_disk import arm
from tests.support.wire import PATIENCE, RpcError, Wire, eventually


class FaultyDaemons:
    def start(self, home):
        return FaultyDaemon(Path(home))

    def start_and_stop(self, home):
        """For a daemon that may die of a fault at any moment of its start."""
        process = _fork(home)

        def has_answered():
            with (
                contextlib.suppress(OSError, EOFError, RpcError),
                contextlib.closing(Wire.to_socket(socket_path(str(home)))) as rpc,
            ):
                return rpc.call("session.list")

        eventually(lambda: process.poll() is not None or has_answered())
        process.terminate()
        process.wait(PATIENCE)


class FaultyDaemon:
    def __init__(self, home):
        self.home, self._process = home, _fork(home)
        self.pid = self._process.pid
        self.rpc = eventually(self._try_connect)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end(signal.SIGKILL)

    def end(self, how):
        self._process.send_signal(how)
        self._process.wait(PATIENCE)
        self.rpc.close()

    def arm(self, fault, after_calls):
        return arm(self.home, fault, after_calls)

    def cut_power(self):
        self.end(signal.SIGUSR1)

    def _try_connect(self):
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return Wire.to_socket(socket_path(str(self.home)))
        return None


def _fork(home):
    os.makedirs(home, 0o700, exist_ok=True)
    words = [
        "serve",
        "--home",
        str(home),
        "--flush-interval-ms",
        str(NEVER),
        "--log-level",
        "error",
    ]
    with open(os.devnull, "r+b") as null:
        return forking.Fork(words, [null.fileno(), null.fileno(), 2], faulty_disk=str(home))
