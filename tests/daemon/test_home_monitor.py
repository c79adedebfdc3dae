"""A daemon whose socket, lock, database or home is taken from under it."""

import contextlib
import os
import shutil
import signal
import socket

import pytest

from afterword_common.home import owner_pid, socket_path
from afterword_daemon.platform.home import own
from afterword_daemon.platform.transport import HomeListener
from tests.support import logs, needs
from tests.support.daemons import NEVER, is_owned
from tests.support.wire import PATIENCE, eventually


@pytest.fixture(autouse=True)
def files_can_be_taken():
    needs.posix()


@pytest.mark.slow
def test_clients_are_served_after_the_socket_and_the_lock_are_removed(daemon, cli, home):
    daemon.rpc.create("s", logs.turn(1))
    os.unlink(home / "daemon.lock")
    eventually(lambda: is_owned(home) and owner_pid(str(home)) == daemon.process.pid)
    os.unlink(socket_path(str(home)))
    assert '"id":"s"' in cli("sessions", "--json").stdout
    os.unlink(socket_path(str(home)))
    assert f"Stopped pid {daemon.process.pid}" in cli("stop").stdout
    assert daemon.process.wait(PATIENCE) == 0


@pytest.mark.slow
def test_stop_names_a_daemon_that_it_cannot_reach(daemon, cli, home):
    daemon.process.send_signal(signal.SIGSTOP)
    os.unlink(socket_path(str(home)))
    assert f"pid {daemon.process.pid}" in cli("stop", code=5).stderr


@pytest.mark.slow
def test_a_daemon_whose_home_was_moved_leaves_its_successor_alone(daemon, start, home):
    daemon.rpc.create("s", logs.turn(1))
    home.rename(aside := home.with_name("aside"))
    successor = start()
    daemon.process.wait(PATIENCE)
    assert "moved" in daemon.log()
    assert successor.connect().call("daemon.info")["pid"] == successor.process.pid
    assert successor.rpc.session_ids() == []
    assert len(start(home=aside).rpc.events("s")) == 6


@pytest.mark.slow
def test_a_replaced_database_ends_the_daemon_and_is_what_the_next_one_serves(daemon, start, home):
    daemon.rpc.create("s", logs.turns(2))
    daemon.rpc.rate("s", "a1")
    daemon.rpc.call("daemon.backup", path=str(backup := home.with_name("backup")))
    daemon.rpc.rate("s", "a2")
    os.replace(backup / "feedback.db", home / "feedback.db")
    assert daemon.process.wait(PATIENCE) == 0
    assert [item["messageId"] for item in start().rpc.ratings("s")] == ["a1"]


@pytest.mark.slow
def test_a_removed_home_is_not_made_again(daemon, home):
    daemon.rpc.create("s", logs.turn(1))
    shutil.rmtree(home)
    daemon.process.wait(PATIENCE)
    assert not home.exists()


def test_a_home_that_is_moved_away_and_back_is_still_served(start, home):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s")
    daemon.rpc.append("s", logs.turn(1))
    home.rename(aside := home.with_name("aside"))
    os.unlink(aside / "daemon.sock")
    aside.rename(home)
    eventually(daemon.try_connect).append("s", logs.turn(2))
    assert len(daemon.restart().events("s")) == 12


async def test_a_socket_that_cannot_be_removed_does_not_break_the_stop(home, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    mask = os.umask(0o077)
    with own(str(home)), contextlib.closing(HomeListener(str(home))) as listener:
        os.umask(mask)
        with monkeypatch.context() as patch:
            patch.setattr(os, "unlink", refuse)
            listener.close()
    with socket.socket(socket.AF_UNIX) as client, pytest.raises(ConnectionRefusedError):
        client.connect(socket_path(str(home)))
