"""A replay of a transcript finds exactly the calls that the live hook stopped. No call is run."""

import json
import random
from collections import defaultdict

import pytest

from tests.support import agents, chats

CHECKS = [
    {"command": ["npm install"]},
    {"command": ["git push --force*", "rm -rf"]},
    {"adds": [r"\bpanic\("], "path": ["*.go", "!*_test.go"]},
    {"removes": ["^assert"]},
    {"edits": True, "path": ["/docs/"]},
    {"finishWith": ["pytest"], "path": ["!docs/"]},
]
PROGRAMS = ["npm install x", "pnpm install", "git push -u --force", "rm -fr x", "pytest", "ls"]
SHELL = ["{}", "cd a && {}", "sudo {} | tail", "bash -c '{}'", "echo '{}'", "cat <<E\n{}\nE"]
FILES = ["a.go", "a_test.go", "docs/b.md", "src/docs/c.go", "../outside.go"]
LINES = ["panic(1)", "assert x", "x = 1", "é 家"]


class App:
    """An app's own loop, which records its messages."""

    def __init__(self, rpc, cwd):
        self.id, self.rpc, self.cwd, self.messages = "app", rpc, str(cwd), []

    def ask(self, text):
        self.messages.append(chats.user(text))

    def use_tool(self, text, output, failed):
        call = {"type": "tool_use", "id": f"c{len(self.messages)}", "name": self.tool}
        result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": failed}
        self.messages.append({"role": "assistant", "content": [{**call, "input": self.input}]})
        self.messages.append({"role": "user", "content": [{**result, "content": output}]})

    def answer(self, text):
        self.messages.append(chats.assistant(text))
        where = {"sessionId": self.id, "cwd": self.cwd}
        self.rpc.call("session.record", **where, format="anthropic", messages=self.messages)


def shell_call(kind, command):
    """Return a call as the host's hook reports it, and as its transcript has it."""
    tool = {agents.ClaudeCode: "Bash", agents.Gemini: "run_shell_command"}.get(kind, "bash")
    if kind is agents.Codex:
        return ("Bash", {"command": command}), ("exec_command", {"cmd": command})
    return [(tool, {"command": command})] * 2


def edit_call(kind, path, old, new):
    """Like `shell_call`. With `old` None, the whole file is written."""
    if kind is agents.Codex:
        body = [f"-{old}"] * (old is not None) + [f"+{line}" for line in new.split("\n")]
        heading = f"*** {'Add' if old is None else 'Update'} File: {path}"
        patch = "\n".join(["*** Begin Patch", heading, *body, "*** End Patch"])
        return ("apply_patch", {"command": patch}), ("shell", {"command": ["apply_patch", patch]})
    write, edit, *keys = {
        agents.ClaudeCode: ("Write", "Edit", "file_path", "old_string", "new_string"),
        agents.Gemini: ("write_file", "replace", "file_path", "old_string", "new_string"),
        agents.Pi: ("write", "edit", "path", "oldText", "newText"),
    }.get(kind, ("write", "edit", "filePath", "oldString", "newString"))
    if old is None:
        return [(write, {keys[0]: path, "content": new})] * 2
    return [(edit, dict(zip(keys, (path, old, new), strict=True)))] * 2


def draw_call(draw, kind, project):
    """Return a random call in both forms, and the file and text that it would leave."""
    if draw.random() < 0.5:
        return shell_call(kind, draw.choice(SHELL).format(draw.choice(PROGRAMS))), None, None
    name, new = draw.choice(FILES), "\n".join(draw.choices(LINES, k=draw.randint(1, 3)))
    file, old = project / name, None
    if file.exists() and draw.random() < 0.6:
        old = draw.choice(file.read_text("utf-8").split("\n"))
    text = new if old is None else file.read_text("utf-8").replace(old, new, 1)
    return edit_call(kind, draw.choice([name, str(file)]), old, new), file, text


def play(draw, kind, writer, live, project):
    """Return the calls or turns that each lesson stopped, by number, and each call's turn."""
    where = {"sessionId": writer.id, "cwd": str(project)}
    stopped, turns = defaultdict(list), []
    for turn in range(10):
        writer.ask(f"Turn {turn}")
        for _ in range(draw.randint(0, 8)):
            ((tool, input), stored), file, text = draw_call(draw, kind, project)
            lessons = live.call("hook.tool", **where, tool=tool, input=input).get("lessonIds", [])
            failed = bool(lessons) or draw.random() < 0.2
            if not lessons:
                live.call("hook.toolResult", **where, tool=tool, input=input, failed=failed)
            if file and not failed:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, "utf-8")
            for lesson in lessons:
                stopped[lesson].append(len(turns))
            writer.tool, writer.input = stored
            writer.use_tool("Next", "Output", failed)
            turns.append(turn)
        for lesson in live.call("hook.stop", **where).get("lessonIds", []):
            stopped[lesson].append(turn)
        live.call("hook.stop", **where, again=True)
        writer.answer("Done")
    return stopped, turns


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.parametrize(
    "kind", [agents.ClaudeCode, agents.Codex, agents.Gemini, agents.Pi, agents.OpenCode, App]
)
def test_replay_and_the_live_hook_agree(start, tmp_path, user_home, kind, seed):
    # The daemon that replays has seen none of the hook's decisions.
    live, replaying = start().rpc, start(home=tmp_path / "other").rpc
    (project := tmp_path / "app").mkdir()
    ids = [
        live.call("lesson.add", text=json.dumps(check), cwd=str(project), mode="block", **check)
        for check in CHECKS
    ]
    writer = App(replaying, project) if kind is App else kind(user_home, cwd=project)
    stopped, turns = play(random.Random(f"{kind.__name__} {seed}"), kind, writer, live, project)
    if kind is not App:
        replaying.call("daemon.attach", path=str(writer.folder))
    actions = replaying.call("session.actions", sessionId=writer.id)["actions"]
    calls = list(dict.fromkeys(action["callId"] for action in actions))
    assert len(calls) == len(turns) and len(stopped) >= 3
    for check, added in zip(CHECKS, ids, strict=True):
        hits = replaying.call("lesson.try", cwd=str(project), limit=1000, **check)["hits"]
        found = sorted(calls.index(hit["callId"]) for hit in hits)
        if "finishWith" in check:
            found = [turns[number] for number in found]
        assert found == stopped[added["lesson"]["id"]], check


def test_a_command_that_exits_with_an_error_does_not_satisfy_a_finish_check(rpc, user_home):
    gemini, opencode = agents.Gemini(user_home), agents.OpenCode(user_home)
    for writer in (gemini, opencode):
        writer.ask("Fix it")
        _, (writer.tool, writer.input) = edit_call(type(writer), "a.py", None, "x")
        writer.use_tool("Fixing", "ok")
    # Both agents record such a call as completed.
    gemini.tool, gemini.input = "run_shell_command", {"command": "pytest"}
    gemini.use_tool("Testing", "Output: 1 failed\nExit Code: 1\nProcess Group PGID: 7")
    state = {"status": "completed", "input": {"command": "pytest"}, "metadata": {"exit": 1}}
    call = {"type": "tool", "tool": "bash", "callID": "c", "state": state}
    opencode.reply(call, finish="tool-calls")
    for writer in (gemini, opencode):
        writer.answer("Done")
        rpc.call("daemon.attach", path=str(writer.folder))
    assert rpc.call("lesson.try", finishWith=["pytest"])["total"] == 2
