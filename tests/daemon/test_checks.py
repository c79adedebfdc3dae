"""Checks in the hooks, and their results. The calls are only described to the daemon, never run."""

import shutil
import time
import uuid

import pytest

from tests.support.agents import ClaudeCode
from tests.support.wire import RpcError, next_millisecond

NPM = ("Bash", {"command": "npm install left-pad"})
TESTS = ("Bash", {"command": "uv run pytest -q"})


def edit(path, old="", new="x"):
    return "Edit", {"file_path": str(path), "old_string": old, "new_string": new}


def write(path, content):
    return "Write", {"file_path": str(path), "content": content}


class Agent:
    """Calls the hooks as a host does, and writes a transcript as Claude Code does."""

    def __init__(self, rpc, user_home, cwd, *, hooked=True, call_ids=True):
        self.rpc, self.hooked, self.call_ids = rpc, hooked, call_ids
        self.log = ClaudeCode(user_home, cwd=cwd)
        self.where = {"sessionId": self.log.id, "cwd": str(cwd)}
        self.ask()

    def hook(self, method, **params):
        if not self.hooked:
            return {}
        self.log.clock = next_millisecond_time() - 1000
        return self.rpc.call(method, **self.where, **params)

    def ask(self):
        self.hook("hook.prompt", prompt="Go on")
        self.log.ask("Go on")

    def call(self, tool, input, failed=False, **more):
        call_id = f"toolu_{uuid.uuid4().hex}"
        params = {"tool": tool, "input": input, **({"callId": call_id} if self.call_ids else {})}
        reply = self.hook("hook.tool", **params, **more)
        self.log.piece(self.log.next_id("msg_"), _use(call_id, tool, input))
        if "block" not in reply:
            self.hook("hook.toolResult", **params, failed=failed)
        error = failed or "block" in reply
        self.log.user([{"type": "tool_result", "tool_use_id": call_id, "is_error": error}])
        return reply

    def finish(self, **more):
        reply = self.hook("hook.stop", **more)
        self.log.answer("Done")
        return reply


def _use(call_id, tool, input):
    return {"type": "tool_use", "id": call_id, "name": tool, "input": input}


def next_millisecond_time():
    next_millisecond()
    return time.time_ns() // 10**6


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    return tmp_path / "app"


@pytest.fixture
def agent(rpc, user_home, project):
    return Agent(rpc, user_home, project)


@pytest.fixture
def add(rpc, project):
    def add(text="Use pnpm", **check):
        where = {} if "scope" in check else {"cwd": str(project)}
        return rpc.call("lesson.add", text=text, **where, **check)["lesson"]["id"]

    return add


def attach(rpc, agent):
    rpc.call("daemon.attach", path=str(agent.log.folder))


def results(rpc):
    (lesson,) = rpc.call("lesson.list")["lessons"]
    found = lesson["results"]
    return found["before"]["calls"], found["since"]["calls"], found["stopped"], found["retried"]


def test_remind_stops_a_call_once_in_each_turn(agent, add):
    assert agent.call(*NPM) == {}
    lesson = add(command=["npm install"])
    reply = agent.call(*NPM)
    assert reply["block"].startswith("[Afterword]")
    assert "Use pnpm" in reply["block"] and "retry the same call" in reply["block"]
    assert reply["message"] == (
        f"Afterword stopped `npm install left-pad` (lesson {lesson}): Use pnpm"
    )
    assert agent.call(*NPM) == agent.call(*NPM) == {}
    long = agent.call("Bash", {"command": "ls; " * 50 + "npm install other"})
    assert "stopped `npm install other`" in long["message"]
    assert "block" in agent.call(*NPM, subagentId="helper")
    agent.ask()
    assert "block" in agent.call(*NPM)


def test_block_always_stops_and_watch_never_does(rpc, agent, add):
    lesson = add(command=["npm install"], mode="block")
    assert all("retry" not in agent.call(*NPM)["block"] for _ in range(2))
    assert agent.call(*NPM, deadline=1) == {}
    rpc.call("lesson.edit", lessonId=lesson, mode="watch")
    assert agent.call(*NPM) == {}
    assert results(rpc) == (0, 4, 2, 0)
    rpc.call("lesson.edit", lessonId=lesson, mode="block")
    rpc.call("lesson.retire", lessonId=lesson)
    assert agent.call(*NPM) == {}


def test_paths_are_relative_to_the_checkout_that_holds_the_file(agent, add, project, tmp_path):
    add(edits=True, path=["/src/*.go", "*.env"], mode="block")
    for worktree in (tmp_path / "elsewhere", project / "trees/a"):
        git_dir = project / ".git/worktrees" / worktree.name
        git_dir.mkdir(parents=True)
        (git_dir / "commondir").write_text("../..\n")
        worktree.mkdir(parents=True)
        (worktree / ".git").write_text(f"gitdir: {git_dir}\n")
        assert "an edit of src/a.go" in agent.call(*edit(worktree / "src/a.go"))["message"]
    for path in (project / "src/a.go", "src/a.go", "lib/../src/a.go", ".worktrees/gone/src/a.go"):
        assert "block" in agent.call(*edit(path)), path
    for path in ("lib/src/a.go", tmp_path / "src/a.go", tmp_path / "a.env"):
        assert agent.call(*edit(path)) == {}, path
    add("No secrets", edits=True, path=["*.env"], scope="global")
    assert "No secrets" in agent.call(*edit(tmp_path / "a.env"))["block"]


def test_a_rewritten_file_is_compared_with_the_one_on_disk(rpc, agent, add, project):
    add(adds=[r"panic\("], removes=["assert"], mode="block")
    (project / "a.go").write_text("panic(1)\nassert\n")
    assert agent.call(*write(project / "a.go", "// new\npanic(1)\nassert\n")) == {}
    assert "`panic(2)`" in agent.call(*write("a.go", "panic(1)\npanic(2)\nassert"))["block"]
    patch = "*** Begin Patch\n*** Delete File: a.go\n*** End Patch"
    assert "`assert`" in agent.call("apply_patch", {"command": patch})["block"]
    attach(rpc, agent)
    assert results(rpc) == (0, 2, 2, 0)


def test_a_finish_check_sends_the_agent_back_once(rpc, agent, add):
    add("Run the tests", finishWith=["pytest"], path=["*.py"], mode="block")
    agent.call(*edit("notes.md"))
    agent.call(*edit("a.py"), failed=True)
    assert agent.finish() == {}

    agent.ask()
    agent.call(*TESTS)
    agent.call(*edit("a.py"))
    agent.call(*TESTS, failed=True)
    reply = agent.finish()
    assert "Run the tests" in reply["block"] and "a.py" in reply["block"]
    agent.hook("hook.prompt", prompt=reply["block"])
    assert agent.finish() == {}

    agent.ask()
    agent.call(*edit("b.py"))
    assert "block" in agent.finish()
    agent.call(*TESTS)
    assert agent.finish(again=True) == {}
    assert results(rpc) == (0, 2, 1, 1)
    attach(rpc, agent)
    assert results(rpc) == (0, 2, 1, 1)


@pytest.mark.parametrize("call_ids", [True, False])
def test_each_call_counts_once_with_or_without_its_transcript(
    daemon, rpc, add, user_home, project, call_ids
):
    past = Agent(rpc, user_home, project, hooked=False)
    past.call(*NPM)
    shutil.copy(past.log.path, past.log.path.with_stem(str(uuid.uuid4())))  # A fork.
    lesson = add(command=["npm install"])
    agent = Agent(rpc, user_home, project, call_ids=call_ids)
    for _ in range(3):  # Stopped, retried, and run again.
        agent.call(*NPM)
    agent.ask()
    agent.call(*NPM)
    rpc = daemon.restart()
    assert results(rpc) == (0, 3, 1, 1)
    attach(rpc, agent)
    assert results(rpc) == (1, 3, 1, 1)
    hits = list(rpc.paged("lesson.try", "hits", lessonId=lesson, limit=1))
    assert [hit["outcome"] for hit in hits] == ["stopped", "ran", "retried", "ran"]
    assert {hit["title"] for hit in hits} == {"Go on"}
    tried = rpc.call("lesson.try", command=["npm"], cwd=str(project), outcome="stopped")
    assert (tried["total"], tried["sessions"], tried["ofSessions"]) == (1, 1, 3)
    actions = rpc.call("session.actions", sessionId=agent.log.id)["actions"]
    outcomes = [action["lessons"][0]["outcome"] for action in actions]
    assert outcomes == ["stopped", "retried", "ran", "stopped"]


def test_session_actions_offers_a_check_for_each_action_of_a_turn(rpc, agent, project):
    agent.call(*NPM)
    agent.ask()
    agent.call("Bash", {"command": "cd a && git -C b add . && sudo npm run build | tail -1"})
    agent.call(*edit(project / "app/[id].tsx"))
    agent.finish()
    attach(rpc, agent)
    answer = rpc.message_ids(agent.log.id)[-1]
    actions = rpc.call("session.actions", sessionId=agent.log.id, messageId=answer)["actions"]
    assert [action["check"] for action in actions] == [
        {"command": ["git add", "npm run build"]},
        {"edits": True, "path": ["/app/\\[id\\].tsx"]},
    ]
    for action in actions:
        assert rpc.call("lesson.try", cwd=str(project), **action["check"])["total"] == 1


def test_subscribers_hear_of_a_stopped_call(daemon, agent, add):
    lesson, listener = add(command=["npm"]), daemon.connect()
    listener.call("lesson.subscribe")
    agent.call(*NPM)
    while (change := listener.notification("lesson.changed"))["kind"] != "stopped":
        pass
    assert (change["lessonId"], change["sessionId"]) == (lesson, agent.log.id)


def test_deleting_a_session_erases_its_stopped_commands(daemon, rpc, add, project):
    add(command=["npm"])
    where = {"sessionId": "never-stored", "cwd": str(project)}
    assert rpc.call("hook.tool", **where, tool="bash", input="npm i zebracorn")["block"]
    rpc.call("session.delete", sessionId="never-stored")
    assert results(rpc) == (0, 0, 0, 0)
    assert not any(b"zebracorn" in file.read_bytes() for file in daemon.home.glob("*.db*"))


def test_a_bad_check_is_neither_saved_nor_tried(rpc, project):
    for method, params in (("lesson.add", {"text": "No"}), ("lesson.try", {})):
        with pytest.raises(RpcError, match="regular expression 'panic\\('"):
            rpc.call(method, cwd=str(project), adds=["panic("], **params)
    assert rpc.call("lesson.list")["lessons"] == []


def test_a_merge_brings_what_was_stopped(start, daemon, agent, add, project, tmp_path):
    add(command=["npm"])
    agent.call(*NPM)
    daemon.stop()
    other = start(home=tmp_path / "other").rpc
    other.call("lesson.add", text="Use pnpm", cwd=str(project), command=["npm"])
    for _ in range(2):
        other.call("daemon.merge", path=str(daemon.home))
    assert results(other) == (0, 1, 1, 0)


def test_a_finish_check_survives_the_daemons_exit_once(daemon, agent, add, project):
    add("Run the tests", finishWith=["pytest"])
    agent.call(*edit(project / "a.py"))
    agent.rpc = daemon.restart()
    assert "a.py was edited" in agent.finish()["block"]
    agent.call(*TESTS)
    agent.rpc = daemon.restart(kill=True)
    assert agent.finish() == {}


def test_checks_follow_an_agent_that_leaves_the_project(daemon, agent, add, project, tmp_path):
    (project / "lib/.git").mkdir(parents=True)
    add(command=["npm install"], mode="block")
    add("Leave the sources", edits=True, path=["/src/"], mode="block")
    add("Run the tests", finishWith=["pytest"])
    agent.rpc = daemon.restart()
    for folder, source in (project / "lib", "../src/a"), (tmp_path, "app/src/a"):
        agent.where["cwd"] = str(folder)
        assert "Use pnpm" in agent.call(*NPM)["block"]
        assert "matched `src/a`" in agent.call(*edit(source))["block"]
        assert "block" not in agent.call(*edit(project / "lib/src/a"))
        assert "lib/src/a was edited" in agent.finish()["block"]
        agent.ask()


def test_adding_the_same_text_again_loses_no_pattern(rpc, add):
    add(command=["npm install"], mode="block")
    add(command=["npm i", "npm install"])
    add(command=[], path=[])
    (lesson,) = rpc.call("lesson.list")["lessons"]
    assert (lesson["command"], lesson["mode"]) == (["npm install", "npm i"], "block")
