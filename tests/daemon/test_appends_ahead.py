"""Appends that arrive together are stored in one piece, and answered as if one by one."""

import random

import pytest

from tests.support import logs
from tests.support.logs import mark
from tests.support.wire import line, request


def outcomes(wire, session_id, appends, *, ahead):
    lines = [line(request("session.append", {"sessionId": session_id, **a})) for a in appends]
    replies = []
    for group in [lines] if ahead else ([each] for each in lines):
        wire.write(b"".join(group))
        replies += (wire.receive() for _ in group)
    return [
        r["error"]["data"]["code"]
        if "error" in r
        else (r["result"]["firstSeq"], r["result"]["nextSeq"])
        for r in replies
    ]


@pytest.mark.parametrize("oddness", [0, 0.03, 0.3])
def test_any_mix_has_the_outcome_of_appends_that_are_awaited(rpc, oddness):
    chance, appends = random.Random(1), []
    for number in range(200):
        usual = {"events": [mark(number)] * chance.randint(0, 2)}
        usual |= chance.choice([{}, *({"writerId": name, "counter": number} for name in "ab")])
        odd = [
            usual | {"events": [{"type": "turn/start", "data": {}}]},
            usual | {"events": [mark(number) | {"seq": chance.choice([0, number, 999])}]},
            usual | {"flush": True},
            usual | {"unknown": 1},
            *appends[-3:],
        ]
        appends.append(chance.choice(odd) if chance.random() < oddness else usual)
    found = []
    for session_id, ahead in (("awaited", False), ("ahead", True)):
        rpc.create(session_id, [mark("first")])
        answers = outcomes(rpc, session_id, appends, ahead=ahead)
        found.append((answers, logs.unnumbered(rpc.events(session_id))))
    assert found[0] == found[1]


def test_appends_in_a_batch_are_answered_in_order_around_other_requests(rpc):
    rpc.create("s", [mark("first")])
    appends = [request("session.append", {"sessionId": "s", "events": [mark(n)]}) for n in range(6)]
    read = request("session.readFrom", {"sessionId": "s", "fromSeq": 0})
    batch = [*appends[:3], read, "junk", *appends[3:]]
    rpc.write(line([each | {"id": n} if n != 4 else each for n, each in enumerate(batch)]))
    replies = rpc.receive()
    assert [reply["id"] for reply in replies] == [0, 1, 2, 3, None, 5, 6, 7]
    assert [r["result"]["nextSeq"] for r in replies if "result" in r] == [2, 3, 4, 4, 5, 6, 7]


def test_each_is_known_for_a_repeat_after_a_kill(daemon):
    daemon.rpc.create("s", [mark("first")])
    appends = [{"events": [mark(0)], "writerId": "w", "counter": n} for n in range(100)]
    outcomes(daemon.rpc, "s", appends[:60], ahead=True)
    answers = outcomes(daemon.restart(kill=True), "s", appends, ahead=True)
    assert [first_seq for first_seq, _ in answers] == list(range(1, 101))
    assert len(daemon.rpc.events("s")) == 101
