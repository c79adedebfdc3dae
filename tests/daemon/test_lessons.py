"""`lesson.*`, and lessons in the digest."""

import pytest

from afterword_common import digests, lesson_block
from afterword_daemon.lessons import similarity
from tests.support import logs
from tests.support.logs import turn, turns
from tests.support.wire import next_millisecond

WRITTEN = lesson_block.render([lesson_block.Entry("written")]) + "\n"


def add(rpc, text=None, **params):
    return rpc.call("lesson.add", **params, **({"text": text} if text else {}))["lesson"]


def lessons(rpc, **params):
    return rpc.call("lesson.list", **params)["lessons"]


def taught(rpc, session_id, **params):
    """One successful turn: the lessons that it was given."""
    told = rpc.call("feedback.digest", sessionId=session_id, lessons=True, **params)
    given = told.get("lessons", [])
    rpc.call("feedback.consume", sessionId=session_id, items=told["items"], lessons=given)
    lines = [line for line in digests.item_lines(told["text"] or "") if line[0] == digests.LESSON]
    assert len(lines) == len(given)
    return [line[3:-1] for line in lines]


def test_a_lesson_keeps_its_history_and_outlives_the_session_behind_it(daemon):
    rpc = daemon.rpc
    rpc.create("s", turn(1), cwd="/p")
    rpc.rate("s", "a1", note="use pnpm,\nnot npm ")
    link = {"sessionId": "s", "messageId": "a1"}
    first = add(rpc, "use pnpm,\nnot npm ", ratings=[link])
    assert (first["text"], first["cwd"], first["ratings"]) == ("use pnpm, not npm", "/p", [link])
    assert add(rpc, "use pnpm, not npm", cwd="/p/") == first
    for _ in range(2):
        rpc.call("lesson.edit", lessonId=first["id"][:4], text="Use pnpm.", scope="global")
    rpc.call("session.delete", sessionId="s")
    for _ in range(2):
        rpc.call("lesson.retire", lessonId=first["id"])
    rpc = daemon.restart(kill=True)
    assert lessons(rpc) == [] and taught(rpc, "new", cwd="/p") == []
    (kept,) = lessons(rpc, includeRetired=True)
    assert [(each["action"], each["text"], each.get("cwd")) for each in kept["history"]] == [
        ("added", "use pnpm, not npm", "/p"),
        ("edited", "Use pnpm.", None),
        ("retired", "Use pnpm.", None),
    ]
    assert (kept["ratings"], kept["before"], kept["retiredAt"]) == ([link], 0, kept["updatedAt"])
    rpc.call("lesson.edit", lessonId=first["id"], restore=True)
    assert taught(rpc, "new", cwd="/elsewhere") == ["Use pnpm."]


def test_a_bad_lesson_is_refused_with_its_cause(rpc):
    rpc.create("s", turns(2), cwd="/p")
    rpc.rate("s", "a1")
    for params, cause in [
        ({"text": " \u200b\n", "scope": "global"}, "blank"),
        ({"text": "x" * 501, "scope": "global"}, "500 characters"),
        ({"text": "Be brief."}, "`global`"),
        ({"text": "Be brief.", "cwd": "relative"}, "absolute"),
        ({"text": "Be brief.", "cwd": "/p", "scope": "global"}, "not both"),
        ({"ratings": [{"sessionId": "s", "messageId": "a1"}]}, "not a rule"),
        ({"ratings": [{"sessionId": "s", "messageId": "a2"}]}, "no rating"),
        ({"ratings": [{"sessionId": "s", "messageId": "\ud800"}]}, "no rating"),
    ]:
        assert cause in rpc.error("lesson.add", **params)["message"]
    assert rpc.error("lesson.retire", lessonId="abc")["code"] == "lesson-not-found"
    assert lessons(rpc, includeRetired=True) == []


def test_each_conversation_is_given_its_projects_lessons_once(rpc, user_home):
    app = user_home / "app"
    (app / ".git").mkdir(parents=True)
    add(rpc, "everywhere", scope="global")
    add(rpc, "at home", cwd=str(user_home))
    add(rpc, "other", cwd=f"{app}-other")
    own = add(rpc, "own", cwd=str(app / "src"))
    assert [taught(rpc, "a", cwd=str(app / "docs")) for _ in range(2)] == [
        ["own", "everywhere"],
        [],
    ]
    assert taught(rpc, "b", cwd=str(user_home)) == ["at home", "everywhere"]
    rpc.call("lesson.edit", lessonId=own["id"], text="reworded")
    assert taught(rpc, "a", cwd=str(app)) == ["reworded"]
    assert taught(rpc, "a", cwd=str(app), compacted=True) == ["reworded", "everywhere"]
    rpc.create("plain", turn(1), cwd=str(app))
    assert rpc.call("feedback.digest", sessionId="plain") == {"text": None, "items": []}


def test_lessons_come_again_after_a_compaction_and_only_once(rpc):
    def compact(first, last):
        summary = logs.question("so far", f"summary{first}", kind="plugin")
        hidden = [seq for seq in (2, 3, 6) if first <= seq <= last]
        rpc.append("s", [logs.replacing(summary, first, last, hidden)], flush=True)

    add(rpc, "Be brief.", cwd="/p")
    rpc.create("s", turn(1), cwd="/p")
    assert [taught(rpc, "s"), taught(rpc, "s")] == [["Be brief."], []]
    for first, last in ((2, 3), (6, 6)):
        compact(first, last)
        assert [taught(rpc, "s"), taught(rpc, "s")] == [["Be brief."], []]


def test_lessons_past_the_budget_wait_whole_for_the_next_turn(rpc):
    rpc.create("s", turn(1), cwd="/p")
    rpc.rate("s", "a1", note="first things first")
    texts = [add(rpc, letter * 400, cwd="/p")["text"] for letter in "abc"]
    told = rpc.call("feedback.digest", sessionId="s", lessons=True, maxChars=1000)
    assert len(told["text"]) <= 1000 and digests.find_digests(told["text"]) == [told["text"]]
    assert (len(told["items"]), told["more"], told["enabled"]) == (1, 1, True)
    assert "(1 more waiting)" in told["text"]
    given = [taught(rpc, "s", maxChars=1000) for _ in range(3)]
    assert [len(each) for each in given] == [2, 1, 0] and sorted(given[0] + given[1]) == texts


def test_a_lesson_that_the_agent_reads_in_a_file_is_not_given_as_well(rpc, tmp_path):
    project = tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    for text in ("written", "unwritten"):
        add(rpc, text, cwd=str(project))
        next_millisecond()
    (project / "CLAUDE.md").write_text("- unwritten\n\n" + WRITTEN)
    inside = str(project / "src")
    assert taught(rpc, "a", cwd=inside, agent="claude-code") == ["unwritten"]
    assert taught(rpc, "b", cwd=inside, agent="codex") == ["written", "unwritten"]
    (project / "CLAUDE.md").rename(project / "AGENTS.md")
    assert taught(rpc, "c", cwd=inside, agent="codex") == ["unwritten"]
    (project / "AGENTS.md").unlink()
    assert taught(rpc, "c", cwd=inside, agent="codex") == ["written"]


def test_a_written_lesson_that_the_agent_would_not_see_is_still_given(rpc, tmp_path):
    block = WRITTEN
    rpc.call("lesson.add", text="written", scope="global")
    cases = [
        ("codex", {"AGENTS.md": "长" * 11_000 + "\n" + block}, True),
        ("codex", {"AGENTS.md": block + "长" * 11_000}, False),
        ("codex", {"AGENTS.md": block, "AGENTS.override.md": "mine"}, True),
        ("pi", {"AGENTS.md": "theirs", "CLAUDE.md": block}, True),
        ("pi", {"CLAUDE.md": block}, False),
        ("claude-code", {"AGENTS.md": block}, False),
        ("claude-code", {"AGENTS.md": block, ".claude/CLAUDE.md": "mine"}, True),
        ("claude-code", {"AGENTS.md": block, "../CLAUDE.local.md": "mine"}, True),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "See `@AGENTS.md`"}, True),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "@AGENTS.md\n"}, False),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "```\n@AGENTS.md\n```"}, True),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "~~~md\n@AGENTS.md\n"}, True),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "<!--\n@AGENTS.md\n-->"}, True),
        ("claude-code", {"AGENTS.md": block, "CLAUDE.md": "```\nx\n```\n@AGENTS.md"}, False),
        ("unknown", {"AGENTS.md": block}, True),
    ]
    for number, (agent, files, is_given) in enumerate(cases):
        project = tmp_path / str(number) / "project"
        for name in (".git", ".claude"):
            (project / name).mkdir(parents=True)
        for name, text in files.items():
            (project / name).write_text(text, "utf-8")
        given = taught(rpc, str(number), cwd=str(project), agent=agent)
        assert given == ["written"] * is_given, (agent, list(files))


def test_codex_is_given_a_written_lesson_where_it_does_not_trust_the_project(rpc, user_home):
    project = user_home / "app"
    for folder in (project / ".git", user_home / ".codex"):
        folder.mkdir(parents=True)
    (project / "AGENTS.md").write_text(WRITTEN)
    add(rpc, "written", cwd=str(project))
    for level, given in (('"trusted"', []), ('"untrusted"', ["written"]), ("[", ["written"])):
        config = f"[projects.'{project}']\ntrust_level = {level}\n"
        (user_home / ".codex/config.toml").write_text(config)
        assert taught(rpc, level, cwd=str(project), agent="codex") == given


SAME = [
    ["use pnpm, not npm", "Don’t use npm here. Use pnpm!", "npm again instead of pnpm"],
    ["you didn't run the tests", "Ran no tests before saying done", "run tests first"],
    ["too verbose", "way too long, keep answers short", "Too wordy."],
    ["edited the wrong file", "wrong file again"],
    ["stop adding comments everywhere", "too many comments", "no comments please"],
    ["请用中文回答", "又用英文回答了，要用中文", "说过了，回答要用中文！"],
    ["没有运行测试", "提交前先跑测试", "为什么不运行测试？"],
    ["不要修改无关的文件", "又改了无关文件"],
]
ALONE = [
    "too slow",
    "deleted the tests",
    "the date in the changelog is wrong",
    "invented a function that does not exist",
    "删除了数据库",
    "数据库连接太慢",
    "no",
    "不要",
]


def test_notes_that_say_the_same_are_grouped_and_no_others():
    notes = [*ALONE, *(note for group in SAME for note in group)]
    found = similarity.groups([similarity.keywords(note) for note in notes])
    grouped = [sorted(notes[n] for n in group) for group in found if len(group) > 1]
    assert sorted(grouped) == sorted(map(sorted, SAME))


@pytest.fixture
def complain(rpc):
    count = 0

    def complain(note, cwd="/p", rating="negative"):
        nonlocal count
        count += 1
        rpc.create(f"s{count}", turn(1), cwd=cwd)
        rpc.rate(f"s{count}", "a1", rating, note=note)

    return complain


def test_a_suggestion_becomes_a_lesson_that_counts_its_complaint(rpc, complain):
    for note in (*SAME[0], "too slow"):
        complain(note)
    complain("thanks for using pnpm, not npm", rating="positive")
    rpc.call("feedback.record", sessionId="s1", text="a remark: pnpm, not npm")
    (suggestion,) = rpc.call("lesson.suggest")["suggestions"]
    assert (suggestion["count"], suggestion["cwd"]) == (3, "/p")
    assert sorted(entry["note"] for entry in suggestion["entries"]) == sorted(SAME[0])
    lesson = add(rpc, "Install with pnpm.", cwd="/p", ratings=suggestion["ratings"][:2])
    assert (lesson["before"], lesson["since"]) == (2, 0)
    next_millisecond()
    complain("npm again. pnpm!", cwd="/p/src")
    complain("npm again. pnpm!", cwd="/q")
    (listed,) = lessons(rpc, cwd="/p")
    assert (listed["before"], listed["since"], len(listed["similar"])) == (2, 0, 2)
    assert rpc.call("lesson.suggest")["suggestions"] == []


def test_what_a_model_records_is_suggested_and_is_no_lesson(rpc, complain):
    complain("没有运行测试", cwd="/q")
    rpc.create("m", turn(1), cwd="/p")
    for note in ("用户要求先运行测试", "运行测试"):
        rpc.call("feedback.observe", sessionId="m", note=note, scope="global")
    (found,) = rpc.call("lesson.suggest")["suggestions"]
    assert (found["text"], found["scope"], found["observations"]) == ("没有运行测试", "global", 2)
    assert lessons(rpc) == taught(rpc, "m") == []
