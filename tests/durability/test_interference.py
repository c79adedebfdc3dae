"""What other programs, other requests and slow disks do at the worst moment."""

import os
import shutil

import pytest

from afterword_daemon.platform.system import try_lock
from tests.support import logs, needs
from tests.support.daemons import NEVER
from tests.support.faulty_disk import stalling
from tests.support.logs import mark, turn, write_log
from tests.support.wire import eventually, request


def files_with(home, text):
    return [path for path in home.rglob("*") if path.is_file() and text in path.read_bytes()]


@pytest.mark.parametrize("place", ["loop", "--p--/loop", "--p--/loop/session.jsonl.zstd"])
def test_a_link_to_itself_hides_no_session(start, home, place):
    needs.linux()
    home.mkdir(mode=0o700)
    write_log(home, "s", turn(1))
    link = home / "sessions" / place
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(link)
    rpc = start().rpc
    rpc.create("new")
    assert sorted(rpc.session_ids()) == ["new", "s"]


def test_a_delete_erases_the_appends_of_a_session_whose_folder_was_just_removed(daemon):
    needs.linux()
    rpc = daemon.rpc
    rpc.create("s")
    rpc.append("s", [mark("a secret")], flush=True)
    shutil.rmtree(logs.log_of(daemon.home, "s").parent)
    rpc.call("session.delete", sessionId="s")
    assert not files_with(daemon.home, b"a secret")
    assert daemon.stop() == 0 and not os.listdir(daemon.home / "wal")


def test_a_sync_that_hangs_holds_up_no_other_sessions_stream(faulty, home):
    with faulty.start(home) as daemon:
        rpc = daemon.rpc
        rpc.create("durable"), rpc.create("streamed")
        rpc.append("durable", [mark(0)], flush=True)
        # An append that is not flushed keeps its session in use, and ready for the next.
        rpc.append("durable", [mark(1)]), rpc.append("streamed", [mark(0)])
        with stalling(home) as has_stalled:
            flushing = {"sessionId": "durable", "events": [mark(2)], "flush": True}
            rpc.send(request("session.append", flushing))
            eventually(has_stalled)
            assert rpc.append("streamed", [mark(1)])["nextSeq"] == 2
        assert rpc.receive()["result"]["durableSeq"] == 3


@pytest.mark.slow
def test_a_watcher_hears_of_a_delete_that_takes_long(daemon):
    folder = write_log(daemon.home, "s", turn(1)).parent
    for number in range(5000):
        (folder / str(number)).mkdir()
    assert daemon.rpc.session_ids() == ["s"]
    watcher = daemon.connect()
    watcher.call("session.watch")
    daemon.rpc.call("session.delete", sessionId="s")
    assert not watcher.notification("session.changed").get("summary")


def test_a_repeat_of_an_append_that_overlapped_the_log_gets_the_same_answer(rpc):
    events = logs.numbered([mark(0), mark(1)])
    rpc.create("s", events[:1])
    answers = [rpc.append("s", events, writerId="w", counter=1) for _ in range(2)]
    assert [(each["firstSeq"], each["nextSeq"]) for each in answers] == [(0, 2), (0, 2)]


def test_a_lookup_finds_its_session_among_many_that_have_just_arrived(rpc, home, tmp_path):
    assert rpc.session_ids() == []
    for number in range(300):
        path = write_log(tmp_path / "other", f"s{number}", turn(1))
    project = path.parent.parent
    project.rename(home / "sessions" / project.name)
    assert rpc.put("s0", "a1")["ok"] and rpc.put("s299", "a1")["ok"]
    assert len(rpc.session_ids()) == 300


def test_a_log_that_stays_locked_after_a_kill_keeps_only_its_own_segment(start):
    daemon = start("--flush-interval-ms", NEVER)
    for session_id in ("locked", "busy"):
        daemon.rpc.create(session_id)
        daemon.rpc.append(session_id, [mark("unflushed")])
    daemon.kill()
    lock = try_lock(str(logs.log_of(daemon.home, "locked").with_name("session.lock")))
    daemon.start()
    for _ in range(36):
        daemon.rpc.append("busy", [mark("x" * 2**20)])
    eventually(lambda: len(os.listdir(daemon.home / "wal")) == 2)
    daemon.kill()
    os.close(lock)
    daemon.start()
    assert [event["data"]["value"] for event in daemon.rpc.events("locked")] == ["unflushed"]
    assert daemon.rpc.append("busy", [mark("more")])["firstSeq"] == 37
