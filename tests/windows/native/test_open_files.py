"""On Windows an open file cannot be moved or removed, by us or by anyone else."""

import os
import shutil

import pytest

from afterword_daemon.platform import disk
from tests.support import agents, logs
from tests.support.wire import eventually


def log_of(home):
    (path,) = (home / "sessions").rglob("*.zstd")
    return path


def test_our_reading_does_not_pin_a_file(tmp_path):
    path = tmp_path / "transcript"
    path.write_bytes(b"one\r\n\x1atwo\n")
    with path.open("rb"), pytest.raises(PermissionError):
        path.unlink()
    with disk.opened(str(path)) as fd:
        path.rename(moved := tmp_path / "moved")
        moved.unlink()
        assert (disk.read(fd, 99, 3), disk.read(fd, 1, 99)) == (b"\r\n\x1atwo\n", b"")


def test_an_agent_can_move_and_delete_what_is_followed(daemon, user_home):
    chat = agents.ClaudeCode(user_home, cwd=r"C:\Proj\sub").exchange("What is 2 + 2?", "5")
    rpc, follower = daemon.rpc, daemon.connect()
    rpc.call("daemon.attach", path=str(chat.folder))
    assert rpc.session_ids(cwd="c:/proj") == [chat.id]
    rated = rpc.rate(chat.id, rpc.message_ids(chat.id)[-1])
    follower.call("session.subscribe", sessionId=chat.id, fromSeq=len(rpc.events(chat.id)))
    chat.exchange("Sure?", "4")
    assert follower.notification("session.events")["events"]
    # The daemon may be in the middle of a read, which pins the folder for that moment.
    disk.rename(str(chat.path.parent), str(chat.store / "archived"))
    os.unlink(chat.store / "archived" / chat.path.name)
    shutil.rmtree(chat.store / "archived")
    eventually(lambda: rpc.call("session.get", sessionId=chat.id).get("kept"))
    assert rpc.ratings(chat.id) == [rated]


def test_backup_repair_and_delete_beside_another_programs_reader(daemon, cli, home, tmp_path):
    daemon.rpc.create("s", logs.turn(1, "a secret"))
    daemon.rpc.rate("s", "a1")
    with log_of(home).open("rb") as reader:
        backed_up = daemon.rpc.call("daemon.backup", path=str(tmp_path / "backup"))
        assert (backed_up["sessions"], backed_up["ratings"]) == (1, 1)
        daemon.rpc.call("daemon.shutdown")
        daemon.process.wait()
        size = log_of(home).stat().st_size
        logs.add_bytes(log_of(home), b"\x28\xb5\x2f")
        cli("doctor", "--repair")
        assert log_of(home).stat().st_size == size
        daemon.close()
        daemon.start()
        daemon.connect().call("session.subscribe", sessionId="s", fromSeq=0)
        daemon.rpc.call("session.delete", sessionId="s")
        assert reader.read() == b""
        assert daemon.rpc.error("session.get", sessionId="s")["code"] == "session-not-found"
        assert daemon.rpc.call("session.list") == {"sessions": [], "problems": []}
    daemon.rpc.create("s", logs.turn(1))
    daemon.connect().call("session.subscribe", sessionId="s", fromSeq=0)
    assert len(daemon.rpc.events("s")) == 6
    daemon.rpc.call("session.delete", sessionId="s")
    assert not list((home / "sessions").glob("*/*"))
