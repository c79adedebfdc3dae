"""Checks from the command line, and from an app's own loop. No call is run."""

import json

from afterword import Client
from tests.support.agents import Codex


def test_trying_a_check_and_adding_it(cli, rpc, user_home, tmp_path):
    (project := tmp_path / "app").mkdir()
    past = Codex(user_home, cwd=project)
    past.ask("Add left-pad")
    past.tool, past.input = "exec_command", {"cmd": "cd web && npm install \x1b[2Jleft-pad"}
    past.use_tool("Installing", "ok")
    past.answer("Done")
    rpc.call("daemon.attach", path=str(past.folder))

    def lesson(*words, **options):
        return cli("lesson", *words, cwd=project, **options)

    tried = json.loads(lesson("try", "--command", "npm install", "--json").stdout)
    assert (tried["total"], tried["hits"][0]["agent"]) == (1, "codex")
    assert "never matched in 1 session" in lesson("try", "--command", "yarn").stdout
    assert "--command" in lesson("try", code=2).stderr
    assert "missing )" in lesson("try", "--adds", "panic(", code=1).stderr

    rpc.rate(past.id, rpc.message_ids(past.id)[-1], note="Use pnpm")
    assert "--command 'npm install'" in lesson("add", "Use pnpm", "--from-rating").stderr
    (added,) = rpc.call("lesson.list")["lessons"]
    printed = lesson("edit", added["id"], "--command", "npm install").stdout
    assert "It matches 1 past call, in 1 of 1 session" in printed and "\x1b" not in printed
    assert "1 before (1 of 1 session)" in lesson("list").stdout
    lesson("edit", added["id"], "--command", "")
    assert "not checked" in lesson("list").stdout


def test_an_apps_own_loop(daemon, rpc, home, tmp_path):
    where = {"cwd": str(tmp_path)}
    rpc.call("lesson.add", text="Use pnpm", command=["npm"], finishWith=["pnpm test"], **where)
    with Client(home, start=False) as client:
        for _ in range(2):
            assert "Use pnpm" in client.check_tool("s", "bash", '{"command": "npm ci"}', **where)
            assert client.check_tool("s", "bash", {"command": "npm ci"}, **where) is None
            client.report_tool("s", "write_file", {"path": "a.js", "content": ""}, **where)
            assert "pnpm test" in client.check_finish("s", **where)
            assert client.check_finish("s", **where) is None
        assert "Use pnpm" in rpc.call("hook.start", sessionId="s", **where)["context"]
        daemon.stop()
        assert client.check_tool("s", "bash", "npm ci", **where) is None
