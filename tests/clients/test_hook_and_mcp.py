import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import logs, needs
from tests.support.daemons import AFTERWORD, is_owned
from tests.support.logs import PROJECT, turn
from tests.support.wire import PATIENCE, Wire

PROMPT = json.dumps({"session_id": "s", "cwd": PROJECT, "prompt": "next"})


@pytest.fixture
def rated(rpc):
    rpc.create("s", turn(1), cwd=PROJECT)
    rpc.rate("s", "a1", note="太长了")
    return rpc


def test_the_hook_gives_a_digest_once(cli, rated):
    text = rated.call("feedback.digest", sessionId="s")["text"]
    context = {"hookEventName": "UserPromptSubmit", "additionalContext": text}
    assert json.loads(cli("hook", input=PROMPT).stdout) == {"hookSpecificOutput": context}
    assert cli("hook", input=PROMPT).stdout == ""


def test_a_host_whose_sessions_are_not_stored_needs_the_project_scope(cli, rated):
    foreign = json.dumps({"session_id": "theirs", "cwd": PROJECT})
    assert cli("hook", input=foreign).stdout == ""
    assert "User feedback" in cli("hook", "--scope", "project", input=foreign).stdout
    assert cli("hook", "--scope", "project", input=foreign).stdout == ""


@pytest.mark.parametrize("junk", [b"", b"[]", b"{", b"\xff\xfe\0", b'{"session_id": 5}', b"null"])
def test_junk_input_blocks_no_prompt(cli, rated, junk):
    assert cli("hook", input=junk, encoding=None).stdout == b""


def test_bad_flags_or_a_missing_home_block_no_prompt(cli, home):
    for flags in ([], ["--scope", "galaxy"], ["--what"]):
        assert cli("hook", *flags, input=PROMPT).stdout == ""
    assert not home.exists()


def test_a_frozen_daemon_blocks_no_prompt_and_the_digest_is_not_lost(cli, rated, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    assert cli("hook", input=PROMPT).stdout == ""
    daemon.process.send_signal(signal.SIGCONT)
    assert rated.call("feedback.digest", sessionId="s")["text"]


def test_the_hook_starts_a_daemon_that_has_left(cli, rated, daemon):
    daemon.stop()
    # On a busy machine the start outlasts the hook's patience, and the next prompt gets it.
    assert any(cli("hook", input=PROMPT).stdout for _ in range(20))
    assert is_owned(daemon.home)


@pytest.mark.parametrize("mode", ["legacy", "auto"], ids=["initialize", "newest"])
async def test_the_mcp_tools_through_a_real_client(rpc, home, tmp_path, mode):
    mcp = needs.module("mcp")
    rpc.create("other", logs.turns(1))
    rpc.create("s", turn(1), cwd=str(tmp_path))
    rpc.rate("s", "a1", note="too long")
    rpc.call("feedback.record", sessionId="s", text="a private remark")
    words = [*AFTERWORD[1:], "mcp", "--home", str(home)]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=words, cwd=tmp_path, env=dict(os.environ)
    )
    async with mcp.Client(server, mode=mode) as client:

        async def recent(**arguments):
            result = await client.call_tool("get_recent_feedback", arguments)
            assert "private" not in str(result)
            return result.structured_content["entries"]

        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"record_feedback", "get_recent_feedback"}
        await client.call_tool("record_feedback", {"note": "likes tables", "rating": "positive"})
        await client.call_tool("record_feedback", {"note": "far", "sessionId": "other"})
        assert [entry.get("note") for entry in await recent()] == [None, None]
        noted = await recent(includeNotes=True, scope="global")
        assert [entry["note"] for entry in noted] == ["far", "likes tables", "too long"]
        assert [entry["kind"] for entry in await recent(rating="negative")] == ["rating"]
        refused = await client.call_tool("record_feedback", {"note": "x" * 501})
        assert refused.is_error and "500" in refused.content[0].text


def test_ctrl_c_ends_the_mcp_server_while_its_input_is_open():
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([*AFTERWORD, "mcp"], **pipes) as server:
        Wire(server.stdout, server.stdin).call("ping")
        server.send_signal(signal.SIGINT)
        assert server.wait(PATIENCE) == -signal.SIGINT
