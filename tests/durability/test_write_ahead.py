"""An answered append outlives the daemon, and a numbered one is stored once."""

import os
import shutil
import sqlite3

import pytest

from afterword_common.locks import is_locked
from tests.support import logs, needs
from tests.support.daemons import NEVER
from tests.support.logs import mark, turn
from tests.support.wire import RpcError, eventually


@pytest.fixture
def daemon(start):
    """It flushes only when asked to."""
    return start("--flush-interval-ms", NEVER)


def values(rpc, session_id="s"):
    return [event["data"]["value"] for event in rpc.events(session_id)]


def numbered(rpc, counter, *events, writer="w"):
    return rpc.append("s", list(events), writerId=writer, counter=counter)


def text_in(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def killed_with_three_frames_and_one_unflushed(daemon):
    """The log, and the offsets of its frames after the header's."""
    daemon.rpc.create("s")
    for value in range(3):
        daemon.rpc.append("s", [mark(value)], flush=True)
    daemon.rpc.append("s", [mark(3)])
    daemon.kill()
    path = logs.log_of(daemon.home, "s")
    return path, [offset for offset, _ in logs.frames_of(path)[1:]]


def test_an_unflushed_append_survives_a_kill_and_reaches_its_log_unasked(daemon):
    path, _ = killed_with_three_frames_and_one_unflushed(daemon)
    daemon.start()
    eventually(lambda: [each.stat().st_size for each in (daemon.home / "wal").iterdir()] == [0])
    assert [row["data"]["value"] for row in logs.rows_of(path)[1:]] == [0, 1, 2, 3]
    assert daemon.stop() == 0 and not os.listdir(daemon.home / "wal")


@pytest.mark.parametrize("kill", [None, False, True])
def test_a_repeat_writes_nothing_and_equal_events_are_both_stored(daemon, kill):
    daemon.rpc.create("s")
    assert [numbered(daemon.rpc, counter, mark("x"))["firstSeq"] for counter in (0, 5)] == [0, 1]
    rpc = daemon.rpc if kill is None else daemon.restart(kill=kill)
    assert [numbered(rpc, counter, mark("x"))["firstSeq"] for counter in (5, 0, 6)] == [1, 0, 2]
    assert numbered(rpc, 5, mark("x"), writer="another")["firstSeq"] == 3
    assert values(rpc) == ["x"] * 4


def test_a_refused_counter_is_not_taken_for_a_repeat(rpc):
    rpc.create("s")
    numbered(rpc, 1, mark(1))
    for _ in range(2):
        with pytest.raises(RpcError, match="invalid"):
            numbered(rpc, 2, {"type": "unknown", "data": {}})
        numbered(rpc, 3, mark(3))
    numbered(rpc, 2, mark(2))
    assert values(rpc) == [1, 3, 2]
    assert (
        "go together" in rpc.error("session.append", sessionId="s", events=[], counter=1)["message"]
    )


def test_a_counter_older_than_the_remembered_ones_is_a_repeat(daemon):
    daemon.rpc.create("s")
    for counter in range(300):
        numbered(daemon.rpc, counter, mark(counter))
    rpc = daemon.restart(kill=True)
    assert numbered(rpc, 44, mark(44))["firstSeq"] == 44
    assert numbered(rpc, 0, mark(0))["nextSeq"] == 300


def test_a_new_session_with_the_same_id_remembers_no_counter(rpc):
    for _ in range(2):
        rpc.create("s")
        assert numbered(rpc, 1, mark(1))["nextSeq"] == 1
        rpc.call("session.delete", sessionId="s")


def test_a_remark_is_safe_to_repeat(daemon):
    daemon.rpc.create("s", turn(1))
    for rpc in (lambda: daemon.rpc, lambda: daemon.restart(kill=True)):
        remark = {"sessionId": "s", "writerId": "w", "counter": 1, "text": "once"}
        assert rpc().call("feedback.record", **remark) == {"seq": 6}
    assert [entry["note"] for entry in daemon.rpc.search()] == ["once"]


def test_a_batch_with_only_its_first_seq_can_be_repeated(rpc):
    rpc.create("s")
    for _ in range(2):
        assert rpc.append("s", [mark(1) | {"seq": 0}, mark(2)])["nextSeq"] == 2
    differing = [mark(1) | {"seq": 0}, mark(3)]
    assert rpc.error("session.append", sessionId="s", events=differing)["code"] == "seq-conflict"


def test_damage_past_the_last_sync_is_cut_and_replayed(daemon, cli):
    path, offsets = killed_with_three_frames_and_one_unflushed(daemon)
    logs.flip_bit(path, offsets[1] + 12)
    assert "write-ahead log" in cli("doctor").stdout
    daemon.start()
    assert values(daemon.rpc) == [0, 1, 2, 3]
    assert len(list(path.parent.glob("tail-at-*.saved"))) == 1


def test_repair_replays_too(daemon, cli):
    path, _ = killed_with_three_frames_and_one_unflushed(daemon)
    cli("doctor", "--repair")
    assert len(logs.rows_of(path)) == 5


@pytest.mark.parametrize("damaged", [False, True])
def test_recovery_never_cuts_what_another_program_wrote(daemon, cli, damaged):
    path, offsets = killed_with_three_frames_and_one_unflushed(daemon)
    logs.add_bytes(path, logs.frame(logs.numbered([mark("theirs")], 3)))
    if damaged:
        logs.flip_bit(path, offsets[1] + 12)
    before = path.read_bytes()
    daemon.start()
    assert "were saved" in daemon.rpc.error("session.flush", sessionId="s")["message"]
    (saved,) = path.parent.glob("unwritten-from-*.saved")
    assert path.read_bytes() == before and b'"value":3' in saved.read_bytes()
    if not damaged:
        assert values(daemon.rpc) == [0, 1, 2, "theirs"]
        assert str(saved) in cli("doctor", code=1).stdout


def test_damage_before_the_last_sync_is_never_cut(daemon):
    daemon.rpc.create("s", [mark(0)])
    daemon.rpc.append("s", [mark(1)], flush=True)
    daemon.restart().append("s", [mark(2)])
    daemon.kill()
    path = logs.log_of(daemon.home, "s")
    logs.flip_bit(path, logs.frames_of(path)[1][0] + 12)
    before = path.read_bytes()
    daemon.start()
    assert daemon.rpc.error("session.readFrom", sessionId="s", fromSeq=0)["code"] == "log-corrupt"
    assert path.read_bytes().startswith(before)


def test_events_whose_folder_is_gone_are_saved_until_the_session_is_deleted(daemon, cli):
    path, _ = killed_with_three_frames_and_one_unflushed(daemon)
    shutil.rmtree(path.parent)
    daemon.start()
    assert daemon.rpc.session_ids() == []
    assert "folder is gone" in cli("doctor", code=1).stdout
    daemon.rpc.call("session.delete", sessionId="s")
    cli("doctor")


def test_a_delete_leaves_no_text_in_a_segment_that_others_need(daemon):
    for session_id in ("gone", "kept"):
        daemon.rpc.create(session_id)
    for _ in range(3):
        for session_id in ("gone", "kept"):
            daemon.rpc.append(session_id, [mark(f"secret of {session_id}")])
    daemon.rpc.call("session.delete", sessionId="gone")
    assert b"secret of gone" not in text_in(daemon.home)
    rpc = daemon.restart(kill=True)
    assert rpc.session_ids() == ["kept"] and len(values(rpc, "kept")) == 3


def test_a_backup_holds_what_was_only_in_the_write_ahead_log(daemon, start, tmp_path):
    daemon.rpc.create("s")
    numbered(daemon.rpc, 1, mark(1))
    daemon.rpc.call("daemon.backup", path=str(tmp_path / "copy"))
    rpc = start(home=tmp_path / "copy").rpc
    assert numbered(rpc, 1, mark(1))["nextSeq"] == 1 and values(rpc) == [1]


@pytest.mark.slow
def test_a_busy_writer_does_not_let_the_write_ahead_log_grow(daemon):
    daemon.rpc.create("idle")
    daemon.rpc.append("idle", [mark("never flushed")])
    daemon.rpc.create("s")
    for _ in range(64):
        daemon.rpc.append("s", [mark("x" * 2**20)])
    eventually(lambda: len(os.listdir(daemon.home / "wal")) == 1)
    assert values(daemon.restart(kill=True), "idle") == ["never flushed"]


def test_appends_are_refused_or_kept_while_the_home_is_away(daemon):
    rpc, away = daemon.rpc, daemon.home.with_name("away")
    rpc.create("s")
    rpc.append("s", [mark("before")])
    daemon.home.rename(away)
    assert rpc.error("session.append", sessionId="s", events=[mark(1)])["code"] == "storage-failed"
    assert rpc.error("session.flush", sessionId="s")["code"] == "storage-failed"
    away.rename(daemon.home)
    rpc.append("s", [mark("after")])
    assert values(daemon.restart(kill=True)) == ["before", "after"]


@pytest.mark.slow
def test_reads_do_not_keep_the_lock(rpc, home):
    rpc.create("s", [mark(1)])
    lock = str(logs.log_of(home, "s").with_name("session.lock"))
    eventually(lambda: values(rpc) and not is_locked(lock))


def test_a_subscriber_sees_what_another_program_appends_to_our_log(rpc, home):
    rpc.create("s", [mark("ours")])
    rpc.call("session.subscribe", sessionId="s", fromSeq=1)
    logs.add_bytes(logs.log_of(home, "s"), logs.frame(logs.numbered([mark("theirs")], 1)))
    assert rpc.notification("session.events")["events"][0]["data"] == {"value": "theirs"}
    assert rpc.append("s", [mark("ours")])["firstSeq"] == 2


@pytest.mark.parametrize("begin", ["BEGIN", needs.slow("BEGIN IMMEDIATE")])
def test_a_busy_index_is_not_replaced_and_a_delete_gets_past_it(rpc, home, begin):
    rpc.create("kept", turn(1))
    rpc.create("s", turn(1, asked="a secret title"))
    assert len(rpc.session_ids()) == 2
    with open(home / "index.db", "rb") as original:
        other = sqlite3.connect(home / "index.db", isolation_level=None)
        other.execute(begin).execute("SELECT * FROM logs").fetchall()
        rpc.create("new", turn(1))
        assert sorted(rpc.session_ids()) == ["kept", "new", "s"]
        rpc.call("session.delete", sessionId="s")
        assert rpc.put("kept", "a1")["ok"]
        other.close()
        eventually(lambda: b"a secret title" not in text_in(home))
        assert os.path.samestat(os.fstat(original.fileno()), os.stat(home / "index.db"))
