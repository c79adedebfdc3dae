"""Other homes, read in place."""

import json
import os
import shutil

import pytest

from tests.support import logs, needs
from tests.support.logs import CREATED, item, mark, put_event, turn, turns, write_log
from tests.support.needs import FORMATS
from tests.support.wire import eventually, request

FUTURE = 4_000_000_000_000


def attach(rpc, folder):
    return rpc.call("daemon.attach", path=str(folder))


def check_expectations(daemon, folder):
    expected, before = logs.expectations(folder), logs.fingerprint(folder)
    ratings = sum(len(session["ratings"]) for session in expected)
    for _ in range(2):
        report = attach(daemon.rpc, folder)
        assert (report["sessions"], report["ratings"]) == (len(expected), ratings)
        assert (report["agent"], report["problems"]) == ("dsh", [])
    history = daemon.rpc.journal()
    rpc = daemon.restart()
    assert sorted(rpc.session_ids()) == sorted(session["sessionId"] for session in expected)
    assert rpc.journal() == history
    for session in expected:
        session_id = session["sessionId"]
        events = rpc.events(session_id)
        assert [event["seq"] for event in events] == list(range(session["nextSeq"]))
        assert events == session.get("events", events)
        assert all(type(seq) is int for e in events for seq in e.get("sourceEventSeqs", []))
        assert rpc.ratings(session_id) == session["ratings"]
        if "modelMessageIds" in session:
            assert rpc.message_ids(session_id, view="model") == session["modelMessageIds"]
        if "remarks" in session:
            found = rpc.search(sessionId=session_id, kind="remark")[::-1]
            said = [(remark.get("text"), remark.get("category")) for remark in session["remarks"]]
            assert [(entry.get("note"), entry.get("category")) for entry in found] == said
        for target in session["ratable"]:
            rpc.rate(session_id, target, note="ours")
        for target in session["notRatable"]:
            assert rpc.put(session_id, target)["error"]["code"] == "target-not-found"
    assert logs.fingerprint(folder) == before


@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.iterdir()))
def test_every_format_gives_its_expected_values(daemon, tmp_path, name):
    check_expectations(daemon, logs.copy_format(name, tmp_path))


@pytest.mark.parametrize("name", ["recorded-v0", "recorded-v4"])
def test_the_recordings_give_their_expected_values(daemon, name):
    check_expectations(daemon, needs.corpus(name))


def test_an_attached_session_is_read_only_but_takes_remarks(rpc, dsh):
    write_log(dsh, "s", turn(1), plain=True)
    before = logs.fingerprint(dsh)
    attach(rpc, dsh)
    assert rpc.call("session.get", sessionId="s")["readOnly"]
    assert rpc.error("session.append", sessionId="s", events=[mark(1)])["number"] == 1005
    assert rpc.error("session.delete", sessionId="s")["code"] == "session-read-only"
    assert rpc.error("session.create", sessionId="s")["code"] == "session-exists"
    assert rpc.call("feedback.record", sessionId="s", text="kept here") == {}
    assert [entry["note"] for entry in rpc.search()] == ["kept here"]
    rpc.call("session.fork", sessionId="s", beforeSeq=6, newSessionId="ours")
    assert rpc.append("ours", turn(2))["nextSeq"] == 12
    assert logs.fingerprint(dsh) == before


def test_the_highest_generation_wins_with_no_fallback(rpc, dsh):
    for version in (0, 3, 4):
        write_log(dsh, "s", [mark(version)], version=version)
    attach(rpc, dsh)
    assert rpc.events("s")[0]["data"] == {"value": 4}
    newest = write_log(dsh, "s", [mark(99)], version=99)
    error = rpc.error("session.readFrom", sessionId="s", fromSeq=0)
    assert (error["code"], error["version"]) == ("format-unsupported", 99)
    page = rpc.call("session.list")
    assert page["sessions"] == []
    assert [(p["path"], p["code"]) for p in page["problems"]] == [(str(newest), error["code"])]


def test_a_deleted_rating_stays_deleted(daemon, dsh):
    theirs = item("a1", "v1", CREATED + 50)
    write_log(dsh, "s", turn(1))
    logs.write_sidecar(dsh, {"s": [theirs]})
    attach(daemon.rpc, dsh)
    assert daemon.rpc.unrate("s", theirs)["ok"]
    daemon.stop()
    os.unlink(daemon.home / "index.db")
    daemon.start()
    daemon.rpc.call("daemon.detach", path=str(dsh))
    assert attach(daemon.rpc, dsh)["ratings"] == 0
    refusal = daemon.rpc.put("s", "a1", ifVersion="v1")["error"]
    assert refusal == {"code": "version-conflict", "current": None}
    assert [row["kind"] for row in daemon.rpc.journal()] == ["rating", "deleted"]


def test_dshs_changes_count_only_if_later_than_ours(rpc, dsh):
    path = write_log(dsh, "s", turns(2), version=3)
    attach(rpc, dsh)
    ours = [rpc.rate("s", target, "positive") for target in ("a1", "a2")]
    later = item("a2", "later", FUTURE)
    changes = [put_event("s", item("a1", "earlier", CREATED)), put_event("s", later)]
    logs.add_bytes(path, logs.frame(logs.numbered([*changes, put_event("parent", later)], 12)))
    assert rpc.ratings("s") == [ours[0], later]
    assert [row["version"] for row in rpc.journal()[2:]] == ["earlier", "later"]

    data = {"sessionId": "s", "messageId": "a2"}
    delete = {"type": "feedback/message-delete", "data": data, "time": FUTURE + 1}
    logs.add_bytes(path, logs.frame(logs.numbered([delete], 15)))
    assert rpc.ratings("s") == ours[:1]


def test_the_sidecar_is_followed_and_one_bad_item_is_named(rpc, dsh):
    write_log(dsh, "s", turns(3))
    write_log(dsh, "reused", turn(1), createdAt=CREATED + 1)
    good = [item("a1", "v1", CREATED), item("a3", "v3", CREATED)]
    bad = item("a2", "v2", CREATED, rating="meh")
    path = logs.write_sidecar(dsh, {"s": [good[0], bad, good[1]], "reused": good[:1]})
    (problem,) = attach(rpc, dsh)["problems"]
    assert problem["path"] == str(path) and "'a2'" in problem["message"]
    assert rpc.ratings("s") == good and rpc.ratings("reused") == []

    logs.write_sidecar(dsh, {"s": good[1:]})
    assert rpc.ratings("s") == good[1:]
    assert rpc.call("session.list")["problems"] == []
    path.write_text('{"tables": ')
    assert [p["code"] for p in rpc.call("session.list")["problems"]] == ["bad-sidecar"]
    assert rpc.ratings("s") == good[1:]


def test_the_three_kinds_of_remark(rpc, dsh):
    def command(command_id, text, kind):
        run = {"commandId": command_id, "name": "feedback", "args": text}
        done = {"commandId": command_id, "kind": kind}
        return [{"type": "command/run", "data": run}, {"type": "command/done", "data": done}]

    def record(**data):
        return {"type": "feedback/record", "data": data}

    oldest = [*command("c1", " oldest", "success"), *command("c2", "failed", "error")]
    write_log(dsh, "old", [record(text="the parent's"), *oldest, record(text="v0")], seedLength=1)
    write_log(dsh, "new", [record(category="resource-cost"), record()], version=3)
    attach(rpc, dsh)
    assert [entry["note"] for entry in rpc.search(sessionId="old")] == ["v0", " oldest"]
    assert [e.get("category") for e in rpc.search(sessionId="new")] == [None, "resource-cost"]


@pytest.mark.parametrize("plain", [False, True])
def test_a_half_written_frame_is_not_damage(rpc, dsh, plain):
    path = write_log(dsh, "s", turn(1), plain=plain)
    more = (logs.lines if plain else logs.frame)(logs.numbered([mark("more")], 6))
    logs.add_bytes(path, more[:20])
    assert attach(rpc, dsh)["problems"] == []
    assert len(rpc.events("s")) == 6
    logs.add_bytes(path, more[20:])
    assert len(rpc.events("s")) == 7


def test_an_upgrade_keeps_ratings_and_remarks_and_moves_their_seqs(rpc, dsh):
    remark = {"type": "feedback/record", "data": {"text": "once"}, "time": CREATED + 99}
    write_log(dsh, "s", [*turn(1, deltas="abcd"), remark])
    attach(rpc, dsh)
    rated = rpc.rate("s", "a1")
    assert [entry["seq"] for entry in rpc.search()] == [7, 10]
    write_log(dsh, "s", [*turn(1), remark], version=4)
    assert rpc.ratings("s") == [rated]
    assert [entry["seq"] for entry in rpc.search()] == [3, 6]


def test_detach_hides_feedback_and_a_later_attach_brings_it_back(daemon, dsh):
    write_log(dsh, "s", turn(1))
    attach(daemon.rpc, dsh)
    rated = daemon.rpc.rate("s", "a1")
    daemon.rpc.call("daemon.detach", path=str(dsh))
    rpc = daemon.restart()
    assert (rpc.session_ids(), rpc.search(), rpc.call("daemon.info")["attached"]) == ([], [], [])
    attach(rpc, dsh)
    assert rpc.ratings("s") == [rated] and len(rpc.search()) == 1


def test_our_home_wins_an_id_and_then_the_first_attached(rpc, tmp_path):
    rpc.create("s", [mark("ours")])
    paths = [write_log(tmp_path / name, "s", [mark(name)]) for name in ("first", "second")]
    for name in ("first", "second"):
        attach(rpc, tmp_path / name)
    assert rpc.events("s")[0]["data"]["value"] == "ours"
    assert {p["path"] for p in rpc.call("session.list")["problems"]} == set(map(str, paths))
    rpc.call("session.delete", sessionId="s")
    assert rpc.events("s")[0]["data"]["value"] == "first"
    rpc.call("daemon.detach", path=str(tmp_path / "first"))
    assert rpc.events("s")[0]["data"]["value"] == "second"
    assert rpc.call("session.list")["problems"] == []


def test_lists_follow_what_dsh_adds_and_removes(rpc, dsh):
    old = write_log(dsh, "old", turn(1))
    attach(rpc, dsh)
    write_log(dsh, "new", turn(1), [put_event("new", item("a1", "v", CREATED))], version=3)
    shutil.rmtree(old.parent)
    eventually(lambda: rpc.session_ids() == ["new"] and len(rpc.search()) == 1)


def test_a_folder_that_is_no_home_is_refused_with_the_reason(rpc, dsh, home, tmp_path):
    write_log(dsh, "s")
    for path, reason in [
        (tmp_path, "Looked for: DSH's sessions/"),
        (tmp_path / "nowhere", "no such folder"),
        (home, "own home"),
        ("relative", "absolute"),
    ]:
        assert reason in rpc.error("daemon.attach", path=str(path))["message"]
    assert rpc.call("daemon.info")["attached"] == []
    assert attach(rpc, dsh / "sessions")["path"] == str(dsh)


def test_dshs_segment_store_is_warned_of(rpc, dsh):
    write_log(dsh, "s")
    (dsh / "sessions/.segments").mkdir()
    (dsh / "sessions/.segments/sessions.sqlite").touch()
    (problem,) = attach(rpc, dsh)["problems"]
    assert "out of date" in problem["message"]


@pytest.mark.slow
def test_the_first_scan_reports_progress_lets_others_in_and_is_not_repeated(daemon, dsh):
    paths = [write_log(dsh, f"s{number}", turns(2)) for number in range(600)]
    scanning = daemon.connect()
    scanning.send(request("daemon.attach", {"path": str(dsh), "progressToken": "t"}))
    progress = [scanning.notification("daemon.progress")]
    daemon.rpc.create("meanwhile", turn(1))
    while "result" not in (message := scanning.receive()):
        progress.append(message["params"])
    assert message["result"]["sessions"] == 600
    assert progress[0]["done"] < progress[-1]["done"] == progress[-1]["total"]

    # A second scan would come upon this.
    logs.damage_unseen(paths[0], 20)
    rpc = daemon.restart()
    assert len(rpc.session_ids()) == 601 and rpc.call("session.list")["problems"] == []


def write_journal(dsh, rows, plugin="dsh-feedback-combined"):
    path = dsh / "data" / plugin / "feedback.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = (row if isinstance(row, str) else json.dumps({"sessionId": "s", **row}) for row in rows)
    path.write_text("# journal\n" + "".join(f"{text}\n" for text in texts))


def rating_row(target, version, ts=CREATED):
    row = {"kind": "rating", "ts": ts, "rating": "negative"}
    return row | {"messageId": target, "version": version}


def test_the_plugins_journal_is_taken_in_once(daemon, dsh):
    write_log(dsh, "s", turns(4))
    logs.write_sidecar(dsh, {"s": [item("a1", "v1", CREATED)]})
    consumed = {"kind": "consumed", "ts": CREATED + 1, "rating": "negative"}
    write_journal(dsh, [rating_row("a4", "forerunner")], "dsh-feedback-bridge")
    rows = [
        *(rating_row(f"a{number}", f"v{number}") for number in (1, 2, 4)),
        rating_row("a3", "v3", "2023-11-14T22:13:21Z"),
        "{broken",
        consumed | {"messageId": "a1", "version": "v1"},
        consumed | {"messageId": "a2"},
        {"kind": "deleted", "ts": CREATED + 2, "messageId": "a4"},
        {"kind": "recorded", "ts": CREATED + 3, "note": "likes tables", "scope": "global"},
    ]
    write_journal(dsh, rows)
    report = attach(daemon.rpc, dsh)
    assert report["ratings"] == 3
    assert [problem["message"][:18] for problem in report["problems"]] == ["Line 6 was skipped"]
    assert daemon.rpc.ratings("s")[2]["updatedAt"] == CREATED + 1000
    assert daemon.rpc.search(kind="observation")[0]["note"] == "likes tables"
    history = daemon.rpc.journal()
    assert len(history) == 8

    write_journal(dsh, [*rows, ""])
    rpc = daemon.restart()
    attach(rpc, dsh)
    assert rpc.journal() == history
    for target in ("a1", "a2"):
        rpc.rate("s", target, note="a new version")
    due = rpc.call("feedback.digest", sessionId="s")["items"]
    assert [each["messageId"] for each in due] == ["a1", "a3"]


def test_the_forerunners_journal_counts_when_it_is_alone(rpc, dsh):
    write_log(dsh, "s", turn(1))
    write_journal(dsh, [rating_row("a1", "v1")], "dsh-feedback-bridge")
    assert attach(rpc, dsh)["ratings"] == 1
