"""Mutated requests and logs, against a daemon whose memory is capped."""

import itertools
import json
import random
import resource
import threading

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from afterword_daemon.rpc.framing import Framer
from afterword_schemas.methods import METHODS
from tests.support import chats, logs, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import CREATED, turn, turns
from tests.support.wire import RpcError, line, request

SPLINTERS = [b"\0", b"\n", b"\r\n\r\n", b'"', b"[" * 300, b"\xff", b"\\ud83d", b"1e999", b"-1"]
SPLINTERS += [b"Content-Length: 99999999999\r\n\r\n", b"\x28\xb5\x2f\xfd", b"9" * 5000]
ODD = [
    None,
    True,
    -1,
    0,
    2**53,
    2**70,
    1.5,
    "",
    "\0",
    "\ud83d",
    "s",
    "x" * 300,
    [],
    [[0, 2**50]],
    {},
]


@pytest.fixture
def capped(start):
    needs.linux()
    return start(limits={resource.RLIMIT_DATA: 512 * 2**20}, command=AFTERWORD)


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        new = chance.choice([b"", chance.randbytes(1), chance.choice(SPLINTERS)])
        data[at : at + chance.choice([0, 1, 1, 30])] = new
    return bytes(data)


def with_an_odd_value(chance, value):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_an_odd_value(chance, copy[key])
    return copy


PIECES = st.sampled_from([b"Content-Length: ", b"2", b"99", b"\r\n", b"\n", b"{}", b"x" * 70])


@given(st.lists(PIECES | st.binary(max_size=4), max_size=30).map(b"".join), st.integers(1, 9))
def test_framing_does_not_depend_on_how_the_bytes_arrive(data, size):
    def messages(pieces):
        framer = Framer(64)
        found = [message for piece in (*pieces, b"") for message in framer.feed(piece)]
        return [
            message.strip() if isinstance(message, bytes) else type(message) for message in found
        ]

    assert messages([data[at : at + size] for at in range(0, len(data), size)]) == messages(
        filter(None, [data])
    )


@pytest.mark.parametrize("headers", [False, needs.slow(True)])
def test_mutated_bytes_get_replies_and_end_cleanly(capped, headers):
    chance = random.Random(headers)
    capped.rpc.create("s")
    body = line(request("session.append", {"sessionId": "s", "events": turn(1)}))
    framed = b"Content-Length: %d\r\n\r\n%b" % (len(body), body) if headers else body
    replies = 0
    for _ in range(60):
        wire = capped.connect(headers=headers)
        data = framed + b"".join(mutated(chance, framed) for _ in range(30))
        sender = threading.Thread(target=lambda w=wire, d=data: (w.write(d), w.end_input()))
        sender.start()
        with pytest.raises(EOFError):
            while reply := wire.receive():
                replies += 1
                assert "result" in reply or reply["error"]["data"]["code"] != "internal-error"
        sender.join()
        wire.close()
    assert replies > 300 and len(capped.rpc.events("s")) % 6 == 0


@pytest.mark.slow
def test_odd_params_are_never_an_internal_error(capped):
    chance, rpc = random.Random(3), capped.rpc
    sound = {"sessionId": "s", "messageId": "a1", "rating": "negative", "groupBy": "day"}
    sound |= {"fromSeq": 0, "beforeSeq": 0, "events": turn(1), "subscriptionId": "x", "note": "n"}
    sound |= {
        "line": "/feedback x",
        "text": "x",
        "path": "/nonexistent\0",
        "query": "x",
        "lessonId": "x",
        "until": 0,
        "cwd": "/work/app",
        "tool": "Bash",
        "input": {"command": "npm install"},
        "suggestionId": "x",
        "reply": '{"lessons": []}',
        "itemIds": ["x"],
        "paths": ["/work/app/AGENTS.md"],
    }
    sound |= {"items": [{"sessionId": "s", "messageId": "a1", "version": "v"}]}
    sound |= {"messages": [chats.user("q"), chats.calling("c1"), chats.tool("c1", "r")]}
    rpc.create("s", turn(1))
    rpc.rate("s", "a1")  # So that no prune takes it.
    tried = 0
    for method in rpc.call("rpc.discover")["methods"]:
        if method["name"] in ("daemon.shutdown", "session.delete"):
            continue
        base = {p["name"]: sound[p["name"]] for p in method["params"] if p["required"]}
        for param, odd in itertools.product(method["params"], [*ODD, *[...] * 10]):
            value = with_an_odd_value(chance, base.get(param["name"])) if odd is ... else odd
            tried += 1
            try:
                rpc.call(method["name"], **base | {param["name"]: value})
            except RpcError as error:
                assert error.data["code"] != "internal-error", (
                    method["name"],
                    param["name"],
                    value,
                )
    assert tried > 50 * len(METHODS)


@pytest.mark.parametrize("level", ["frames", "text", "values"])
@pytest.mark.slow
def test_mutated_logs_are_read_or_named(capped, dsh, level):
    chance, rpc = random.Random(level), capped.rpc
    data = {"turn": 1, "step": 1, "index": 0, "dt": [1, 1], "texts": [*"abc"]}
    packed = {"type": "text-chunks", "seq0": 15, "time0": CREATED, "data": data}
    for number in range(250):
        session_id = f"s{number}"
        feedback = [
            logs.put_event(session_id, logs.item("a1", "v", CREATED)),
            {"type": "feedback/record", "data": {"text": "t"}},
            logs.replacing(logs.question("summary", "sum"), 2, 3, [[2, 3]]),
        ]
        rows = [logs.header(session_id), *logs.numbered(turns(2) + feedback), packed]
        if level == "values":
            for at in chance.sample(range(len(rows)), 3):
                rows[at] = with_an_odd_value(chance, rows[at])
        texts = [logs.lines(rows[:1]), logs.lines(rows[1:7]), logs.lines(rows[7:])]
        if level == "text":
            at = chance.randrange(3)
            texts[at] = mutated(chance, texts[at])
        content = b"".join(map(logs.frame, texts))
        path = logs.write_log(dsh, session_id)
        path.write_bytes(mutated(chance, content) if level == "frames" else content)
    assert rpc.call("daemon.attach", path=str(dsh))["problems"]
    outcomes = set()
    for number in range(250):
        session = {"sessionId": f"s{number}"}
        for method, params in [
            ("session.readFrom", session | {"fromSeq": 0}),
            ("session.messages", session | {"view": "model"}),
            ("messageFeedback.put", session | {"messageId": "a2", "rating": "negative"}),
            ("feedback.digest", session),
            ("session.import", {"path": str(logs.log_of(dsh, f"s{number}"))}),
        ]:
            try:
                json.dumps(rpc.call(method, **params), allow_nan=False)
                outcomes.add("read")
            except RpcError as error:
                outcomes.add(error.data["code"])
    assert {"read", "log-corrupt"} <= outcomes and not outcomes & {
        "internal-error",
        "storage-failed",
    }
    assert rpc.call("feedback.stats", groupBy="day")["groups"]


@pytest.mark.parametrize("filler", [b"x", b"\n"])
@pytest.mark.parametrize("is_header", [False, True])
@pytest.mark.slow
def test_a_zstd_bomb_is_refused(capped, filler, is_header):
    path = logs.write_log(capped.home, "s", turn(1))
    with open(path, "wb" if is_header else "ab") as file:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        with compressor.stream_writer(file) as bomb:
            for _ in range(1100):
                bomb.write(filler * 2**20)
    assert capped.rpc.error("session.get", sessionId="s")["code"] == "log-corrupt"
    assert capped.memory() < 200
