"""The agent's process, and the lines that pass between it and the editor.

Each direction has a thread, since Windows cannot wait on the standard streams in any other way.
The agent inherits stderr, and sees either of the editor's streams close. The proxy ends with it.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from afterword_cli.terminal.exits import Failure

Filter = Callable[[bytes], bytes]
"""Takes a line, and returns what is sent on in its place."""

_NOT_FOUND = 127
# A child of the agent can keep its stdout open for good, so its end is not waited for.
_QUIET_SECONDS = 1.0


class LineWriter:
    """A stream that several threads write whole lines to."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def send(self, lines: bytes) -> bool:
        """Write lines. Return False if the reader has closed the stream."""
        with self._lock:
            try:
                self._stream.write(lines)
                self._stream.flush()
            except (OSError, ValueError):
                return False
        return True


class _Pump(threading.Thread):
    def __init__(
        self, source: IO[bytes], change: Filter, writer: LineWriter, close: Callable[[], None]
    ) -> None:
        """Start copying lines. `close` is called when the source ends or the reader has gone."""
        super().__init__(daemon=True)
        self._source, self._change, self._writer = source, change, writer
        self._close = close
        self._begun = self._ended = 0
        self.start()

    def run(self) -> None:
        with contextlib.suppress(OSError):
            for line in self._source:
                self._begun += 1
                delivered = self._writer.send(self._change(line))
                self._ended += 1
                if not delivered:
                    break
        with contextlib.suppress(OSError):
            self._close()

    def drain(self) -> None:
        """Wait until the source has ended or gone quiet."""
        while self.is_alive():
            ended = self._ended
            self.join(_QUIET_SECONDS)
            if self._begun == ended:
                return


def editor_writer() -> LineWriter:
    return LineWriter(open(1, "wb", closefd=False))


def relay(
    command: Sequence[str],
    environ: Mapping[str, str],
    editor: LineWriter,
    from_editor: Filter,
    from_agent: Filter,
) -> int:
    """Run the agent to its end, and return its exit code as a shell would give it."""
    pipe = subprocess.PIPE
    agent = subprocess.Popen(_located(command), stdin=pipe, stdout=pipe, env=environ)
    assert agent.stdin is not None and agent.stdout is not None
    _pass_on_signals(agent)
    # Not sys.stdin: Python aborts at exit if a thread is still reading that.
    asked = open(0, "rb", closefd=False)  # noqa: SIM115
    _Pump(asked, from_editor, LineWriter(agent.stdin), agent.stdin.close)
    answers = _Pump(agent.stdout, from_agent, editor, agent.stdout.close)
    code = agent.wait()
    answers.drain()
    return code if code >= 0 else 128 - code


def run_directly(command: Sequence[str]) -> int:
    """Give the agent our own streams, and return its exit code."""
    if sys.platform != "win32":
        located = _located(command)
        os.execv(located[0], located)
    # There `exec` would end this process at once, with a code that says "logged in".
    agent = subprocess.Popen(_located(command))
    _pass_on_signals(agent)
    return agent.wait()


def _located(command: Sequence[str]) -> list[str]:
    # On Windows `npx` and most agents are .cmd files, which only this lookup finds.
    program = shutil.which(command[0])
    if program is None:
        advice = "An editor's PATH may not be your shell's: give the agent's full path."
        raise Failure(f"Cannot find the agent {command[0]!r}. {advice}", _NOT_FOUND)
    return [program, *command[1:]]


def _pass_on_signals(agent: subprocess.Popen[bytes]) -> None:
    def pass_on(number: int, _: object) -> None:
        # Windows cannot send a Ctrl+C on, and has given it to the whole console already.
        with contextlib.suppress(ValueError):
            agent.send_signal(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), pass_on)
