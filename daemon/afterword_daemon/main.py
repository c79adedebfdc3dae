"""The daemon as a process: detaching, the lock, logging and the exit code."""

import gc
import os
import sqlite3
import sys
from collections.abc import Callable
from typing import Any

from afterword_daemon.platform import home as homes
from afterword_daemon.platform import system


def serve(home: str, *, stdio: bool, detach: bool, flags: dict[str, Any]) -> int:
    """Run until stopped, and return the exit code. `flags` override keys of `config.toml`.

    With `detach`, the calling process returns as soon as a background daemon is listening, or
    has said on stderr why it cannot.
    """
    if not detach:
        return _run(home, stdio, None, flags)
    return system.detach(lambda ready: _run(home, False, ready, flags))


def _run(home: str, stdio: bool, detached: Callable[[], None] | None, flags: dict[str, Any]) -> int:
    try:
        with homes.own(home) as ownership:
            gc.disable()
            import trio

            from afterword_daemon.common.diagnostics import start_logging
            from afterword_daemon.config import load_config
            from afterword_daemon.server import run_server

            config = load_config(home, flags)
            start_logging(config.log_level, os.path.join(home, "daemon.log") if detached else None)
            _tune_interpreter()
            return 0 if trio.run(run_server, ownership, config, stdio, detached) else 1
    except homes.CannotStart as refusal:
        print(f"afterword: {refusal}", file=sys.stderr)
        return refusal.exit_code
    except (OSError, sqlite3.Error) as error:
        print(f"afterword: Cannot serve {home}: {error}", file=sys.stderr)
        return 1


def _tune_interpreter() -> None:
    # While a thread decodes a log, each system call of the event loop waits this long for the GIL.
    sys.setswitchinterval(0.0002)
    # Requests allocate many objects and no cycles, and what is imported stays for good.
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    system.tune_allocator()
