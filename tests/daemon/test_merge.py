"""`daemon.merge`: another home, a backup, and a project that has moved."""

import itertools
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_daemon.common.projects import relocated
from tests.support import agents, logs, needs
from tests.support.logs import CREATED, turn, turns
from tests.support.needs import ROOT
from tests.support.wire import next_millisecond


@pytest.fixture
def other(start, tmp_path):
    return start(home=tmp_path / "other")


def merge(rpc, path=None, **moves):
    given = [{"old": f"/{old}", "new": new} for old, new in moves.items()]
    return rpc.call("daemon.merge", moves=given, **({"path": str(path)} if path else {}))


def counts(merged):
    return [merged[key] for key in ("sessions", "ratings", "remarks", "observations", "lessons")]


def files(home):
    """SQLite's readers take note of themselves in the `-shm` file, which holds no data."""
    paths = (path for path in home.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: path.read_bytes() for path in paths}


def contents(rpc):
    """Without what depends on the order of arrival."""
    entries = sorted(rpc.search(), key=lambda entry: repr(sorted(entry.items())))
    lessons = rpc.call("lesson.list", includeRetired=True)["lessons"]
    return {each: rpc.events(each) for each in rpc.session_ids()}, entries, lessons


def test_a_killed_home_is_taken_in_whole_and_untouched_and_twice_is_harmless(rpc, start, tmp_path):
    other = start("--flush-interval-ms", "600000", home=tmp_path / "other")
    theirs = other.rpc
    theirs.create("s", turn(1, deltas="abcd"), cwd="/elsewhere")
    theirs.create("t", turns(2), cwd="/old/sub")
    theirs.rate("t", "a1", note="wrong", better="right")
    theirs.call("feedback.record", sessionId="t", text="a remark")
    theirs.call("feedback.observe", sessionId="nowhere", note="seen", scope="global")
    theirs.call("lesson.add", text="wrong", ratings=[{"sessionId": "t", "messageId": "a1"}])
    events = theirs.events("s")
    theirs.append("s", [logs.mark("answered, never flushed")])
    other.process.kill()
    other.process.wait()
    stored = files(tmp_path / "other")

    merged = merge(rpc, tmp_path / "other", old="/new")
    assert counts(merged) == [2, 1, 1, 1, 1] and not merged["problems"]
    *flushed, last = rpc.events("s")
    assert flushed == events and last["data"] == {"value": "answered, never flushed"}
    assert rpc.session_ids(cwd="/new/sub") == ["t"] and len(rpc.search(cwd="/new")) == 2
    assert rpc.ratings("t")[0]["better"] == "right"
    (lesson,) = rpc.call("lesson.list", cwd="/new/sub")["lessons"]
    assert (lesson["text"], lesson["before"]) == ("wrong", 1)
    before = contents(rpc), rpc.journal()
    for moves in ({"old": "/new"}, {}):
        assert counts(merge(rpc, tmp_path / "other", **moves)) == [0] * 5
        assert (contents(rpc), rpc.journal()) == before
    assert files(tmp_path / "other") == stored


def test_a_released_home_merges_and_stays_in_its_format(rpc, tmp_path):
    released = shutil.copytree(ROOT / "tests/data/released/0.1.0", tmp_path / "released")
    stored = files(released)
    assert counts(merge(rpc, released)) == [2, 3, 1, 1, 0]
    assert len(rpc.call("feedback.digest", sessionId="s/一")["items"]) == 1
    assert files(released) == stored


def test_the_newer_rating_is_kept_and_logs_that_part_ways_are_both_kept(rpc, other, home):
    rpc.create("s", turns(2))
    rpc.create("namesake", turn(1), createdAt=1)
    rpc.rate("s", "a1", note="older")
    merge(other.rpc, home)
    other.rpc.call("session.delete", sessionId="namesake")
    other.rpc.create("namesake", turn(1, answered="another"), createdAt=2)
    other.rpc.rate("namesake", "a1", note="theirs")
    other.rpc.rate("s", "a1", note="newer")
    for side, words in ((other.rpc, "there"), (rpc, "here")):
        side.append("s", turn(3, answered=words), flush=True)
        side.rate("s", "a3", note=words)
    merged = merge(rpc, other.home)
    apart = {each["sessionId"]: each["newSessionId"] for each in merged["setApart"]}
    assert [(d["messageId"], d["theirsWon"], d["note"]) for d in merged["disagreements"]] == [
        ("a1", True, "newer")
    ]
    assert {(e["sessionId"], e["answer"], e["note"]) for e in rpc.search()} == {
        ("s", "answer 1", "newer"),
        ("s", "here", "here"),
        (apart["s"], "there", "there"),
        (apart["namesake"], "another", "theirs"),
    }
    assert rpc.events(apart["s"]) == other.rpc.events("s")
    assert counts(merge(rpc, other.home)) == [0] * 5


def test_kept_copies_arrive_and_a_rated_answer_that_we_lack_gets_a_branch(rpc, other, tmp_path):
    only_there = agents.ClaudeCode(tmp_path / "there")
    only_there.exchange("why?", "because")
    both = [agents.ClaudeCode(tmp_path / side, "shared") for side in ("here", "there")]
    for writer in both:
        writer.exchange("first", "one")
    both[1].exchange("second", "two")
    rpc.call("daemon.attach", path=str(both[0].folder))
    other.rpc.call("daemon.attach", path=str(both[1].folder))
    for session_id in (only_there.id, "shared"):
        other.rpc.rate(session_id, other.rpc.message_ids(session_id)[-1], note=session_id)
    assert merge(rpc, other.home)["ratings"] == 2
    assert rpc.call("session.get", sessionId=only_there.id)["kept"]
    for entry in rpc.search():
        assert entry["agent"] == "claude-code" and ("branch" in entry) == (
            entry["note"] == "shared"
        )
        assert rpc.message_ids(entry.get("branch", entry["sessionId"]))[-1] == entry["messageId"]
    before = contents(rpc)
    assert counts(merge(rpc, other.home)) == [0] * 5 and contents(rpc) == before


def test_ratings_on_a_dsh_home_wait_until_it_is_attached(rpc, other, dsh):
    logs.write_log(dsh, "s", turn(1))
    other.rpc.call("daemon.attach", path=str(dsh))
    other.rpc.rate("s", "a1")
    assert merge(rpc, other.home)["waiting"] == 1 and rpc.search() == []
    assert rpc.call("daemon.attach", path=str(dsh))["ratings"] == 1


def test_attaching_a_backup_brings_its_ratings(rpc, other, tmp_path):
    other.rpc.create("s", turn(1))
    rated = other.rpc.rate("s", "a1", note="kept")
    other.rpc.call("daemon.backup", path=(backup := str(tmp_path / "backup")))
    attached = rpc.call("daemon.attach", path=backup)
    assert (attached["ratings"], rpc.ratings("s")) == (1, [rated])
    assert [problem["code"] for problem in attached["problems"]] == ["feedback-copied"]
    assert "Detach" in rpc.error("daemon.merge", path=backup)["message"]


def test_attaching_a_home_that_has_only_kept_copies_says_to_merge_it(rpc, other):
    other.rpc.call("daemon.info")
    assert "`afterword merge`" in rpc.error("daemon.attach", path=str(other.home))["message"]


def test_damage_and_wrong_folders_are_named(rpc, other, home, tmp_path):
    path = logs.write_log(other.home, "damaged", turn(1), turn(2), turn(3))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 + 30] ^= 0xFF
    path.write_bytes(content)
    logs.write_log(other.home, "newer", turn(1), version=4)
    merged = merge(rpc, other.home)
    assert sorted(each["code"] for each in merged["problems"]) == [
        "format-unsupported",
        "log-corrupt",
    ]
    assert rpc.message_ids("damaged") == ["q1", "a1"]
    (tmp_path / "feedback.db").write_text("not a database")
    for folder, cause in ((home, "this home"), (home / "no", "no feedback.db"), (tmp_path, "read")):
        assert cause in rpc.error("daemon.merge", path=str(folder))["message"]


def test_a_moved_project_takes_its_sessions_feedback_and_lessons_along(daemon, dsh, home):
    rpc = daemon.rpc
    logs.write_log(dsh, "theirs", turns(2))
    rpc.call("daemon.attach", path=str(dsh))
    rpc.create("ours", turn(1), cwd="/work-area")
    rpc.rate("ours", "a1")
    rpc.call("lesson.add", text="Be brief.", cwd=logs.PROJECT)
    assert counts(merge(rpc, **{"work-area": "/srv/new"})) == [2, 1, 0, 0, 1]
    assert counts(merge(rpc, **{"work-area": "/srv/new"})) == [0] * 5
    rpc.rate("theirs", "a1")
    rpc.create("later", cwd="/work-area", createdAt=2**50)
    rpc.call("daemon.shutdown")
    daemon.process.wait()
    (home / "index.db").unlink()
    rpc = daemon.restart()
    assert sorted(rpc.session_ids(cwd="/srv/new")) == ["ours", "theirs"]
    assert rpc.call("session.get", sessionId="theirs")["header"]["cwd"] == "/srv/new/app"
    assert [entry["cwd"] for entry in rpc.search(cwd="/srv/new")] == ["/srv/new/app", "/srv/new"]
    told = rpc.call(
        "feedback.digest", sessionId="new", scope="project", cwd="/srv/new/app", lessons=True
    )
    assert (len(told["items"]), len(told["lessons"])) == (1, 1)


def test_the_reverse_of_a_move_returns_only_what_had_moved(rpc):
    for name in ("old", "new"):
        rpc.create(name, turn(1), cwd=f"/{name}")
        rpc.rate(name, "a1")
        rpc.call("lesson.add", text=f"Of {name}.", cwd=f"/{name}")
    merge(rpc, old="/new")
    assert rpc.session_ids(cwd="/old") == []
    merge(rpc, new="/old")
    for name in ("old", "new"):
        assert rpc.session_ids(cwd=f"/{name}") == [name]
        assert [entry["sessionId"] for entry in rpc.search(cwd=f"/{name}")] == [name]
        lessons = rpc.call("lesson.list", cwd=f"/{name}")["lessons"]
        assert [lesson["text"] for lesson in lessons] == [f"Of {name}."]


@pytest.mark.parametrize(
    ("folder", "old", "new", "result"),
    [
        ("C:\\Proj\\Sub\\x", "c:/proj/", "/srv/p/", "/srv/p/Sub/x"),
        ("/srv/p/a\\b", "/srv", "/", "/p/a\\b"),
        ("/srv/p/sub", "/srv/p", "D:\\p", "D:\\p\\sub"),
        ("/cafe\u0301/sub", "/café", "/p", "/p/sub"),
        ("/srv/p-other", "/srv/p", "/q", None),
        ("/p/app/src", "/p", "/p/app", None),
    ],
)
def test_a_folder_of_any_system_can_be_mapped(folder, old, new, result):
    assert relocated(folder, old, new) == result


STEPS = st.lists(
    st.tuples(
        st.integers(0, 1),
        st.sampled_from(["up", "down", "down", "withdraw", "observe", "lesson", "retire", "merge"]),
        st.integers(1, 2),
    ),
    max_size=10,
)


def test_two_homes_that_merge_each_other_agree_and_lose_nothing(daemon, other):
    """Every example adds to the same two homes, so later ones merge a longer past too."""
    sides, names = [daemon, other], itertools.count()

    @settings(max_examples=needs.repeats(3, 12))
    @given(STEPS)
    def check(steps):
        name = f"s{next(names)}"
        for side in sides:
            side.rpc.create(name, logs.numbered(turns(2)), createdAt=CREATED, cwd=f"/{name}")
        latest, observed, taught = {}, [], set()
        for count, (side, action, number) in enumerate(steps):
            rpc, message_id, words = sides[side].rpc, f"a{number}", f"{name} {count}"
            next_millisecond()
            if action in ("up", "down"):
                rating = "positive" if action == "up" else "negative"
                latest[message_id] = rpc.rate(name, message_id, rating, note=words)
            elif action == "withdraw":
                for item in (each for each in rpc.ratings(name) if each["messageId"] == message_id):
                    rpc.unrate(name, item)
                    latest.pop(message_id, None)
            elif action == "observe":
                observed.append(rpc.call("feedback.observe", sessionId=name, note="same")["entry"])
            elif action == "lesson":
                taught.add(rpc.call("lesson.add", text=words, cwd=f"/{name}")["lesson"]["id"])
            elif action == "retire":
                for lesson in rpc.call("lesson.list", cwd=f"/{name}")["lessons"][:1]:
                    rpc.call("lesson.retire", lessonId=lesson["id"])
            else:
                merge(rpc, sides[1 - side].home)
        other.rpc.append(name, turn(3), flush=True)
        for side in (0, 1):
            assert not merge(sides[side].rpc, sides[1 - side].home)["problems"]
        assert contents(daemon.rpc) == contents(other.rpc)
        assert {each["messageId"]: each for each in daemon.rpc.ratings(name)} == latest
        assert len(daemon.rpc.search(sessionId=name, kind="observation")) == len(observed)
        lessons = daemon.rpc.call("lesson.list", cwd=f"/{name}", includeRetired=True)["lessons"]
        assert {lesson["id"] for lesson in lessons} == taught
        assert counts(merge(daemon.rpc, other.home)) == [0] * 5

    check()
