"""A home that one system wrote, and whose daemon was killed, opens whole on the other."""

import contextlib
import os
import shutil
import subprocess

import pytest

from tests.support import logs, needs
from tests.support.daemons import NEVER
from tests.support.wire import PATIENCE, Wire

PACKAGES = ("schemas", "daemon", "clients/python", "clients/cli")
IDS = ["plain", "PLAIN", "CON", "dot.", "s/一", "x" * 255]


@contextlib.contextmanager
def under_wine(home):
    """A wire to a Windows daemon, which is killed at the end."""
    words = ["-m", "afterword_cli", "serve", "--stdio", "--flush-interval-ms", str(NEVER)]
    path = ";".join(f"Z:{needs.ROOT / package}" for package in PACKAGES)
    with subprocess.Popen(
        [needs.wine(), *words, "--home", f"Z:{home}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": path},
    ) as process:
        try:
            yield Wire(process.stdout, process.stdin)
        finally:
            process.kill()
            process.wait(PATIENCE)


def visit(rpc, number, cwd):
    """Check the turns of earlier visits, and add one, with an event that is not flushed."""
    if number == 1:
        for session_id in IDS:
            rpc.create(session_id, cwd=cwd)
    assert sorted(rpc.session_ids(cwd=cwd)) == sorted(IDS)
    for session_id in IDS:
        earlier = range(1, number)
        events = [each for n in earlier for each in (*logs.turn(n), logs.mark(session_id))]
        assert logs.unnumbered(rpc.events(session_id)) == events
        assert [item["note"] for item in rpc.ratings(session_id)] == [session_id for _ in earlier]
    for session_id in IDS:
        rpc.append(session_id, logs.turn(number))
        rpc.rate(session_id, f"a{number}", note=session_id)
        rpc.append(session_id, [logs.mark(session_id)])


# On a busy machine Wine slows down far more than other programs do.
@pytest.mark.timeout(900)
def test_from_windows_to_linux_and_back(start, tmp_path):
    first, second, third = (tmp_path / name for name in "123")
    with under_wine(first) as rpc:
        visit(rpc, 1, r"C:\Users\Zoë\Project")
    shutil.copytree(first, second)
    second.chmod(0o700)
    daemon = start("--flush-interval-ms", NEVER, home=second)
    visit(daemon.rpc, 2, "c:/users/zoë")
    daemon.kill()
    shutil.copytree(second, third, ignore=shutil.ignore_patterns("daemon.sock"))
    with under_wine(third) as rpc:
        visit(rpc, 3, r"C:\USERS")
