import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import logs, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import answer, turn
from tests.support.wire import PATIENCE, Wire, request


@contextlib.contextmanager
def server(*flags, cwd=None, **variables):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = [*AFTERWORD, "mcp", *flags]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables, **pipes) as process:
        wire = Wire(process.stdout, process.stdin)
        wire.process = process
        yield wire


def record(wire, meta=None, **arguments):
    """The session that it went to, or the error's text."""
    arguments = {"note": "likes tables", **arguments}
    result = wire.call("tools/call", name="record_feedback", arguments=arguments, _meta=meta)
    text = result["content"][0]["text"]
    return text if result["isError"] else json.loads(text)["entry"]["sessionId"]


@pytest.mark.parametrize("mode", ["legacy", "auto"], ids=["initialize", "stateless"])
async def test_the_tools_through_the_official_client(rpc, home, tmp_path, mode):
    mcp = needs.module("mcp")
    rpc.create("other", logs.turns(1))
    rpc.create("s", turn(1), cwd=str(tmp_path))
    rpc.rate("s", "a1", note="too long")
    rpc.call("feedback.record", sessionId="s", text="a private remark")
    words = [*AFTERWORD[1:], "mcp", "--home", str(home)]
    command = mcp.StdioServerParameters(
        command=sys.executable, args=words, cwd=tmp_path, env=dict(os.environ)
    )
    async with mcp.Client(command, mode=mode) as client:

        async def recent(**arguments):
            result = await client.call_tool("get_recent_feedback", arguments)
            assert "private" not in str(result)
            return result.structured_content["entries"]

        assert (client.protocol_version == "2026-07-28") == (mode == "auto")
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"record_feedback", "get_recent_feedback"}
        await client.call_tool("record_feedback", {"note": "likes tables", "rating": "positive"})
        await client.call_tool("record_feedback", {"note": "far", "sessionId": "other"})
        assert [entry.get("note") for entry in await recent()] == [None, None]
        noted = await recent(includeNotes=True, scope="global")
        assert [entry["note"] for entry in noted] == ["far", "likes tables", "too long"]
        assert [entry["kind"] for entry in await recent(rating="negative")] == ["rating"]
        for arguments, cause in [({"note": "x" * 501}, "500"), ({"rating": "positive"}, "note")]:
            refused = await client.call_tool("record_feedback", arguments)
            assert refused.is_error and cause in refused.content[0].text


def test_the_tools_act_on_the_calling_conversation(rpc, app):
    call = [{"type": "tool-call", "id": "toolu_1", "name": "record_feedback", "arguments": "{}"}]
    rpc.create("oldest", [*turn(1), answer(call, "calling")], cwd=str(app))
    rpc.create("older", turn(1), cwd=str(app))
    rpc.create("newest", turn(1), cwd=str(app))
    with server(cwd=app) as wire:
        assert record(wire, {"threadId": "older"}) == "older"
        assert "not attached" in record(wire, {"threadId": "old"})
        assert "Several conversations" in record(wire)
    with server(cwd=app, CLAUDE_CODE_SESSION_ID="older") as wire:
        assert record(wire, {"claudecode/toolUseId": "toolu_1"}) == "oldest"
        assert record(wire, {"claudecode/toolUseId": "not written yet"}) == "older"
    with server("--host", "gemini", cwd=app, CLAUDE_CODE_SESSION_ID="older") as wire:
        assert "No session of gemini" in record(wire)
    assert rpc.call("feedback.recent", sessionId="newest")["entries"] == []


def test_global_calls_need_no_stored_session(rpc, app):
    with server(cwd=app) as wire:
        record(wire, scope="global", note="one")
        record(wire, {"threadId": "unknown"}, scope="global", note="two")
        arguments = {"scope": "global", "includeNotes": True}
        found = wire.call("tools/call", name="get_recent_feedback", arguments=arguments)
    assert [entry["note"] for entry in found["structuredContent"]["entries"]] == ["two", "one"]
    assert rpc.call("lesson.list")["lessons"] == []


def test_a_model_gets_no_text_of_another_project_and_no_secret(rpc, app):
    key = "whsec_" + "a1B2" * 8
    other = app / "vendor/other"
    (other / ".git").mkdir(parents=True)
    for name, cwd in (("mine", app / "src"), ("theirs", other)):
        rpc.create(name, turn(1, f"{name} {key}", "answer"), cwd=str(cwd))
        rpc.rate(name, "a1", note=f"note {key}", better=f"better {key}")
    with server(cwd=app) as wire:

        def texts(**arguments):
            found = wire.call("tools/call", name="get_recent_feedback", arguments=arguments)
            entries, fields = found["structuredContent"]["entries"], ("prompt", "answer", "better")
            return [
                [each[field] for field in (*fields, "note") if field in each] for each in entries
            ]

        mine, noted = ["mine [masked]", "answer"], ["better [masked]", "note [masked]"]
        assert texts(scope="global") == [[], mine]
        assert texts(scope="global", includeNotes=True) == [noted[1:], mine + noted]
        assert texts(sessionId="theirs") == [[]] and texts(sessionId="mine") == [mine]
    assert "mine " not in str(rpc.call("feedback.recent", scope="global"))


def test_arguments_as_models_write_them(rpc, app):
    rpc.create("s", turn(1), cwd=str(app))
    with server(cwd=app) as wire:
        assert record(wire, note="half \ud83d", scope=None, rating=None, sessionId=None) == "s"
        for tool in wire.call("tools/list")["tools"]:
            for each in tool["inputSchema"]["properties"].values():
                assert each["type"] in ("string", "integer", "boolean") and "anyOf" not in each
    assert [entry["note"] for entry in rpc.search()] == ["half \ufffd"]


def test_the_tools_are_listed_without_a_daemon_and_bad_messages_end_nothing(home):
    with server() as wire:
        hello = wire.call("initialize", protocolVersion="2025-03-26", capabilities={})
        assert hello["protocolVersion"] == "2025-03-26"
        wire.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        for junk, number in [(b"{", -32700), (b'"\xff"', -32700), (b"5", -32600), (b"[]", -32600)]:
            wire.send(junk)
            assert wire.receive()["error"]["code"] == number
        wire.send([request("ping", id=0), request("resources/list", id="b")])
        assert [("result" in reply, reply["id"]) for reply in wire.receive()] == [
            (True, 0),
            (False, "b"),
        ]
        wire.send(request("tools/call", {"name": "nope"}))
        assert wire.receive()["error"]["code"] == -32602
        assert len(wire.call("tools/list")["tools"]) == 2
    assert wire.process.returncode == 0 and not home.exists()


def test_ctrl_c_ends_the_server_while_its_input_is_open():
    with server() as wire:
        wire.call("ping")
        wire.process.send_signal(signal.SIGINT)
        assert wire.process.wait(PATIENCE) == -signal.SIGINT
