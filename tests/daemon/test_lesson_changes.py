"""Changing lessons: subscriptions, conflicts, checks, links and related lessons."""

from tests.daemon.test_lessons import add, lessons
from tests.support.wire import next_millisecond


def test_a_stale_edit_or_retirement_is_a_conflict(rpc):
    lesson_id = add(rpc, "one", cwd="/p")["id"]
    rpc.call("lesson.edit", lessonId=lesson_id, text="two", ifVersion=1)
    for method, more in (("lesson.edit", {"text": "three"}), ("lesson.retire", {})):
        error = rpc.error(method, lessonId=lesson_id, ifVersion=1, **more)
        assert (error["code"], [error["current"]]) == ("lesson-conflict", lessons(rpc))
    assert rpc.call("lesson.retire", lessonId=lesson_id, ifVersion=2)["lesson"]["retiredAt"]


def test_a_subscriber_hears_of_every_change_and_of_merges(daemon, start, tmp_path):
    rpc, listener = daemon.rpc, daemon.connect()
    subscribed = listener.call("lesson.subscribe")
    other = start(home=tmp_path / "other")
    add(other.rpc, "theirs", cwd="/p")
    lesson_id = add(rpc, "one", cwd="/p")["id"]
    for method, params in [
        ("lesson.edit", {"lessonId": lesson_id, "text": "two"}),
        ("lesson.retire", {"lessonId": lesson_id}),
        ("daemon.merge", {"path": str(other.home)}),
        ("daemon.merge", {"moves": [{"old": "/p", "new": "/q"}]}),
        ("lesson.list", {}),
    ]:
        assert listener.notification("lesson.changed") == {**subscribed, "kind": "lessons"}
        rpc.call(method, **params)


def test_a_check_is_versioned_and_survives_a_merge_with_the_same_words(rpc, start, tmp_path):
    add(rpc, "No npm", cwd="/p")
    checked = add(rpc, "No npm", cwd="/p", command=["npm"], mode="block")
    assert [each.get("command") for each in checked["history"]] == [None, ["npm"]]
    next_millisecond()
    next_millisecond()
    other = start(home=tmp_path / "other")
    add(other.rpc, "No npm", cwd="/p")
    add(other.rpc, "No panics", cwd="/p", adds=["panic"], path=["*.go"])
    rpc.call("daemon.merge", path=str(other.home))
    found = {each["text"]: each for each in lessons(rpc)}
    assert (len(found), found["No npm"]["mode"], found["No panics"]["adds"]) == (
        2,
        "block",
        ["panic"],
    )


def test_a_near_duplicate_or_a_likely_opposite_is_shown(rpc):
    cases = [
        ("Use pnpm, never npm", "Always use pnpm instead of npm.", "duplicate"),
        ("Use pnpm, never npm", "Use npm, not pnpm", "opposite"),
        ("Never add docstrings", "Always add docstrings", "opposite"),
        ("Run the tests before you commit", "Never commit without running the tests", "duplicate"),
        ("提交前先运行测试", "提交前不要运行测试", "opposite"),
        ("Never force-push", "Write the changelog in English", None),
    ]
    for number, (first, second, relation) in enumerate(cases):
        lesson_id = add(rpc, first, cwd=f"/{number}")["id"]
        related = rpc.call("lesson.add", text=second, cwd=f"/{number}").get("related")
        assert related == (relation and [{"id": lesson_id, "text": first, "relation": relation}])
