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


def test_an_unquoted_pattern_never_changes_the_lessons_text(cli, rpc, tmp_path):
    lesson_id = rpc.call("lesson.add", text="Use pnpm", cwd=str(tmp_path))["lesson"]["id"]
    for words in (
        ["edit", lesson_id, "--command", "npm", "install"],
        ["add", "No panics", "--edits", "--path", "a.go", "b.go"],
    ):
        assert "in quotes" in cli("lesson", *words, cwd=tmp_path, code=2).stderr
    cli("lesson", "edit", "--command", "npm ci", lesson_id, cwd=tmp_path)
    cli("lesson", "add", "--command", "yarn", "Use pnpm", cwd=tmp_path)
    (lesson,) = rpc.call("lesson.list")["lessons"]
    assert (lesson["text"], lesson["command"]) == ("Use pnpm", ["npm ci", "yarn"])


def test_a_path_may_be_absolute_or_start_in_the_current_folder(cli, tmp_path):
    for folder in (".git", "docs", "web/src"):
        (tmp_path / "app" / folder).mkdir(parents=True)
    wanted = {
        str(tmp_path / "app/docs"): "/docs",
        "!./a.ts": "!/web/a.ts",
        "src/*.ts": "/web/src/*.ts",
        ".": "/web",
        **{same: same for same in ("docs/a.md", "/new/a", "*.go", "src/")},
    }
    flags = [f"--path={each}" for each in wanted]
    added = cli("lesson", "add", "Be brief", "--json", *flags, cwd=tmp_path / "app/web")
    assert json.loads(added.stdout)["lesson"]["path"] == list(wanted.values())
