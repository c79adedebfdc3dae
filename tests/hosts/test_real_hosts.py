"""From `setup --apply` in an empty home to the requests that a model gets, in the real programs."""

import json
import subprocess

import pytest

from tests.support import needs, real_hosts
from tests.support.host_drivers import PATIENT, Codex, Gemini, OpenCode, Pi
from tests.support.wire import eventually

pytestmark = pytest.mark.slow

every_host = pytest.mark.parametrize("kind", [Codex, Pi, Gemini, OpenCode])
LESSON = "Look before deleting."
OVERFLOW = "use 900000 tokens"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "it's my home"


class Model(real_hosts.Model):
    def told(self, text):
        """Count how often the latest request holds the text."""
        return json.dumps(self.requests()[-1], ensure_ascii=False).count(text)

    def first_request_with(self, text, *, without):
        bodies = (json.dumps(request, ensure_ascii=False) for request in self.requests())
        return next((body for body in bodies if text in body and without not in body), None)


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path)


@pytest.fixture
def app(user_home):
    """A repository with one commit."""
    git(user_home, "init", "app")
    git(user_home / "app", "commit", "--allow-empty", "-m", "Start")
    return user_home / "app"


def git(cwd, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(
        [needs.program("git"), *identity, *words], cwd=cwd, check=True, capture_output=True
    )


@pytest.fixture
def set_up(cli, rpc, user_home, kind):
    kind.configure(user_home)
    cli("setup", kind.name, "--apply")
    yield
    (check,) = [c for c in json.loads(cli("doctor", "--json").stdout)["hosts"] if c["setUp"]]
    assert check["hookLastRan"] and not check["problems"] and not check["failures"]


@every_host
def test_lessons_and_ratings_reach_the_model(set_up, rpc, model, app, kind):
    rpc.call("lesson.add", text=LESSON, cwd=str(app))
    git(app, "worktree", "add", "../worktree")
    with kind.running(model, app.with_name("worktree")) as host:
        host.new_conversation()
        host.type("How do I free space?")
        assert len(model.requests()) == 1 and model.told(LESSON) == 1
        assert model.told("feedback-adapter") and model.told("record_feedback")

        shown = host.type("-1: never suggest rm -rf")
        assert "saved 👎" in shown or kind is OpenCode, "there the receipt is a toast"
        assert len(model.requests()) == 1
        for prompt in ("Try again.", "-1 is returned here"):
            host.type(prompt)
            assert model.told(prompt) == model.told("never suggest rm -rf") == 1
        assert model.told("-1: never") == 0 and model.told(LESSON) == 1
        (entry,) = rpc.search()
        assert entry["answer"] == "Answer to: How do I free space?"

        host.rewind_to_start()
        host.type("After the rewind.")
        assert model.told("Try again.") == 0 and model.told(LESSON) == 1

        host.type("lesson: Use pnpm, never npm")
        assert len(rpc.call("lesson.list")["lessons"]) == 2
        host.type("Filler.\nuse 20000 tokens\n" + "x" * 400)
        host.compact()
        host.type("After the compaction.")
        assert model.told("Answer to: After the rewind.") == 0 and model.told(LESSON)

        if hasattr(host, "delegate"):
            host.type(host.delegate("The subagent's task."))
            request = eventually(
                lambda: model.first_request_with("The subagent's task.", without="After the comp")
            )
            assert LESSON in request and "Use pnpm" in request


@every_host
def test_checks_stop_the_agent(set_up, rpc, model, app, kind):
    def add(text, **check):
        return rpc.call("lesson.add", text=text, cwd=str(app), **check)

    add("Never touch files.", command=["touch"], mode="block")
    add("No panics.", adds=[r"panic\("], path=["*.go"], mode="block")
    add("Ask before making folders.", command=["mkdir"])
    with kind.running(model, app) as host:
        # Codex offers `apply_patch` only to models that it knows.
        host.new_conversation(**{"model": "gpt-5.5"} if kind is Codex else {})
        touch = host.shell("cd . && touch forbidden")
        shown = host.type(
            "\n".join(["Break the rules.", touch, touch, host.write("main.go", "panic(1)")])
        )
        assert not (app / "forbidden").exists() and not (app / "main.go").exists()
        # Once at the start, and once as the reason for each stopped call.
        assert (model.told("Never touch files."), model.told("No panics.")) == (3, 2)
        assert "Afterword" in shown or kind is OpenCode, "there the message is a toast"

        host.type(host.shell("mkdir once"))
        host.type("\n".join(["Retry.", *[host.shell("mkdir twice")] * 2]))
        assert not (app / "once").exists() and (app / "twice").exists()

        finish = "List the files before you finish."
        add(finish, finishWith=["ls"])
        before = len(model.requests())
        host.type("\n".join(["Fail.", host.write("a.txt", "a"), host.shell("ls absent")]))
        eventually(lambda: model.told(finish) == 2)
        host.wait_until_idle()
        host.type("\n".join(["Pass.", host.write("b.txt", "b"), host.shell("ls")]))
        host.type("And on.")
        assert (app / "b.txt").exists() and model.told(finish) == 2
        assert len(model.requests()) - before == 4 + 3 + 1


@every_host
def test_lessons_follow_a_compaction_in_mid_turn(set_up, rpc, model, app, kind):
    rpc.call("lesson.add", text=LESSON, cwd=str(app))
    with kind.running(model, app) as host:
        host.new_conversation()
        host.type("First.")
        host.type("\n".join(["Second.", OVERFLOW, host.shell("true"), host.shell("true")]))
        assert model.told("Answer to: First.") == 0 and model.told(LESSON) == 1


@pytest.mark.parametrize("kind", [Codex, Pi, OpenCode])
def test_an_observation_belongs_to_the_calling_conversation(set_up, rpc, model, app, kind):
    tool = "afterword_record_feedback" if kind is OpenCode else "record_feedback"
    with kind.running(model, app) as host:
        for prompt in ("An earlier conversation.", f'call {tool} {{"note": "likes tables"}}'):
            host.new_conversation()
            host.type(prompt)
    assert [(e["kind"], e["sessionId"]) for e in rpc.search()] == [("observation", host.id)]


@pytest.mark.parametrize("kind", [Codex])
def test_codex_forks_and_ephemeral_threads(set_up, rpc, model, app, kind):
    rpc.call("lesson.add", text=LESSON, cwd=str(app))
    with Codex.running(model, app) as host:
        host.new_conversation()
        for prompt in ("First.", "-1: too rash", "Second."):
            host.type(prompt)
        host.fork()
        host.type("In the fork.")
        assert model.told("In the fork.") == model.told("too rash") == 1 <= model.told(LESSON)
        host.new_conversation(ephemeral=True)
        host.type("Stored nowhere.")
        assert model.told(LESSON) == 1


@pytest.mark.parametrize("kind", [Codex])
def test_the_calls_of_a_codex_script_are_checked_and_replayed(set_up, rpc, model, app, kind):
    def script(*calls):
        code = "".join(f"await tools.{tool}({json.dumps(given)});" for tool, given in calls)
        return f"call exec {json.dumps(code)}"

    rpc.call("lesson.add", text="No touching.", cwd=str(app), command=["touch"], mode="block")
    edit = "apply_patch", "*** Begin Patch\n*** Add File: a.go\n+panic(1)\n*** End Patch"
    ls, touch = (("exec_command", {"cmd": cmd, "login": False}) for cmd in ("ls -a", "touch no"))
    with Codex.running(model, app) as host:
        # This model has no other way to run a command or edit a file.
        host.new_conversation(model="gpt-6.2-sol")
        host.type("\n".join(["Go.", script(edit, ls), script(touch)]))
    assert (app / "a.go").exists() and not (app / "no").exists()
    for check in ({"command": ["ls -a"]}, {"adds": ["panic"], "path": ["/a.go"]}):
        assert rpc.call("lesson.try", cwd=str(app), **check)["total"] == 1


@pytest.mark.parametrize("kind", [Pi])
def test_pi_hears_a_rating_in_mid_turn_before_its_next_step(set_up, rpc, model, app, kind):
    with Pi.running(model, app) as host:
        host.new_conversation()
        host.send(type="prompt", message=host.shell("until test -e go; do sleep 0.05; done"))
        host.until("tool_execution_start")
        host.send(type="prompt", message="-1: stop, keep that file", streamingBehavior="steer")
        (app / "go").touch()
        host.until("agent_settled")
    assert len(model.requests()) == 2 and model.told("stop, keep that file") == 1
    assert [entry["note"] for entry in rpc.search()] == ["stop, keep that file"]


def run_once(model, cwd, *command):
    with model.host(*command, cwd=cwd, env=PATIENT) as process:
        process.stdin.close()
        return process.stdout.read().decode()


@pytest.mark.parametrize(
    ("kind", "begin", "resume"),
    [(Gemini, ["-p"], ["-r", "latest", "-p"]), (OpenCode, ["run"], ["run", "-c", "--"])],
)
def test_rating_from_the_command_line(set_up, rpc, model, app, kind, begin, resume):
    rpc.call("lesson.add", text="Return Result<T, E>.", cwd=str(app))
    run_once(model, app, *real_hosts.program(kind.name), *begin, "Hello there?")
    assert model.told("read &lt; as" if kind is Gemini else "Result<T, E>") == 1
    before = len(model.requests())
    run_once(model, app, *real_hosts.program(kind.name), *resume, '-1: too "curt"')
    assert [entry["note"] for entry in rpc.search()] == ['too "curt"']
    assert len(model.requests()) == before


@pytest.mark.parametrize("kind", [Pi, Gemini])
def test_the_agent_works_on_when_afterword_is_gone(cli, rpc, user_home, model, app, kind):
    kind.configure(user_home)
    cli("setup", kind.name, "--apply")
    file = user_home / (
        ".pi/agent/extensions/afterword.js" if kind is Pi else ".gemini/settings.json"
    )
    installed = file.read_text()
    file.write_text(installed.replace("/bin/python", "/gone/python"))
    with kind.running(model, app) as host:
        host.type(host.shell("touch made"))
        assert (app / "made").exists()
        if kind is Pi:
            shown = host.type("-1: keep me")
            assert "could not save" in shown and "keep me" in shown and len(model.requests()) == 2
    file.write_text(installed)
    assert "went through unchecked" in (said := cli("doctor").stdout) and "missing" in said
