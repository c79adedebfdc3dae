"""The digest, observations and `feedback.recent`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_daemon.config import DigestConfig
from afterword_daemon.feedback.digest_text import compose
from afterword_daemon.sources.dsh.side_files import SideFiles
from afterword_schemas.feedback import Entry
from afterword_schemas.text import CATEGORY_LABELS, trim
from tests.support import logs, needs
from tests.support.daemons import write_config
from tests.support.logs import CREATED, item, put_event, turn, turns

NOTHING = {"text": None, "items": []}


def digest(rpc, session_id, **params):
    return rpc.call("feedback.digest", sessionId=session_id, **params)


def take(rpc, session_id, **params):
    """One successful turn: `session/message` for each thumbs-down that it was told of."""
    items = digest(rpc, session_id, **params)["items"]
    rpc.call("feedback.consume", sessionId=session_id, items=items)
    return [f"{each['sessionId']}/{each['messageId']}" for each in items]


def test_a_thumbs_down_is_in_exactly_one_digest(daemon):
    daemon.rpc.create("s", turn(1, answered="Delete it all."))
    before = daemon.rpc.events("s"), daemon.rpc.message_ids("s", view="model")
    daemon.rpc.rate("s", "a1", note="too rash", category="task-result")
    assert digest(daemon.rpc, "s")["text"] == (
        "[User feedback] The user rated these answers down:\n"
        '👎 "Delete it all." | Task result | note: "too rash"'
    )
    told = [take(daemon.rpc, "s") for _ in range(3)]
    rpc = daemon.restart(kill=True)
    assert told + [take(rpc, "s") for _ in range(2)] == [["s/a1"], [], [], [], []]
    assert (rpc.events("s"), rpc.message_ids("s", view="model")) == before


def test_it_comes_again_after_an_aborted_step_and_after_a_new_version(rpc):
    rpc.create("s", turn(1))
    rpc.rate("s", "a1")
    aborted = digest(rpc, "s")
    assert digest(rpc, "s") == aborted != NOTHING
    rpc.rate("s", "a1", note="changed during the step")
    for _ in range(2):
        rpc.call("feedback.consume", sessionId="s", items=aborted["items"])
    assert [row["kind"] for row in rpc.journal()].count("consumed") == 1
    assert [take(rpc, "s"), take(rpc, "s")] == [["s/a1"], []]


def test_praise_remarks_and_withdrawn_ratings_never_appear(rpc):
    rpc.create("s", turns(3))
    rpc.rate("s", "a1", "positive", note="good")
    rpc.rate("s", "a2")
    rpc.rate("s", "a2", "positive")
    rpc.unrate("s", rpc.rate("s", "a3"))
    rpc.call("feedback.record", sessionId="s", text="a remark")
    rpc.call("feedback.observe", sessionId="s", note="seen", rating="negative")
    assert [digest(rpc, "s", scope=scope) for scope in ("session", "task")] == [NOTHING] * 2
    found = rpc.call("feedback.recent", scope="global", includeNotes=True)["entries"]
    assert [entry["kind"] for entry in found] == ["observation", "rating", "rating"]


def test_what_dsh_rated_a_moment_ago_is_in_the_next_digest(rpc, dsh):
    path = logs.write_log(dsh, "new", turn(1), version=4)
    logs.write_log(dsh, "old", turn(1), parentSession="new")
    rpc.call("daemon.attach", path=str(dsh))
    assert take(rpc, "new") == []
    rated = item("a1", "v1", CREATED + 9)
    logs.add_bytes(path, logs.frame(logs.numbered([put_event("new", rated)], 6)))
    assert [take(rpc, "new"), take(rpc, "new")] == [["new/a1"], []]
    logs.write_sidecar(dsh, {"old": [rated]})
    assert take(rpc, "new", scope="task") == ["old/a1"]


def test_a_sweep_hides_no_change_from_the_query_beside_it(dsh):
    dsh.mkdir()
    extras = SideFiles(str(dsh))
    logs.write_sidecar(dsh, {"s": [item("a1", "v1", CREATED)]})
    found = [list(extras.marks(only_changed=each)) for each in (False, True, True)]
    assert found == [["s"], ["s"], []]


def test_what_does_not_fit_waits_for_the_next_turn(rpc):
    rpc.create("s", turns(5))
    for number in range(1, 6):
        rpc.rate("s", f"a{number}", note="long " * 39 if number > 2 else None)
    assert [take(rpc, "s") for _ in range(3)] == [["s/a5", "s/a4"], ["s/a3", "s/a2", "s/a1"], []]


@pytest.fixture
def family(rpc):
    parents = {"root": None, "child": "root", "grandchild": "child", "stranger": None}
    for session_id, parent in parents.items():
        cwd = "/p-other" if session_id == "stranger" else "/p"
        rpc.create(session_id, turn(1), parentSession=parent, cwd=cwd)
        rpc.rate(session_id, "a1", note=session_id)
    return rpc


def test_a_subagents_digest_does_not_use_it_up_for_its_parent(family):
    task = ["grandchild/a1", "child/a1", "root/a1"]
    assert take(family, "child", scope="task") == task
    assert take(family, "child", scope="task") == []
    assert take(family, "root") == ["root/a1"]
    assert take(family, "root", scope="task") == task[:2]


def test_the_project_scope_covers_seven_days_and_needs_no_stored_session(family, dsh):
    assert len(take(family, "child", scope="project")) == 3
    assert take(family, "elsewhere", scope="project", cwd="/p-other") == ["stranger/a1"]
    assert take(family, "elsewhere", scope="project", cwd="/p-other") == []
    logs.write_log(dsh, "old", turn(1), [put_event("old", item("a1", "v", CREATED))], version=3)
    family.call("daemon.attach", path=str(dsh))
    assert [take(family, "old", scope="project"), take(family, "old")] == [[], ["old/a1"]]


def test_cycles_and_missing_parents_are_harmless(rpc):
    for session_id, parent in {"a": "b", "b": "a", "own": "own", "orphan": "gone"}.items():
        rpc.create(session_id, turn(1), parentSession=parent)
        rpc.rate(session_id, "a1")
    told = [take(rpc, session_id, scope="task") for session_id in ("a", "own", "orphan")]
    assert told == [["b/a1", "a/a1"], ["own/a1"], ["orphan/a1"]]


def test_the_three_scopes_of_recent(family):
    family.call("feedback.observe", sessionId="stranger", note="local", rating="positive")
    family.call("feedback.observe", sessionId="stranger", note="everywhere", scope="global")

    def notes(**params):
        found = family.call("feedback.recent", sessionId="child", includeNotes=True, **params)
        return [entry["note"] for entry in found["entries"]]

    assert notes() == ["everywhere", "child"]
    assert notes(scope="task") == ["everywhere", "grandchild", "child", "root"]
    assert notes(scope="global") == ["everywhere", "local", "stranger", "grandchild", "child"]
    assert notes(scope="global", rating="positive") == ["local"]
    for number in range(25):
        family.call("feedback.observe", sessionId="child", note=str(number))
    assert len(notes(limit=99)) == 20
    assert "note" not in family.call("feedback.recent", sessionId="child")["entries"][0]
    assert family.error("feedback.observe", sessionId="child", note="x" * 501)["limit"] == 500


def test_a_global_observation_needs_no_stored_session(daemon):
    seen = {"sessionId": "unknown", "note": "likes tabs"}
    assert daemon.rpc.error("feedback.observe", **seen)["code"] == "session-not-found"
    entry = daemon.rpc.call("feedback.observe", **seen, scope="global")["entry"]
    recent = daemon.restart().call("feedback.recent", scope="global", includeNotes=True)
    assert recent["entries"] == [entry] and entry["sessionId"] == ""


def test_the_digest_can_be_chinese_or_off(home, start):
    write_config(home, '[digest]\nlocale = "zh"\n')
    daemon = start()
    daemon.rpc.create("s", turn(1))
    daemon.rpc.rate("s", "a1", category="other")
    text = digest(daemon.rpc, "s")["text"]
    assert text.startswith("[用户反馈]") and "其他" in text
    write_config(home, "[digest]\nenabled = false\n")
    rpc = daemon.restart()
    assert digest(rpc, "s") == NOTHING
    assert len(rpc.ratings("s")) == len(rpc.call("feedback.recent")["entries"]) == 1


TRICKY = st.sampled_from(['"', "\\", "\n👎 ", "\r", "\u2028", "\x85", "\x1b[2J", "\u202e", "😀"])
PROSE = st.lists(st.text(max_size=90) | TRICKY, max_size=12).map("".join)


def check_caps(text, count, config):
    frame, *lines = text.splitlines()
    assert len(text) <= config.max_total_chars and 1 <= len(lines) == count <= config.max_items
    assert frame.startswith(("[User feedback]", "[用户反馈]"))
    for line in lines:
        assert line.startswith("👎")
        assert len(line) <= config.max_chars_per_item or "note: " in line or "备注：" in line
        assert line.replace("\\\\", "").replace('\\"', "").count('"') % 2 == 0
        assert "\x1b" not in line and "\u202e" not in line


@settings(max_examples=needs.repeats(30, 300))
@given(
    st.lists(st.tuples(PROSE, PROSE, st.sampled_from([None, *CATEGORY_LABELS])), min_size=1),
    st.builds(
        DigestConfig,
        max_items=st.integers(1, 5),
        max_chars_per_item=st.integers(20, 300),
        max_total_chars=st.integers(100, 900),
        locale=st.sampled_from(["en", "zh"]),
    ),
)
@pytest.mark.slow
def test_the_caps_hold_for_any_text_and_config(rated, config):
    entries = [Entry("rating", "s", 0, answer=a, note=n, category=c) for a, n, c in rated]
    check_caps(*compose(entries, config), config)


def test_the_caps_hold_for_any_note_through_the_daemon(rpc):
    rpc.create("s", turns(4))

    @settings(max_examples=60)
    @given(PROSE.filter(trim), st.sampled_from(["", "\ud83d"]), st.integers(1, 4))
    def check(note, half_emoji, number):
        rpc.rate("s", f"a{number}", note=note + half_emoji)
        told = digest(rpc, "s")
        check_caps(told["text"].encode().decode(), len(told["items"]), DigestConfig())

    check()


def test_a_note_is_cut_only_when_the_whole_budget_has_no_room_for_it(rpc):
    rpc.create("s", turns(3))
    for number, size in enumerate((300, 300, 900), 1):
        rpc.rate("s", f"a{number}", note=str(number) * size)
    told = []
    for _ in range(3):
        told.append(digest(rpc, "s"))
        take(rpc, "s")
    assert 590 < len(told[0]["text"]) <= 600 and told[0]["text"].endswith('33…"')
    assert "2" * 300 in told[1]["text"] and "1" * 300 in told[2]["text"]
    assert [each.get("more") for each in told] == [2, 1, None]
    assert "(2 more waiting)" in told[0]["text"] and "more" not in told[2]["text"]


def test_a_host_with_a_limit_gets_the_rest_next_turn(home, start):
    write_config(home, "[digest]\nmax_total_chars = 20000\nmax_chars_per_item = 8000\n")
    rpc = start().rpc
    rpc.create("s", turns(2))
    for number in (1, 2):
        rpc.rate("s", f"a{number}", note="x" * 6000)
    assert len(digest(rpc, "s")["items"]) == 2
    assert "x" * 6000 in digest(rpc, "s", maxChars=10_000)["text"]
    assert [take(rpc, "s", maxChars=10_000) for _ in range(3)] == [["s/a2"], ["s/a1"], []]


def test_a_regenerated_answer_is_told_of_the_thumbs_down_that_led_to_it(rpc):
    rpc.create("s", turns(3))
    rpc.rate("s", "a1", note="on an answer that stays")
    rpc.rate("s", "a2", note="the reason to try again")
    rpc.rate("s", "a3", note="on a turn that the fork never had")
    take(rpc, "s")
    rpc.call("session.fork", sessionId="s", beforeSeq=6, newSessionId="again")
    assert [take(rpc, "again"), take(rpc, "again")] == [["s/a2"], []]


def test_a_fork_is_not_given_what_its_history_holds(rpc):
    rpc.create("s", turn(1), cwd="/p")
    rpc.rate("s", "a1", note="in the history")
    rpc.call("lesson.add", text="So is this.", cwd="/p")
    told = digest(rpc, "s", lessons=True)
    rpc.call("feedback.consume", sessionId="s", items=told["items"], lessons=told["lessons"])
    rpc.append("s", [logs.question(told["text"], "context", kind="plugin"), *turn(2)])
    rpc.rate("s", "a2", note="news")
    for name, cut in (("late", 13), ("early", 6)):
        rpc.call("session.fork", sessionId="s", beforeSeq=cut, newSessionId=name)
    late, early = (digest(rpc, each, scope="project", lessons=True) for each in ("late", "early"))
    assert [item["messageId"] for item in late["items"]] == ["a2"]
    assert "lessons" not in late and "more" not in late
    assert (len(early["items"]), early["lessons"]) == (2, told["lessons"])
