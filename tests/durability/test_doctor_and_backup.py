import concurrent.futures
import itertools
import json
import os
import signal
import threading

import pytest

from tests.support import daemons, logs
from tests.support.logs import turn, turns, write_log
from tests.support.wire import request


def findings(cli, *flags, code):
    report = json.loads(cli("doctor", "--json", *flags, code=code).stdout)["report"]
    return sorted(finding["code"] for finding in report["findings"])


def test_a_sound_home_is_checked_beside_its_daemon(rpc, cli):
    rpc.create("s", turns(2))
    rpc.rate("s", "a1")
    assert (
        cli("doctor").stdout == "Checked 1 log with 12 events and 1 rating, and found no problem.\n"
    )
    assert rpc.call("daemon.info")


def test_repair_cuts_tails_saves_prefixes_and_destroys_no_byte(daemon, cli, home):
    torn, damaged = (write_log(home, name, turn(1), turn(2), turn(3)) for name in ("torn", "mid"))
    kept = daemon.rpc.rate("mid", "a1", note="kept")
    daemon.rpc.rate("mid", "a3")
    daemon.rpc.call("feedback.observe", sessionId="mid", note="lesson")
    daemon.kill()
    torn.write_bytes(torn.read_bytes()[:-7])
    offset = logs.frames_of(damaged)[2][0]
    logs.damage_unseen(damaged, offset + 30)
    for path in home.glob("index.db*"):
        path.write_bytes(b"garbage" * 999)
    torn_bytes, damaged_bytes = torn.read_bytes(), damaged.read_bytes()

    assert findings(cli, code=1) == ["index-damaged", "log-corrupt", "stale-socket", "torn-tail"]
    said = cli("doctor", code=1).stdout
    assert str(damaged) in said and f"byte {offset}" in said and "--repair" in said
    assert torn.read_bytes() == torn_bytes
    for _ in range(2):
        assert findings(cli, "--repair", code=1) == ["log-corrupt"]
    (tail,) = torn.parent.glob("*.saved")
    assert torn.read_bytes() + tail.read_bytes() == torn_bytes
    assert damaged.read_bytes() == damaged_bytes
    daemon.start()
    assert sorted(daemon.rpc.session_ids()) == ["mid", "mid-recovered", "torn"]
    assert daemon.rpc.events("mid-recovered") == logs.numbered(turn(1))
    assert len(daemon.rpc.ratings("mid")) == 2 and daemon.rpc.ratings("mid-recovered") == [kept]
    assert len(daemon.rpc.search(sessionId="mid-recovered")) == 2
    assert "mid-recovered is a copy" in cli("doctor", code=1).stdout


@pytest.mark.slow
def test_permissions_config_a_silent_daemon_and_a_lost_target(daemon, cli, home):
    write_log(home, "s", turns(2))
    daemon.rpc.rate("s", "a2")
    write_log(home, "s", turn(1))
    daemons.write_config(home, "colour = 1")
    os.chmod(home, 0o755)
    daemon.process.send_signal(signal.SIGSTOP)
    expected = ["bad-config", "daemon-silent", "home-readable", "target-missing"]
    assert findings(cli, code=1) == expected


def test_a_backup_of_a_busy_home_opens_and_every_rating_has_its_target(
    daemon, cli, start, tmp_path
):
    finished = threading.Event()

    def churn(rpc, name):
        for number in itertools.takewhile(lambda _: not finished.is_set(), itertools.count()):
            rpc.create(f"{name}{number}")
            for step in range(1, 4):
                rpc.append(f"{name}{number}", turn(step))
                rpc.rate(f"{name}{number}", f"a{step}")
            if number % 2:
                rpc.call("session.delete", sessionId=f"{name}{number - 1}")

    daemon.rpc.create("quiet", turn(1))
    rated = daemon.rpc.rate("quiet", "a1")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        writers = [pool.submit(churn, daemon.connect(), name) for name in "ab"]
        try:
            for number in range(3):
                cli("backup", tmp_path / f"copy{number}")
        finally:
            finished.set()
        for writer in writers:
            writer.result()
    for number in range(3):
        copy = tmp_path / f"copy{number}"
        report = json.loads(daemons.run(copy, "doctor", "--json").stdout)["report"]
        rpc = start(home=copy).rpc
        assert rpc.ratings("quiet") == [rated]
        assert len(rpc.session_ids()) > 1 and len(rpc.search()) == report["ratings"]
        assert all(e["messageId"] in rpc.message_ids(e["sessionId"]) for e in rpc.search())
    assert "not an empty folder" in cli("backup", copy, code=1).stderr
    assert "inside the home" in cli("backup", daemon.home / "copy", code=1).stderr


def test_a_session_deleted_during_a_backup_is_left_out_whole(daemon, start, tmp_path):
    names = [f"s{number}" for number in range(150)]
    for name in names:
        write_log(daemon.home, name, turn(1))
    copying, copy = daemon.connect(), tmp_path / "copy"
    order = [
        path.name for project in (daemon.home / "sessions").iterdir() for path in project.iterdir()
    ]
    daemon.rpc.rate(order[0], "a1")
    copying.send(request("daemon.backup", {"path": str(copy), "progressToken": "t"}))
    copying.notification("daemon.progress")
    daemon.rpc.call("session.delete", sessionId=order[0])
    while "result" not in copying.receive():
        pass
    rpc = start(home=copy).rpc
    assert (order[0] in rpc.session_ids()) == bool(rpc.search())
