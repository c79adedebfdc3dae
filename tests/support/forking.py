"""Runs `afterword` commands in milliseconds, by forking a process that has imported them.

A fork is a real process with its own environment, folder and standard streams. Tests of start-up
itself, and all tests on systems other than Linux, run the installed command instead.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import io
import json
import os
import pkgutil
import select
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

AVAILABLE = sys.platform == "linux"


class Fork:
    """The part of `subprocess.Popen` that the tests use. `limits` maps `RLIMIT_*` to values."""

    def __init__(self, words, streams, env=None, cwd=None, limits=None, faulty_disk=None):
        self.args, self.returncode = words, None
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.connect(_address or _start_server())
        env = {name: str(value) for name, value in (os.environ if env is None else env).items()}
        order = [words, env, str(cwd or os.getcwd()), list((limits or {}).items()), faulty_disk]
        socket.send_fds(self._socket, [json.dumps(order).encode()], streams)
        self.pid = int(self._socket.recv(32))

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def wait(self, timeout=None):
        if self.returncode is None:
            poll = select.poll()
            poll.register(self._socket, select.POLLIN)
            if not poll.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._socket:
                self.returncode = int(self._socket.recv(32))
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def run(words, *, input=None, encoding="utf-8", timeout=None, env=None, cwd=None):
    """Run a command to its end, as `subprocess.run` with `capture_output` does."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
        files[0].write(input.encode(encoding) if isinstance(input, str) else input or b"")
        files[0].seek(0)
        fork = Fork(words, [file.fileno() for file in files], env, cwd)
        stack.callback(fork.kill)
        code = fork.wait(timeout)
        outputs = []
        for file in files[1:]:
            file.seek(0)
            data = file.read()
            outputs.append(
                io.TextIOWrapper(io.BytesIO(data), encoding).read() if encoding else data
            )
    return subprocess.CompletedProcess(words, code, *outputs)


_address = None


def _start_server():
    """Start the process that forks. It exits when this one does."""
    global _address
    server = subprocess.Popen(
        [sys.executable, "-m", "tests.support.forking"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(server.communicate)
    _address = server.stdout.readline().rstrip(b"\n")
    return _address


def _serve():
    global _address
    import afterword_cli.commands
    import afterword_daemon.server  # noqa: F401
    import tests.support.faulty_disk  # noqa: F401
    from afterword import link

    for module in pkgutil.iter_modules(afterword_cli.commands.__path__):
        importlib.import_module(f"afterword_cli.commands.{module.name}")
    link._run_starter = start_detached
    gc.freeze()
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind("")
    listener.listen()
    _address = listener.getsockname()
    os.write(1, _address + b"\n")

    waiting = selectors.PollSelector()
    waiting.register(0, selectors.EVENT_READ, sys.exit)

    def accept():
        client = listener.accept()[0]
        order, streams, *_ = socket.recv_fds(client, 2**18, 3)
        if not (pid := os.fork()):
            _run_child(streams, *json.loads(order))
        for stream in streams:
            os.close(stream)
        client.send(b"%d" % pid)
        ended = os.pidfd_open(pid)
        waiting.register(ended, selectors.EVENT_READ, functools.partial(reap, ended, pid, client))

    def reap(ended, pid, client):
        waiting.unregister(ended)
        os.close(ended)
        with client, contextlib.suppress(OSError):
            client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))

    waiting.register(listener, selectors.EVENT_READ, accept)
    while True:
        for key, _ in waiting.select():
            key.data()


def start_detached(home, timeout):
    """Stand in for `link._run_starter`, so that a daemon which a client starts is a fork too."""
    return run(["serve", "--detach", "--home", home], encoding=None, timeout=timeout)


def _run_child(streams, words, env, cwd, limits, faulty_disk):
    import resource

    from afterword_cli.__main__ import main
    from tests.support.faulty_disk import FaultyDisk

    code = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.closerange(3, 4096)
        sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
        sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
        sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        os.environ.clear()
        os.environ.update(env)
        os.chdir(cwd)
        # A shell starts its background jobs with Ctrl-C ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        time.tzset()
        tempfile.tempdir = None
        for kind, value in limits:
            resource.setrlimit(kind, (value, value))
        if faulty_disk:
            FaultyDisk(faulty_disk).install()
        sys.argv = ["afterword", *words]
        try:
            code = main()
        except SystemExit as ending:
            code = ending.code
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code or 0)


if __name__ == "__main__":
    _serve()
