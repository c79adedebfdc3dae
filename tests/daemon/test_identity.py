"""Ratings follow their session through moves and rewrites, and go to no other."""

import contextlib
import shutil
import sqlite3

from tests.support import agents, logs
from tests.support.logs import CREATED, item, put_event, turn, turns


def moved(path, events, **header):
    """As DSH moves a session: another folder, and another `cwd` in its header."""
    shutil.rmtree(path.parent)
    folder = path.parents[2] / "--elsewhere--" / path.parent.name
    folder.mkdir(parents=True)
    first = logs.header(path.parent.name, 4, cwd="/elsewhere", **header)
    (folder / "session.v4.jsonl.zstd").write_bytes(
        logs.frame([first]) + logs.frame(logs.numbered(events))
    )


def test_a_dsh_session_that_moves_keeps_its_feedback_and_a_namesake_gets_none(rpc, dsh):
    remark = {"type": "feedback/record", "data": {"text": "said"}}
    events = [*turns(2), put_event("s", item("a1", "v1", CREATED)), remark]
    paths = {name: logs.write_log(dsh, name, events, version=4) for name in ("s", "reused")}
    rpc.call("daemon.attach", path=str(dsh))
    for name in paths:
        rpc.rate(name, "a2")
    before, journal = rpc.ratings("s"), rpc.journal(sessionId="s")
    moved(paths["s"], events)
    moved(paths["reused"], turns(2), createdAt=CREATED + 1)
    assert (rpc.ratings("s"), rpc.ratings("reused")) == (before, [])
    assert [(e["sessionId"], e["cwd"]) for e in rpc.search()] == [("s", "/elsewhere")] * 3
    assert rpc.search(cwd=logs.PROJECT) == [] and rpc.journal(sessionId="s") == journal


def test_the_old_ratings_of_a_session_that_moved_before_it_was_attached_are_found(rpc, dsh):
    moved(logs.write_log(dsh, "s", turn(1)), turn(1))
    logs.write_sidecar(dsh, {"s": [item("a1", "v1", CREATED)]})
    assert rpc.call("daemon.attach", path=str(dsh))["ratings"] == 1


def test_a_fork_that_names_no_parent_has_none_of_its_feedback(rpc, dsh):
    remark = {"type": "feedback/record", "data": {"text": "the parent's"}}
    seed = [*turn(1), put_event("parent", item("a1", "v1", CREATED)), remark]
    cut = {"type": "session/end-seed", "data": {"inherited": True}}
    own = put_event("fork", item("a1", "v2", CREATED + 1, rating="positive"))
    logs.write_log(dsh, "parent", seed, version=4)
    logs.write_log(dsh, "fork", seed, [cut, own], version=4, isSeeded=True)
    rpc.call("daemon.attach", path=str(dsh))
    assert sorted((e["sessionId"], e["kind"], e.get("rating")) for e in rpc.search()) == [
        ("fork", "rating", "positive"),
        ("parent", "rating", "negative"),
        ("parent", "remark", None),
    ]


def test_an_agents_conversation_is_known_by_its_answers_wherever_it_now_starts(rpc, user_home):
    def written(answer, **more):
        shutil.rmtree(user_home / ".claude/projects", ignore_errors=True)
        writer = agents.ClaudeCode(user_home, "talk", **more)
        writer.exchange("why?", answer)
        rpc.call("daemon.attach", path=str(writer.folder))
        return rpc.ratings("talk")

    written("because")
    rated = rpc.rate("talk", rpc.message_ids("talk")[-1])
    assert written("because", cwd="/moved") == [rated]
    assert written("because", started=agents.STARTED + 5000) == [rated]
    assert written("something else", started=agents.STARTED + 9000) == []


def test_ratings_that_a_power_cut_took_before_their_sync_are_taken_in_again(daemon, dsh, home):
    logs.write_log(dsh, "s", turn(1), [put_event("s", item("a1", "v1", CREATED))], version=4)
    assert daemon.rpc.call("daemon.attach", path=str(dsh))["ratings"] == 1
    daemon.rpc.call("daemon.shutdown")
    daemon.process.wait()
    with contextlib.closing(sqlite3.connect(home / "feedback.db")) as database:
        database.executescript(
            "PRAGMA foreign_keys = ON; DELETE FROM sessions; DELETE FROM journal;"
            " DELETE FROM settings WHERE key = 'imports';"
        )
    assert len(daemon.restart().search()) == 1
