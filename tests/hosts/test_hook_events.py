"""The hook's events other than the prompt, as each host writes and reads them."""

import json
import signal

import pytest

from afterword_cli.hook import fast_json
from afterword_cli.hosts import HOSTS

LESSON = "Use pnpm, never npm."
INSTALL = {"command": "npm install"}


@pytest.fixture
def event(hook, rpc, app):
    """Sends one event of a conversation whose project has a lesson with a check."""
    rpc.call("lesson.add", text=LESSON, cwd=str(app), command=["npm install"], mode="block")

    def send(host, name, **fields):
        payload = {"session_id": "s", "cwd": str(app), "hook_event_name": name, **fields}
        return hook("--rate", "--host", host, **payload)

    return send


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_claude_code_gets_lessons_at_the_start_in_subagents_and_after_a_compaction(event):
    output = event("claude", "SessionStart", source="startup")
    assert LESSON in context(output)
    assert output["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    assert event("claude", "UserPromptSubmit", prompt="Hello") == {}
    assert LESSON in context(event("claude", "SubagentStart", agent_id="child"))
    assert LESSON in context(event("claude", "SessionStart", source="compact"))
    assert event("claude", "UserPromptSubmit", prompt="And on") == {}


def test_a_call_is_denied_or_left_alone_but_never_approved(event):
    output = event("claude", "PreToolUse", tool_name="Bash", tool_input=INSTALL)
    specific = output["hookSpecificOutput"]
    assert specific["permissionDecision"] == "deny" and output["systemMessage"]
    assert LESSON in specific["permissionDecisionReason"]
    output = event("gemini", "BeforeTool", tool_name="run_shell_command", tool_input=INSTALL)
    assert output["decision"] == "deny" and LESSON in output["reason"]
    event("claude", "SessionStart", source="startup")
    assert event("claude", "PreToolUse", tool_name="Bash", tool_input={"command": "pnpm i"}) == {}


def test_claude_code_is_sent_back_until_the_command_has_succeeded(event, rpc, app):
    rpc.call("lesson.add", text="Test first.", cwd=str(app), finishWith=["pytest"])
    write = {"tool_name": "Write", "tool_input": {"file_path": str(app / "a.py"), "content": "x"}}
    test = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    for result, decision in [("PostToolUseFailure", "block"), ("PostToolUse", None)]:
        event("claude", "UserPromptSubmit", prompt="Change it.")
        event("claude", "PostToolUse", **write)
        event("claude", result, **test)
        assert event("claude", "Stop", stop_hook_active=False).get("decision") == decision
        assert event("claude", "Stop", stop_hook_active=True) == {}


def test_a_recent_claude_code_is_sent_back_without_a_hook_error():
    stop, reply = {"hook_event_name": "Stop", "prompt_id": "p"}, {"block": "Test.", "message": "m"}
    assert HOSTS["claude"].output(stop, reply) == {
        "systemMessage": "m",
        "hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "Test."},
    }


def test_claude_codes_monitor_tool_is_checked_like_a_shell(event, cli, user_home):
    cli("setup", "claude", "--apply")
    settings = json.loads((user_home / ".claude/settings.json").read_bytes())
    assert "Monitor" in settings["hooks"]["PreToolUse"][0]["matcher"].split("|")
    output = event("claude", "PreToolUse", tool_name="Monitor", tool_input=INSTALL)
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize(
    ("said", "failed"),
    [
        ("Command was automatically cancelled because it exceeded the timeout of 5.0", True),
        ("Command was cancelled by user before it could complete.", True),
        ("Output: 3 passed\nCommand was cancelled by user", False),
    ],
)
def test_a_gemini_command_that_was_cancelled_did_not_succeed(said, failed):
    response = {"llmContent": f"<untrusted_context>\n{said}\n</untrusted_context>"}
    assert HOSTS["gemini"].tool_failed({"tool_response": response}) is failed


def test_cursor_running_claude_codes_hooks_gets_json_and_uses_nothing_up(event, cli):
    call = json.dumps({"hook_event_name": "preToolUse", "cursor_version": "2.4"})
    assert json.loads(cli("hook", "--host", "claude", input=call).stdout) == {}
    for name in ("UserPromptSubmit", "beforeSubmitPrompt", "SessionStart"):
        assert event("claude", name, prompt="Hello", cursor_version="2.4") == {}
    assert LESSON in context(event("claude", "UserPromptSubmit", prompt="Hello"))


def test_gemini_gets_lessons_with_the_prompt_and_in_a_subagents_task(event):
    for name, fields in [("SessionStart", {"source": "startup"}), ("PreCompress", {})]:
        assert event("gemini", name, **fields) == {}
        assert LESSON in context(event("gemini", "BeforeAgent", prompt="Hello"))
    task = {"agent_name": "generalist", "prompt": "Look."}
    for _ in range(2):
        output = event("gemini", "BeforeTool", tool_name="invoke_agent", tool_input=task)
        agent, prompt = output.pop("hookSpecificOutput")["tool_input"].values()
        assert prompt.startswith("Look.\n\n") and LESSON in prompt
        assert agent == "generalist" and output == {}


def test_a_stop_reason_that_comes_back_as_a_prompt_was_not_typed():
    payload = {"session_id": "s", "prompt": "[Afterword] Run the tests."}
    method, params = HOSTS["gemini"].request(payload)
    assert method == "hook.prompt" and "prompt" not in params


@pytest.mark.parametrize(("call_id", "failed"), [("good", False), ("bad", True), ("new", False)])
def test_codexs_exit_code_is_read_from_its_transcript(tmp_path, call_id, failed):
    items = [
        {"id": "bad", "exit_code": 2},
        {"id": "good", "output": '"exit_code":1', "exit_code": 0},
    ]
    (path := tmp_path / "rollout.jsonl").write_bytes(b"".join(map(fast_json.encode_line, items)))
    payload = {"tool_name": "Bash", "tool_use_id": call_id, "transcript_path": str(path)}
    assert HOSTS["codex"].tool_failed(payload) is failed


def test_calls_go_through_without_the_daemon_and_doctor_counts_them(
    event, cli, daemon, home, monkeypatch
):
    def failures():
        hosts = json.loads(cli("doctor", "--json").stdout)["hosts"]
        return next(check["failures"] for check in hosts if check["host"] == "claude")

    cli("setup", "claude", "--apply")
    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "0.2")
    daemon.process.send_signal(signal.SIGSTOP)
    assert event("claude", "PreToolUse", tool_name="Bash", tool_input=INSTALL) == {}
    output = event("claude", "UserPromptSubmit", prompt="lesson: Be brief")
    assert list(output) == ["systemMessage"] and "could not save" in output["systemMessage"]
    daemon.process.send_signal(signal.SIGCONT)
    daemon.stop()

    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "25")
    (home / "config.toml").write_text("not TOML")
    assert event("claude", "PreToolUse", tool_name="Bash", tool_input=INSTALL) == {}
    (home / "config.toml").unlink()
    assert failures() == {"slow": 2, "down": 1}
    assert "3 hook events went through unchecked" in cli("doctor").stdout
    cli("doctor", "--repair")
    assert failures() == {}


def test_fast_json_agrees_with_the_standard_library():
    value = {"text": 'a\n"\\\0 太 👎 \u2028 \ud83d', "": [None, True, -1, 10**30, 1.5e-9, {}, []]}
    assert json.loads(fast_json.encode_line(value)) == value
    assert fast_json.decode(b"\xef\xbb\xbf\r\n" + json.dumps(value, indent=1).encode()) == value
    assert fast_json.decode('"太"'.encode()) == "太"
