import json
import signal

import pytest

from tests.support import agents
from tests.support.daemons import write_config
from tests.support.logs import PROJECT, turn, turns


def typed_in(conversation, prompt):
    payload = {"session_id": conversation.id, "transcript_path": conversation.address}
    event = "BeforeAgent" if conversation.agent == "gemini" else "UserPromptSubmit"
    return {**payload, "cwd": conversation.cwd, "hook_event_name": event, "prompt": prompt}


@pytest.mark.parametrize("writer", [agents.ClaudeCode, agents.Codex, agents.Gemini, agents.Pi])
def test_rating_attaches_that_one_conversation_and_reaches_its_next_turn(
    hook, rpc, user_home, app, writer
):
    mine = writer(user_home, cwd=app).exchange("First?", "The first answer.")
    writer(user_home, cwd=app, started=agents.STARTED + 10**6).exchange("Other?", "A newer one.")
    output = hook("--rate", **typed_in(mine, "+1:"))
    assert output["decision"] == ("deny" if writer is agents.Gemini else "block")
    assert "👍" in output["reason"] and "The first answer." in output["reason"]
    assert [s["header"]["id"] for s in rpc.call("session.list")["sessions"]] == [mine.id]

    mine.exchange("Second?", "The second answer.")
    reason = hook("--rate", **typed_in(mine, "  -1：太长了\nand wrong"))["reason"]
    assert "The second answer." in reason and "太长了" in reason
    entries = rpc.call("feedback.search")["entries"]
    assert [(e["answer"], e["rating"], e.get("note")) for e in entries] == [
        ("The second answer.", "negative", "太长了\nand wrong"),
        ("The first answer.", "positive", None),
    ]
    output = hook("--rate", **typed_in(mine, "Third?"))
    assert (
        "decision" not in output and "太长了" in output["hookSpecificOutput"]["additionalContext"]
    )
    assert hook("--rate", **typed_in(mine, "Fourth?")) == {}


def test_a_conversation_that_began_a_moment_ago_in_an_attached_folder(hook, rpc, user_home):
    earlier = agents.Codex(user_home).exchange("Earlier?", "Yes.")
    rpc.call("daemon.attach", path=str(earlier.folder))
    new = agents.Codex(user_home).exchange("Now?", "Just now.")
    assert "Just now." in hook("--rate", **typed_in(new, "-1: no"))["reason"]
    assert len(rpc.call("daemon.info")["attached"]) == 1


def test_the_first_rating_makes_the_home(hook, cli, user_home):
    conversation = agents.ClaudeCode(user_home).exchange("Why?", "Because.")
    assert "saved 👎" in hook("--rate", **typed_in(conversation, "-1: curt"))["reason"]
    assert "curt" in cli("search").stdout


def test_no_other_prompt_is_blocked(hook, rpc):
    rpc.create("s", turn(1), cwd=PROJECT)
    for prompt in ("-1 is returned here", "+1", "why a[-1:]?"):
        assert hook("--rate", session_id="s", prompt=prompt) == {}
    assert hook(session_id="s", prompt="-1: without the flag") == {}
    assert hook("--rate", session_id="s", agent_id="child", prompt="-1: a model's words") == {}
    timer = {"session_id": "s", "source": "loop_wakeup", "prompt": "-1: a timer's words"}
    assert hook("--rate", "--host", "claude", **timer) == {}
    assert rpc.ratings("s") == []


@pytest.mark.parametrize(
    ("host", "prompt"),
    [
        ("claude", "<ide_opened_file>a.py</ide_opened_file>\n-1: see @a.py"),
        ("claude", '<pasted_content id="1">-1: see @a.py</pasted_content id="1">'),
        ("claude", '-1: see <pasted_content id="x">@a.py</pasted_content id="x">'),
        ("gemini", "<hook_context>Another hook's.</hook_context>\n\n-1: see @a.py"),
        ("codex", "# Context from my IDE setup:\n\n## My request for Codex:\n-1: see @a.py\n"),
        ("gemini", "-1: see @a.py\n--- Content from referenced files ---\nKEY = 1"),
    ],
)
def test_what_a_host_puts_around_a_rating_is_no_part_of_it(hook, rpc, host, prompt):
    rpc.create("s", turn(1), cwd=PROJECT)
    assert "saved" in hook("--rate", "--host", host, session_id="s", prompt=prompt)["reason"]
    assert [item["note"] for item in rpc.ratings("s")] == ["see @a.py"]


def test_a_replaced_note_is_shown_and_can_be_brought_back(hook, cli, rpc):
    rpc.create("s", turns(2), cwd=PROJECT)
    hook("--rate", session_id="s", prompt="-1: my reason")
    assert "Note: my reason" in hook("--rate", session_id="s", prompt="-1:")["reason"]
    reason = hook("--rate", session_id="s", prompt="+1: \x1b[2Jfine")["reason"]
    assert "my reason" in reason and "rate undo" in reason and "\x1b" not in reason
    cli("rate", "undo")
    assert [(i["messageId"], i["note"]) for i in rpc.ratings("s")] == [("a2", "my reason")]


def test_a_rating_that_cannot_be_saved_comes_back_with_its_cause(hook, home, start, tmp_path):
    write_config(home, "max_note_bytes = 20")
    rpc = start().rpc
    rpc.create("empty")
    rpc.create("s", turn(1))
    (junk := tmp_path / "junk.jsonl").write_text("not a transcript\n")
    note = "words that I would hate to lose"
    for payload, cause in [
        ({"session_id": "s"}, "20"),
        ({"session_id": "empty"}, "no answer"),
        ({"session_id": "new", "transcript_path": str(tmp_path / "absent")}, "no answer"),
        ({"session_id": "new", "transcript_path": None}, "no answer"),
        ({"session_id": "new", "transcript_path": str(junk)}, "junk.jsonl"),
        ({}, "which conversation"),
    ]:
        output = hook("--rate", **payload, prompt=f"-1: {note}")
        assert output["decision"] == "block"
        assert all(said in output["reason"] for said in ("could not save", cause, note)), output


def test_a_mistyped_deadline_does_not_send_a_rating_to_the_model(hook, rpc, monkeypatch):
    rpc.create("s", turn(1))
    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "10s")
    assert "saved" in hook("--rate", session_id="s", prompt="-1: mine")["reason"]


@pytest.mark.slow
def test_a_frozen_daemon_does_not_lose_the_note(cli, daemon, monkeypatch):
    daemon.rpc.create("s", turn(1))
    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "3")
    daemon.process.send_signal(signal.SIGSTOP)
    done = cli("hook", "--rate", input=json.dumps({"session_id": "s", "prompt": "-1: keep me"}))
    daemon.process.send_signal(signal.SIGCONT)
    output = json.loads(done.stdout)
    assert output["decision"] == "block"
    assert "did not answer" in output["reason"] and "keep me" in output["reason"]
