"""Real daemons and commands, as child processes."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from afterword_common.home import owner_pid, socket_path
from afterword_daemon.platform import disk
from afterword_daemon.platform.system import is_locked
from tests.support import forking
from tests.support.wire import PATIENCE, Wire, eventually

AFTERWORD = [sys.executable, "-m", "afterword_cli"]
WINDOWS = sys.platform == "win32"
# There `os.kill` ends a process at once whatever the signal, and makes that its exit code.
KILL = 9 if WINDOWS else signal.SIGKILL
NEVER = 3_600_000
"""A flush interval that leaves unflushed appends in memory for the whole of a test."""
_FORK_OPTIONS = {"input", "encoding", "timeout", "env", "cwd"}


def run(home, *words, code=0, installed=False, **options):
    """Run a command, and check its exit code. It is a fork, unless `installed` is set."""
    words = [*map(str, words), "--home", str(home)]
    options = {"encoding": "utf-8", "timeout": PATIENCE, **options}
    if _can_fork(options.get("env")) and not installed and options.keys() <= _FORK_OPTIONS:
        done = forking.run(words, **options)
    else:
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([*AFTERWORD, *words], capture_output=True, **options)
    assert done.returncode == code, (done.stdout, done.stderr)
    assert "Traceback" not in str(done.stderr)
    return done


def _can_fork(env):
    """Variables that Python reads as it starts have no effect on a fork."""
    changed = (name for name, value in (env or {}).items() if os.environ.get(name) != value)
    return forking.AVAILABLE and not any(n.startswith(("PYTHON", "LC_", "LANG")) for n in changed)


def is_owned(home):
    return is_locked(f"{home}/daemon.lock")


def end_daemon_of(home, how=KILL):
    """For a daemon that a client started on a test's home."""
    while is_owned(home):
        pid = eventually(lambda: owner_pid(str(home)) or not is_owned(home))
        if pid is True or pid == os.getpid():
            break
        with contextlib.suppress(OSError):
            os.kill(pid, how)
        eventually(lambda pid=pid: not is_owned(home) or owner_pid(str(home)) != pid)
        return


def memory_of(process, field="VmHWM"):
    """In MiB: the peak, or with `VmRSS` the present size."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def write_config(home, text):
    Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    Path(home, "config.toml").write_text(text)


class Daemon:
    """`afterword serve`. `rpc` is a connection to it. `limits` maps `RLIMIT_*` to values.

    It is a fork, unless a `command` such as `AFTERWORD` is given.
    """

    def __init__(self, home, *flags, limits=None, env=None, command=None):
        self.command = command
        self.home = Path(os.path.realpath(home))
        self.flags, self.limits, self.env = [*map(str, flags)], limits or {}, env or {}
        self._wires = []
        self.start()

    def start(self):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        words, env = ["serve", "--home", str(self.home), *self.flags], os.environ | self.env
        if self.command is None and _can_fork(env):
            with open(os.devnull, "r+b") as null:
                streams = [null.fileno(), null.fileno(), self._stderr.fileno()]
                self.process = forking.Fork(words, streams, env, limits=self.limits)
        else:
            self.process = subprocess.Popen(
                [*(self.command or AFTERWORD), *words],
                stdin=subprocess.DEVNULL,
                stderr=self._stderr,
                env=env,
                preexec_fn=self._set_limits if self.limits else None,
            )
        self.rpc = eventually(lambda: self.try_connect() or self._check_alive())

    def connect(self, *, headers=False):
        self._wires.append(Wire.to_socket(socket_path(str(self.home)), headers=headers))
        return self._wires[-1]

    def try_connect(self):
        """To whichever daemon has the home, if any does."""
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return self.connect()
        return None

    def stop(self, how=signal.SIGTERM):
        """The exit code. Windows has no signal for a graceful stop, so the daemon is asked."""
        if WINDOWS and how != KILL:
            self.connect().call("daemon.shutdown")
        else:
            self.process.kill() if how == KILL else self.process.send_signal(how)
        code = self.process.wait(PATIENCE)
        while self._wires:
            self._wires.pop().close()
        return code

    def kill(self):
        self.stop(KILL)

    def restart(self, *, kill=False):
        killed = 1 if WINDOWS else -9
        assert self.stop(KILL if kill else signal.SIGTERM) == (killed if kill else 0)
        self.close()
        self.start()
        return self.rpc

    def close(self):
        """Fails if the daemon logged a bug."""
        self.kill()
        log = self.log()
        self._stderr.close()
        assert "Traceback" not in log and " failed with " not in log, log

    def log(self):
        if self._stderr.closed:
            return ""
        return disk.read(self._stderr.fileno(), 2**24, 0).decode(errors="replace")

    def memory(self, field="VmHWM"):
        return memory_of(self.process, field)

    def open_files(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def _set_limits(self):
        import resource

        for kind, value in self.limits.items():
            resource.setrlimit(kind, (value, value))

    def _check_alive(self):
        assert self.process.poll() is None, self.log()
