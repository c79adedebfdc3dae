"""One suite for every transport and framing. Section 7 of JSON-RPC 2.0 gives the first examples."""

import contextlib
import json
import subprocess

import pytest

from tests.support import logs
from tests.support.daemons import AFTERWORD, Daemon
from tests.support.wire import Wire, request

LIMIT = 200_000
WAYS = [(t, f) for t in ("socket", "stdio", "connect") for f in ("lines", "headers")]


@contextlib.contextmanager
def opened(transport, framing, home):
    headers, flags = framing == "headers", ["--max-message-bytes", str(LIMIT)]
    with contextlib.ExitStack() as stack:
        if transport != "stdio":
            daemon = stack.enter_context(contextlib.closing(Daemon(home, *flags)))
        if transport == "socket":
            yield daemon.connect(headers=headers)
            return
        words = ["connect"] if transport == "connect" else ["serve", "--stdio", *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = stack.enter_context(
            subprocess.Popen([*AFTERWORD, *words, "--home", home], **pipes)
        )
        yield Wire(process.stdout, process.stdin, headers=headers)
        process.stdin.close()
        assert process.wait() == 0


@pytest.fixture(scope="module", params=WAYS, ids="-".join)
def wire(request, tmp_path_factory):
    with opened(*request.param, tmp_path_factory.mktemp("shared") / "home") as wire:
        yield wire


def exchange(wire, message):
    wire.send(message)
    return wire.receive()


def brief(reply):
    assert reply["jsonrpc"] == "2.0" and ("result" in reply) != ("error" in reply)
    return reply["id"], reply["error"]["code"] if "error" in reply else "ok"


def assert_silence(wire):
    assert exchange(wire, request("command.list", id="next"))["id"] == "next"


def test_the_specifications_failing_examples(wire):
    examples = {
        b'{"jsonrpc": "2.0", "method": "foobar", "id": "1"}': ("1", -32601),
        b'{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]': (None, -32700),
        b'{"jsonrpc": "2.0", "method": 1, "params": "bar"}': (None, -32600),
        b'[{"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"},'
        b'{"jsonrpc": "2.0", "method"]': (None, -32700),
        b"[]": (None, -32600),
    }
    assert {text: brief(exchange(wire, text)) for text in examples} == examples
    assert list(map(brief, exchange(wire, b"[1]"))) == [(None, -32600)]
    assert list(map(brief, exchange(wire, b"[1,2,3]"))) == [(None, -32600)] * 3


def test_the_specifications_mixed_batch(wire):
    batch = [
        {"jsonrpc": "2.0", "method": "daemon.info", "id": "1"},
        {"jsonrpc": "2.0", "method": "notify_hello", "params": [7]},
        {"jsonrpc": "2.0", "method": "session.get", "params": [42, 23], "id": "2"},
        {"foo": "boo"},
        {"jsonrpc": "2.0", "method": "foo.get", "params": {"name": "myself"}, "id": "5"},
        {"jsonrpc": "2.0", "method": "command.list", "id": "9"},
    ]
    expected = [("1", "ok"), ("2", -32602), (None, -32600), ("5", -32601), ("9", "ok")]
    assert list(map(brief, exchange(wire, batch))) == expected


def test_notifications_take_effect_and_get_no_reply(wire):
    wire.send(b'{"jsonrpc": "2.0", "method": "update", "params": [1,2,3,4,5]}')
    wire.send({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": 1}})
    wire.send({"jsonrpc": "2.0", "method": "session.get", "params": {"wrong": 1}})
    wire.send([{"jsonrpc": "2.0", "method": "notify_sum"}, {"jsonrpc": "2.0", "method": "x"}])
    wire.send({"jsonrpc": "2.0", "method": "session.create", "params": {"sessionId": "quiet"}})
    assert wire.call("session.get", sessionId="quiet")["nextSeq"] == 0
    assert_silence(wire)


def test_every_kind_of_id_comes_back(wire):
    for id in (0, -7, None, "", "é\u2028", 1.5, 2**63):
        assert brief(exchange(wire, request("command.list", id=id))) == (id, "ok")


def test_all_spellings_of_no_params(wire):
    for params in (None, [], [None], {}):
        message = {"jsonrpc": "2.0", "id": 1, "method": "session.list", "params": params}
        assert brief(exchange(wire, message)) == (1, "ok")
    assert "sessions" in wire.call("session.list", cwd=None, limit=None, cursor=None)


def test_errors_echo_the_id_and_name_the_cause(wire):
    assert brief(exchange(wire, {"id": 4, "method": "daemon.info"})) == (4, -32600)
    assert brief(exchange(wire, b'{"jsonrpc":"2.0","id":5,"method":"a","params":{"x":NaN}}')) == (
        5,
        -32700,
    )
    assert brief(exchange(wire, b'{"jsonrpc":"2.0","id":6,"method":"\xff"}')) == (6, -32700)
    for params, named in (
        ({"sessionID": "x"}, "sessionID"),
        ({}, "sessionId"),
        ({"sessionId": 3}, "sessionId"),
    ):
        error = wire.error("session.get", **params)
        assert error["code"] == "invalid-params" and named in error["message"]
    assert wire.error("session.get", sessionId="\ud83d")["code"] == "invalid-params"


def test_limits_refuse_one_message_and_the_connection_goes_on(wire):
    long = exchange(wire, request("feedback.record", {"text": "x" * LIMIT}, id="long"))
    assert (long["id"], long["error"]["data"]) == ("long", {"code": "too-large", "limit": LIMIT})
    for depth in (200, 201, 50_000):
        deep = b'{"jsonrpc":"2.0","id":8,"method":"a","params":%b}' % (b"[" * depth + b"]" * depth)
        assert brief(exchange(wire, deep)) == (8, 1010)
    deepest = b'{"jsonrpc":"2.0","id":8,"method":"a","params":%b}' % (b"[" * 199 + b"]" * 199)
    assert brief(exchange(wire, deepest)) == (8, -32601)
    assert brief(exchange(wire, [request("command.list")] * 1001)) == (None, 1010)
    assert len(exchange(wire, [request("command.list")] * 1000)) == 1000


def test_requests_on_one_session_take_effect_in_order(wire):
    for session, batched in (("piped", False), ("batched", True)):
        named = {"sessionId": session}
        requests = [request("session.create", named, 0)]
        for n in range(1, 41):
            params = {**named, "events": [logs.mark(n)], "flush": n % 7 == 0}
            requests.append(request("session.append", params, n))
        requests.append(request("session.readFrom", {**named, "fromSeq": 0}, "read"))
        for message in [requests] if batched else requests:
            wire.send(message)
        replies = wire.receive() if batched else [wire.receive() for _ in requests]
        (read,) = (reply["result"] for reply in replies if reply["id"] == "read")
        assert [event["data"]["value"] for event in read["events"]] == list(range(1, 41))


def test_line_separators_in_text_stay_inside_one_message(wire):
    words = "a\u2028b\u2029c\u0085d"
    wire.create("separators")
    params = {"sessionId": "separators", "events": [logs.mark(words)]}
    assert "result" in exchange(
        wire, json.dumps(request("session.append", params), ensure_ascii=False).encode()
    )
    wire.send(request("session.readFrom", {"sessionId": "separators", "fromSeq": 0}))
    (reply,) = wire.receive_bytes().decode().splitlines()
    assert json.loads(reply)["result"]["events"][0]["data"]["value"] == words


def test_a_message_may_arrive_a_byte_at_a_time(wire):
    body = json.dumps(request("command.list", id="é"), ensure_ascii=False).encode()
    head = b"content-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
    for byte in head + body if wire.headers else body + b"\r\n":
        wire.write(bytes([byte]))
    assert brief(wire.receive()) == ("é", "ok")


@pytest.mark.parametrize(("transport", "framing"), WAYS)
def test_at_end_of_input_every_request_is_answered(transport, framing, home):
    with opened(transport, framing, home) as wire:
        wire.send(request("session.create", {"sessionId": "s"}, 0))
        wire.send(request("session.subscribe", {"sessionId": "s", "fromSeq": 0}, 1))
        for n in range(2, 30):
            wire.send(request("feedback.record", {"sessionId": "s", "text": f"remark {n}"}, n))
        wire.end_input()
        replies = []
        with pytest.raises(EOFError):
            while True:
                replies.append(wire.receive())
    assert sorted(brief(reply) for reply in replies if "id" in reply) == [
        (n, "ok") for n in range(30)
    ]
