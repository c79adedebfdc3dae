"""Keep the daemon always on: print a systemd user unit, a launchd agent or a Windows logon task.

Nothing needs this, since the daemon starts on demand and exits when it is idle. Always
on, it keeps up with attached agents, and the first prompt of the day does not wait for it.
"""

import argparse
import contextlib
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from afterword_cli.commands.stop import stop_daemon
from afterword_cli.setup.services import MANAGERS, Service, ServiceSpec
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_cli.terminal.output import say
from afterword_common.home import DEFAULT_HOME, resolve_home

_THIS_SYSTEM = {"win32": "windows", "darwin": "launchd"}.get(sys.platform, "systemd")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manager", nargs="?", choices=MANAGERS, default=_THIS_SYSTEM, help="default: this system's"
    )
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--install", action="store_true", help="install it, and start it now")
    change.add_argument("--uninstall", action="store_true", help="stop it, and remove it")


def run(args: argparse.Namespace) -> None:
    wanted = ServiceSpec(_name(args.home), sys.executable, args.home, str(Path.home()), os.environ)
    service = MANAGERS[args.manager](wanted)
    if not (args.install or args.uninstall):
        sys.stdout.buffer.write(os.fsencode(service.text))
    elif args.manager != _THIS_SYSTEM:
        raise Failure(f"This system uses {_THIS_SYSTEM}, not {args.manager}.", USAGE)
    elif args.install:
        _install(service, args.home)
    else:
        _uninstall(service, args.home)


def _name(home: str) -> str:
    """Return the service's name, which is different for each home."""
    if home == resolve_home(DEFAULT_HOME):
        return "afterword"
    return f"afterword-{hashlib.sha256(os.fsencode(home)).hexdigest()[:8]}"


def _install(service: Service, home: str) -> None:
    path = Path(service.path)
    if path.exists():
        with contextlib.suppress(Failure):
            _run_all(service.stop)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(service.text, service.encoding, "surrogateescape")
    # A daemon that a client started would keep the service's from having the home.
    stop_daemon(home)
    try:
        _run_all(service.start)
    except Failure as failure:
        raise Failure(
            f"Wrote {path}, but could not start it. {failure} "
            "The daemon still starts by itself when it is needed."
        ) from None
    say(f"Installed {path}. The daemon runs now, and whenever you log in.")


def _uninstall(service: Service, home: str) -> None:
    if not os.path.exists(service.path):
        say(f"No service is installed for {home}.")
        return
    try:
        _run_all(service.stop)
    except Failure as failure:
        raise Failure(f"Removed {service.path}, but it may still be active. {failure}") from None
    finally:
        os.unlink(service.path)
    stop_daemon(home)
    say(f"Removed {service.path}. The daemon starts by itself when it is needed.")


def _run_all(commands: list[list[str]]) -> None:
    for command in commands:
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
            )
        except FileNotFoundError:
            raise Failure(f"There is no `{command[0]}` on the PATH.") from None
        if done.returncode:
            said = (done.stderr or done.stdout).strip().rstrip(".")
            raise Failure(f"`{' '.join(command)}` failed: {said}.")
