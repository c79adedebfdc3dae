"""`afterword acp` between the official SDK's client and an agent on that SDK."""

import asyncio
import functools
import json
import sys
from pathlib import Path

import acp
import pytest

from afterword_schemas.messages import message_text
from tests.editors.sdk_editor import editor_of
from tests.support import current_dsh
from tests.support.daemons import AFTERWORD


def on_asyncio(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


@pytest.fixture
def agent(tmp_path):
    return [sys.executable, Path(__file__).with_name("sdk_agent.py"), tmp_path]


def proxied(agent, *flags):
    return editor_of(*AFTERWORD, "acp", *flags, "--", *agent)


def prompts_that_reached(folder):
    return [json.loads(line) for line in (folder / "prompts.jsonl").read_text().splitlines()]


def messages(rpc):
    return [
        entry["message"] for entry in rpc.paged("session.messages", "messages", sessionId="talk")
    ]


def said(rpc):
    return [text for text in map(message_text, messages(rpc)) if text]


async def cancel_midway(editor):
    asking = asyncio.create_task(editor.ask("wait"))
    await editor.until(lambda: "Let me th" in editor.texts("agent_message_chunk"))
    await editor.agent.cancel(session_id="talk")
    await asking


@on_asyncio
async def test_a_permission_request_a_cancel_a_failure_and_a_reload(rpc, agent, home, tmp_path):
    async with proxied(agent) as editor:
        await editor.begin(tmp_path)
        assert await editor.ask("clean up") == "I will remove the build.Answer to clean up"
        given_id = editor.updates[-1].message_id
        await cancel_midway(editor)
        with pytest.raises(acp.RequestError, match="The model is down"):
            await editor.ask("fail")
    async with proxied(agent) as editor:
        await editor.load(tmp_path, "talk")
        assert editor.texts("user_message_chunk") == ["clean up", "wait", "fail"]
        await editor.agent.set_config_option(config_id="model", session_id="talk", value="large")
        await editor.ask("再来")

    assert said(rpc) == [
        *("clean up", "I will remove the build.", "Answer to clean up"),
        *("wait", "Let me th", "fail", "再来", "Answer to 再来"),
    ]
    _, calling, result, answer, *_, last = messages(rpc)
    assert calling["content"][0] == {"type": "reasoning", "text": "That needs a command."}
    call = calling["content"][2]
    assert (call["name"], json.loads(call["arguments"])) == ("execute", {"command": "rm -r build"})
    assert result["content"][0]["content"] == [{"type": "text", "text": "allowed: yes"}]
    assert answer["id"] == given_id
    assert answer["source"] == {"kind": "model", "provider": "sdk-agent", "model": "small"}
    assert last["source"]["model"] == "large"
    ends = [e["data"]["reason"]["kind"] for e in rpc.events("talk") if e["type"] == "turn/end"]
    assert ends == ["completed", "aborted", "error", "completed"]
    assert rpc.session_ids(cwd=str(tmp_path)) == ["talk"]
    assert current_dsh.upgraded(home, "talk")


@pytest.mark.slow
@on_asyncio
async def test_ratings_and_remarks_never_reach_the_agent(rpc, agent, tmp_path):
    async with proxied(agent) as editor:
        await editor.begin(tmp_path)
        await editor.until(lambda: editor.updates)
        assert [c.name for c in editor.updates[0].available_commands] == ["-1", "+1", "feedback"]
        assert "Your note: too early" in await editor.ask("-1: too early")
        await editor.ask("one")
        assert '👎 for "Answer to one"' in await editor.ask("-1: too long")
        await editor.ask("-1 is returned here")
        assert "👍" in await editor.ask("/+1 that's it")
        assert "sharing" in await editor.ask("/feedback slow\nand dear")
        assert "/feedback TEXT" in await editor.ask("/feedback ")
        await editor.ask("+1")

    assert prompts_that_reached(tmp_path) == [["one"], ["-1 is returned here"], ["+1"]]
    assert {(e.get("rating"), e["note"], e.get("answer")) for e in rpc.search()} == {
        ("negative", "too long", "Answer to one"),
        ("positive", "that's it", "Answer to -1 is returned here"),
        (None, "slow\nand dear", None),
    }
    assert len(said(rpc)) == 6


@pytest.mark.slow
@on_asyncio
async def test_the_digest_comes_until_it_is_answered_and_is_nobodys_words(rpc, agent, tmp_path):
    rpc.call("lesson.add", text="Ask before deleting.", cwd=str(tmp_path))
    async with proxied(agent, "--digest") as editor:
        await editor.begin(tmp_path)
        await editor.ask("one")
        await editor.ask("-1: too long")
        await editor.ask("/compact")
        await cancel_midway(editor)
        with pytest.raises(acp.RequestError):
            await editor.ask("fail")
        await editor.ask("two")
        await editor.ask("three")
        typed = ["one", "/compact", "wait", "fail", "two", "three"]
        editor.updates.clear()
        await editor.load(tmp_path, "talk")
        assert editor.texts("user_message_chunk") == typed

    reached = prompts_that_reached(tmp_path)
    assert [blocks[0] for blocks in reached] == typed
    added = ["".join(blocks[1:]) for blocks in reached]
    assert ["Ask before deleting." in text for text in added] == [1, 0, 1, 1, 1, 0]
    assert ["too long" in text for text in added] == [0, 0, 1, 1, 1, 0]
    assert "[User feedback]" not in json.dumps(rpc.events("talk"))
    assert said(rpc).count("one") == 1


@pytest.mark.slow
@on_asyncio
async def test_a_lesson_in_the_prompt_is_saved_and_goes_on_to_the_agent(rpc, agent, tmp_path):
    async with proxied(agent) as editor:
        await editor.begin(tmp_path)
        assert "Afterword saved lesson" in await editor.ask("lesson: Be brief.")

    assert [each["text"] for each in rpc.call("lesson.list")["lessons"]] == ["Be brief."]
    assert prompts_that_reached(tmp_path) == [["lesson: Be brief."]]
    assert said(rpc) == ["lesson: Be brief.", "Answer to lesson: Be brief."]


@pytest.mark.slow
@on_asyncio
async def test_turns_outside_the_proxy_are_recorded_once_from_the_replay(rpc, agent, tmp_path):
    async with editor_of(*agent) as editor:
        await editor.begin(tmp_path)
        await editor.ask("go on")
    async with proxied(agent) as editor:
        await editor.load(tmp_path, "talk")
        assert '👎 for "Answer to go on"' in await editor.ask("-1:")
        await editor.ask("inside")
    async with editor_of(*agent) as editor:
        await editor.load(tmp_path, "talk")
        await editor.ask("go on")
    async with proxied(agent) as editor:
        await editor.load(tmp_path, "talk")
        await editor.load(tmp_path, "talk")

    assert said(rpc)[::2] == ["go on", "inside", "go on"]
    assert [item["messageId"] for item in rpc.ratings("talk")] == [messages(rpc)[1]["id"]]
