"""Starts real daemons in milliseconds, by forking a process that has the modules loaded.

For tests that need hundreds of starts. Each daemon's disk is a `FaultyDisk`.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from afterword_schemas.home import socket_path
from tests.support.daemons import NEVER, is_owned
from tests.support.faulty_disk import FaultyDisk, arm
from tests.support.needs import ROOT
from tests.support.wire import RpcError, Wire, eventually


class Zygote:
    def __init__(self):
        command = [sys.executable, "-m", "tests.support.zygote"]
        self._process = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def start(self, home):
        print(json.dumps(str(home)), file=self._process.stdin, flush=True)
        return Forked(Path(home), int(self._process.stdout.readline()))

    def start_and_stop(self, home):
        """For a daemon that may die of a fault at any moment of its start."""
        print(json.dumps(str(home)), file=self._process.stdin, flush=True)
        pid = int(self._process.stdout.readline())

        def is_gone():
            return not os.path.exists(f"/proc/{pid}")

        def has_answered():
            with (
                contextlib.suppress(OSError, EOFError, RpcError),
                contextlib.closing(Wire.to_socket(socket_path(str(home)))) as rpc,
            ):
                return rpc.call("session.list")

        eventually(lambda: is_gone() or has_answered())
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        eventually(is_gone)

    def close(self):
        self._process.communicate()


class Forked:
    """It flushes only when asked to."""

    def __init__(self, home, pid):
        self.home, self.pid = home, pid
        self.rpc = eventually(self._try_connect)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end(signal.SIGKILL)

    def end(self, how):
        if is_owned(self.home):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, how)
            eventually(lambda: not is_owned(self.home))
        self.rpc.close()

    def arm(self, fault, after_calls):
        return arm(self.home, fault, after_calls)

    def cut_power(self):
        self.end(signal.SIGUSR1)

    def _try_connect(self):
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return Wire.to_socket(socket_path(str(self.home)))
        return None


def _serve_forks():
    import afterword_daemon.server  # noqa: F401
    from afterword_daemon.main import serve

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for order in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        home = json.loads(order)
        os.makedirs(home, 0o700, exist_ok=True)
        FaultyDisk(home).install()
        flags = {"flush_interval_ms": NEVER, "log_level": "error"}
        os._exit(serve(home, stdio=False, detach=False, flags=flags))


if __name__ == "__main__":
    _serve_forks()
