"""Changing lessons: subscriptions, conflicts, checks, links and related lessons."""

from tests.daemon.test_lessons import add, lessons


def test_a_stale_edit_or_retirement_is_a_conflict(rpc):
    lesson_id = add(rpc, "one", cwd="/p")["id"]
    rpc.call("lesson.edit", lessonId=lesson_id, text="two", ifVersion=1)
    for method, more in (("lesson.edit", {"text": "three"}), ("lesson.retire", {})):
        error = rpc.error(method, lessonId=lesson_id, ifVersion=1, **more)
        assert (error["code"], [error["current"]]) == ("lesson-conflict", lessons(rpc))
    assert rpc.call("lesson.retire", lessonId=lesson_id, ifVersion=2)["lesson"]["retiredAt"]
