"""`afterword learn --with AGENT`, through the real programs against the mock model."""

import json
import os
import shlex

import pytest

from afterword_cli.lessons import models
from tests.support import mock_model, real_hosts
from tests.support.daemons import AFTERWORD
from tests.support.logs import turn

RULE = {"text": "Use pnpm.", "quotes": ["we use pnpm here"], "check": {"command": ["npm install"]}}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "pi", "gemini", "opencode"])
def test_an_agent_answers_without_tools_or_hooks(name, rpc, cli, app, user_home, tmp_path):
    (folder := tmp_path / "bin").mkdir()
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(real_hosts.program(name))} "$@"\n')
    (folder / name).chmod(0o700)
    getattr(real_hosts, f"configure_{name}")(user_home)
    if name != "opencode":
        cli("setup", name, "--apply")
    rpc.call("lesson.add", text="A lesson that only a hook would add.", scope="global")
    (app / "AGENTS.md").write_text("Indent with tabs.")
    rpc.create("s", turn(1, "we use pnpm here"), cwd=str(app))
    model = real_hosts.Model(tmp_path)
    model.answer_with(f"```json\n{json.dumps({'lessons': [RULE]})}\n```")

    path = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    with model.host(*AFTERWORD, "learn", "--with", name, "--yes", cwd=app, env=path) as process:
        listed = process.stdout.read().decode()
    assert process.returncode == 0 and "1. Use pnpm." in listed and "`npm install`" in listed

    request = model.requests()[-1]
    sent = json.dumps(request)
    for once in ("we use pnpm here", "Indent with tabs.", "only a hook would add"):
        assert sent.count(once) == 1
    tools = {tool.get("name") for tool in request.get("tools") or () if any(tool.values())}
    # Codex always keeps its tool for writing to the user.
    assert tools <= {"message_user"}
    if name == "opencode":
        cli("attach", user_home / ".local/share/opencode")
    assert "nothing new" in cli("learn", "--print", cwd=app).stderr
    assert len(rpc.call("session.list", cwd=str(app))["sessions"]) == 1


@pytest.mark.slow
def test_a_codex_model_that_keeps_its_script_tool_cannot_edit_or_delegate(app, user_home, tmp_path):
    real_hosts.configure_codex(user_home)
    patch = json.dumps("*** Begin Patch\n*** Add File: made\n+a\n*** End Patch")
    prompt = f"Go.\ncall exec {json.dumps(f'await tools.apply_patch({patch})')}"
    words = [*shlex.split(models._ARGUMENTS["codex"]), "-m", "gpt-6.2-sol", prompt]
    model = real_hosts.Model(tmp_path)
    with model.host(*real_hosts.program("codex"), *words, cwd=app) as process:
        process.stdin.close()
        process.stdout.read()
    request = model.requests()[-1]
    assert "rejected" in json.dumps(request["input"][-1]) and not (app / "made").exists()
    assert "collaboration" not in {tool["name"] for tool in mock_model.tools_of(request)}
