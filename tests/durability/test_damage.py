"""Logs that were cut, corrupted or could not be written."""

import os
import resource
import shutil
import signal
import sqlite3

import pytest

from tests.support import logs, needs
from tests.support.daemons import AFTERWORD, NEVER
from tests.support.logs import mark, turn, turns, write_log
from tests.support.wire import request


def values(rpc, session_id):
    return [event["data"]["value"] for event in rpc.events(session_id)]


def saved_beside(path):
    return b"".join(side.read_bytes() for side in path.parent.glob("*.saved"))


@pytest.mark.parametrize("step", [13, needs.slow(1)])
@pytest.mark.parametrize("padding", [b"", b"\0" * 4096], ids=["cut", "zero-filled"])
def test_a_log_cut_at_every_byte_of_its_last_two_frames(start, home, padding, step):
    batches = [[mark(0)], [mark(1), mark(2)], [mark(3), mark(4)]]
    sample = write_log(home.with_name("sample"), "s0000", *batches)
    first, second = (offset for offset, _ in logs.frames_of(sample)[2:])
    tails = {}
    rpc = start().rpc
    for kept in range(0, sample.stat().st_size - first + 1, step):
        path = write_log(home, f"s{kept:04}", *batches)
        whole, ends = path.read_bytes(), [offset for offset, _ in logs.frames_of(path)[2:]]
        data = whole[: ends[0] + kept] + padding
        path.write_bytes(data)
        intact = [end for end in (*ends, len(whole)) if data[:end] == whole[:end]]
        prefix, tails[path] = list(range(2 * len(intact) - 1)), data[intact[-1] :]
        assert values(rpc, path.parent.name) == prefix
        assert path.read_bytes() == data
        rpc.append(path.parent.name, [mark("next")], flush=True)
        assert values(rpc, path.parent.name) == [*prefix, "next"]
        assert len(logs.rows_of(path)) == len(prefix) + 2
    assert len(tails) * step > second - first
    assert all(saved_beside(path) == tail for path, tail in tails.items())


def zero_out(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\0" * 16)


@pytest.mark.parametrize("damage", [zero_out, logs.flip_bit])
@pytest.mark.parametrize("within", [0, 5, 40])
def test_damage_in_mid_log_is_named_and_never_cut(rpc, home, damage, within):
    path = write_log(home, "s", turn(1), turn(2), turn(3))
    offset = logs.frames_of(path)[2][0]
    damage(path, offset + within)
    before = path.read_bytes()
    page = rpc.call("session.readFrom", sessionId="s", fromSeq=0)
    assert page["events"] == logs.numbered(turn(1)) and page["hasMore"]
    for error in (
        rpc.error("session.readFrom", sessionId="s", fromSeq=6),
        rpc.error("session.append", sessionId="s", events=[mark(1)]),
    ):
        place = (error["code"], error["path"], error["offset"], error["nextSeq"])
        assert place == ("log-corrupt", str(path), offset, 6)
    assert rpc.put("s", "a1")["ok"]
    rpc.create("other", turn(1))
    assert path.read_bytes() == before


def test_seqs_that_start_over_are_corruption(rpc, home):
    path = write_log(home, "s", [mark(seq) for seq in range(10)])
    offset = path.stat().st_size
    logs.add_bytes(path, logs.frame(logs.numbered([mark(0)] * 14, 7)))
    error = rpc.error("session.append", sessionId="s", events=[mark(1)])
    assert (error["code"], error["offset"], error["nextSeq"]) == ("log-corrupt", offset, 10)
    assert path.stat().st_size > offset


@pytest.mark.parametrize("listed_before", [False, True])
def test_bad_logs_are_named_and_the_good_ones_listed(start, home, listed_before):
    good = [write_log(home, f"s{number}", turn(1)) for number in range(50)]
    rpc = start().rpc
    if listed_before:
        assert len(rpc.session_ids()) == 50
    bad = [write_log(home, "bad-header"), write_log(home, "empty")]
    bad[0].write_bytes(logs.frame(b'{"type":"session","version":0}\n'))
    bad[1].write_bytes(b"")
    for copy in (good[0].parent.with_name("s0 copy"), home / "sessions/--elsewhere--/s1"):
        original = good[copy.name == "s1"]
        bad.append(shutil.copytree(original.parent, copy) / original.name)
    assert sorted(rpc.session_ids()) == sorted(path.parent.name for path in good)
    assert {p["path"] for p in rpc.call("session.list")["problems"]} == set(map(str, bad))


def limit_file_size(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_real_file_size_limit_in_mid_frame(start):
    needs.linux()
    daemon = start("--flush-interval-ms", NEVER)
    rpc, noise = daemon.rpc, os.urandom(3000).hex()
    rpc.create("s", turn(1))
    rpc.call("session.get", sessionId="s")
    path = logs.log_of(daemon.home, "s")
    size = path.stat().st_size
    rpc.append("s", [mark("acknowledged")])
    limit_file_size(daemon, size + 1000)
    failed = rpc.error("session.append", sessionId="s", events=[mark(noise)], flush=True)
    assert failed["code"] == "storage-failed" and path.stat().st_size == size
    assert (
        rpc.error("messageFeedback.put", sessionId="s", messageId="a1", rating="negative")["number"]
        == 1009
    )
    assert rpc.ratings("s") == []

    limit_file_size(daemon, resource.RLIM_INFINITY)
    rpc.append("s", [mark(noise)], flush=True)
    assert rpc.put("s", "a1")["ok"]
    assert logs.unnumbered(logs.rows_of(path)[7:]) == [mark("acknowledged"), mark(noise)]
    assert len(daemon.restart(kill=True).ratings("s")) == 1


def test_after_a_failed_flush_appends_are_refused_and_a_stop_says_so(start):
    needs.linux()
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s", [mark("durable")])
    daemon.rpc.append("s", [mark("pending")])
    limit_file_size(daemon, logs.log_of(daemon.home, "s").stat().st_size + 5)
    assert values(daemon.rpc, "s") == ["durable"]
    assert daemon.rpc.error("session.append", sessionId="s", events=[mark(1)])["number"] == 1009
    assert daemon.stop() == 1
    assert values(start().rpc, "s") == ["durable", "pending"]


def test_creating_needs_no_link_and_never_overwrites(start, home, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\ndef link(*_, **__): raise PermissionError(1, 'denied')\nos.link = link\n"
    )
    rpc = start(env={"PYTHONPATH": str(tmp_path)}).rpc
    rpc.create("s", turn(1))
    rpc.call("session.fork", sessionId="s", beforeSeq=6, newSessionId="fork")
    unseen = write_log(home, "unseen", turn(1))
    before = unseen.read_bytes()
    for session_id in ("s", "fork", "unseen"):
        assert rpc.error("session.create", sessionId=session_id, cwd=logs.PROJECT)["number"] == 1002
    assert unseen.read_bytes() == before


@pytest.mark.slow
def test_a_log_of_115_000_frames_is_read_in_bounded_memory(start):
    needs.linux()
    daemon = start(command=AFTERWORD)
    path = write_log(daemon.home, "s")
    with open(path, "ab") as file:
        for seq in range(115_000):
            file.write(logs.frame(logs.numbered([mark(os.urandom(300).hex())], seq)))
    assert path.stat().st_size > 50e6
    reader = daemon.connect()
    reader.send(request("session.readFrom", {"sessionId": "s", "fromSeq": 114_950}))
    reader.socket.setblocking(False)
    pings = 0
    while not reader.reader.peek(1):
        pings += daemon.rpc.call("daemon.info")["load"]["workers"]
    reader.socket.setblocking(True)
    assert len(reader.receive()["result"]["events"]) == 50
    assert pings > 10 and daemon.memory() < 100


@pytest.mark.parametrize("harm", ["garbage", "empty", "newer"])
def test_an_unreadable_feedback_db_is_refused_and_left_alone(daemon, cli, harm):
    daemon.rpc.create("s", turns(1))
    daemon.rpc.rate("s", "a1")
    daemon.stop()
    path = daemon.home / "feedback.db"
    if harm == "newer":
        database = sqlite3.connect(path)
        database.execute("PRAGMA user_version = 99")
        database.close()
    else:
        path.write_bytes(b"" if harm == "empty" else b"garbage" * 999)
    before = path.read_bytes()
    said = cli("serve", code=1).stderr
    assert str(path) in said and ("newer release" in said) == (harm == "newer")
    assert str(path) in cli("doctor", "--repair", code=1).stdout
    assert path.read_bytes() == before


@pytest.mark.parametrize("start_of_damage", [0, 2048])
def test_a_damaged_index_is_rebuilt(daemon, start_of_damage):
    daemon.rpc.create("s", turns(3))
    assert daemon.stop(signal.SIGTERM) == 0
    path = daemon.home / "index.db"
    data = path.read_bytes()
    path.write_bytes(data[:start_of_damage].ljust(len(data), b"\x7f"))
    daemon.start()
    assert daemon.rpc.put("s", "a2")["ok"] and daemon.rpc.session_ids() == ["s"]
