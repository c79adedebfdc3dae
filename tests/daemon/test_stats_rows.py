"""Each row of the stats leads to exactly the ratings that it counts."""

import typing

from afterword_schemas.feedback import GroupBy
from tests.support.logs import turn


def test_a_row_finds_what_it_counts(rpc):
    folders = {"top": "/app", "below": "/app/src", "nfc": "/caf\u00e9", "nfd": "/cafe\u0301"}
    for session_id, cwd in [*folders.items(), ("nowhere", None)]:
        rpc.create(session_id, turn(1) + turn(2, model="m2"), cwd=cwd)
        rpc.rate(session_id, "a1", category="other")
        rpc.rate(session_id, "a2", "positive")
        rpc.call("feedback.record", sessionId=session_id, text="not a rating")
    for by in typing.get_args(GroupBy):
        groups = rpc.call("feedback.stats", groupBy=by)["groups"]
        assert sum(group["positive"] + group["negative"] for group in groups) == 10
        for group in groups:
            found = [entry["rating"] for entry in rpc.search(group={"by": by, "key": group["key"]})]
            assert (
                sorted(found) == ["negative"] * group["negative"] + ["positive"] * group["positive"]
            )
    sessions = rpc.call("feedback.stats", groupBy="session")["groups"]
    assert {group["key"] for group in sessions} == {*folders, "nowhere"}
