"""From `setup --apply` in an empty home to a model that has been told, in the real programs."""

import contextlib
import functools
import json

import pytest

from tests.support import real_hosts
from tests.support.wire import Wire

PATIENT = {"AFTERWORD_HOOK_SECONDS": "25"}


@pytest.fixture
def home(tmp_path):
    return tmp_path / "it's my home"


class Codex:
    name, configure, words = "codex", real_hosts.configure_codex, ["app-server"]

    def __init__(self, process, cwd):
        self.wire, self.cwd = Wire(process.stdout, process.stdin), str(cwd)
        self.wire.call("initialize", clientInfo={"name": "test", "version": "1"})
        self.wire.send({"method": "initialized"})
        (hook,) = self.wire.call("hooks/list", cwds=[self.cwd])["data"][0]["hooks"]
        assert hook["trustStatus"] == "untrusted" and hook["additionalContextLimit"]
        # What the user does under /hooks.
        trust = {hook["key"]: {"trusted_hash": hook["currentHash"]}}
        edit = {"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}
        self.wire.call("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def new_conversation(self):
        self.id = self.wire.call("thread/start", cwd=self.cwd)["thread"]["id"]
        # Codex would go on without the tools after a second, which a busy machine can take.
        ready = {"name": "afterword", "status": "ready", "threadId": self.id}
        self._until(lambda message: ready.items() <= message["params"].items())

    def fork(self):
        self.id = self.wire.call("thread/fork", threadId=self.id)["thread"]["id"]

    def compact(self):
        self.wire.call("thread/compact/start", threadId=self.id)
        self._until(lambda message: message["method"] == "turn/completed")

    def type(self, text):
        """What the user is shown."""
        self.wire.call("turn/start", threadId=self.id, input=[{"type": "text", "text": text}])
        shown = self._until(lambda message: message["method"] == "turn/completed")
        return json.dumps(shown, ensure_ascii=False)

    def _until(self, is_last):
        seen, waiting = [], self.wire.notifications
        while not seen or not is_last(seen[-1]):
            seen.append(waiting.pop(0) if waiting else self.wire.receive())
        return seen


class Pi:
    name, configure, words = "pi", real_hosts.configure_pi, ["--mode", "rpc"]

    def __init__(self, process, cwd):
        self.wire = Wire(process.stdout, process.stdin)

    def new_conversation(self):
        self._command(type="new_session")
        self.id = self._command(type="get_state")[-1]["data"]["sessionId"]

    def type(self, text):
        shown = self._command(type="prompt", message=text)
        if shown[-1]["data"]["disposition"] == "started":
            shown += self._until("agent_settled")
        return json.dumps(shown, ensure_ascii=False)

    def _command(self, **command):
        self.wire.send(command)
        return self._until("response")

    def _until(self, kind):
        seen = [self.wire.receive()]
        while seen[-1]["type"] != kind:
            seen.append(self.wire.receive())
        return seen


@contextlib.contextmanager
def running(kind, model, cwd):
    with model.host(*real_hosts.program(kind.name), *kind.words, cwd=cwd, env=PATIENT) as process:
        yield kind(process, cwd)


def times_told(model, text):
    """How often the model's latest request holds it."""
    return json.dumps(model.requests()[-1], ensure_ascii=False).count(text)


@pytest.mark.parametrize("kind", [Codex, Pi])
def test_a_rating_costs_no_request_and_reaches_the_next_turn(
    cli, rpc, user_home, tmp_path, app, kind
):
    model = real_hosts.Model(tmp_path)
    told = functools.partial(times_told, model)
    kind.configure(user_home)
    cli("setup", kind.name, "--apply")
    with running(kind, model, app) as host:
        host.new_conversation()
        host.type("How do I free space?")
        assert told("[User feedback] ") == 0
        assert told("feedback-adapter") and told("record_feedback")

        shown = host.type("-1: never suggest rm -rf")
        assert "saved 👎" in shown and "Answer to: How do I free space?" in shown
        assert len(model.requests()) == 1

        for prompt in ("Try again.", "-1 is returned here"):
            host.type(prompt)
            assert told(prompt) == told("[User feedback] ") == told("never suggest rm -rf") == 1
        assert told("-1: never") == 0 and len(model.requests()) == 3

        first = host.id
        cli("lesson", "add", "Look before deleting.", cwd=app)
        host.new_conversation()
        for prompt in ("Something else.", 'call record_feedback {"note": "likes tables"}'):
            host.type(prompt)
            assert told("Look before deleting.") == 1 and told("Try again.") == 0

    entries = rpc.call("feedback.search")["entries"]
    assert [(entry["kind"], entry["sessionId"], entry["note"]) for entry in entries] == [
        ("observation", host.id, "likes tables"),
        ("rating", first, "never suggest rm -rf"),
    ]
    (check,) = [c for c in json.loads(cli("doctor", "--json").stdout)["hosts"] if c["setUp"]]
    assert check["hookLastRan"] and not check["problems"] and not check["notes"]


def test_a_codex_fork_is_told_nothing_twice_and_a_compaction_brings_the_lessons_back(
    cli, rpc, user_home, tmp_path, app
):
    model = real_hosts.Model(tmp_path)
    told = functools.partial(times_told, model)
    Codex.configure(user_home)
    cli("setup", "codex", "--apply")
    rpc.call("lesson.add", text="Look before deleting.", cwd=str(app))
    with running(Codex, model, app) as host:
        host.new_conversation()
        for prompt in ("First.", "-1: too rash", "Second."):
            host.type(prompt)
        host.fork()
        host.type("In the fork.")
        assert told("In the fork.") == told("too rash") == told("Look before deleting.") == 1
        host.compact()
        for prompt in ("After the compaction.", "And on."):
            host.type(prompt)
            assert told("Look before deleting.") == 1


def test_pi_gives_the_note_back_when_afterword_is_gone(cli, rpc, user_home, tmp_path, app):
    model = real_hosts.Model(tmp_path)
    Pi.configure(user_home)
    cli("setup", "pi", "--apply")
    extension = user_home / ".pi/agent/extensions/afterword.js"
    extension.write_text(extension.read_text().replace('COMMAND = ["', 'COMMAND = ["/gone'))
    with running(Pi, model, app) as host:
        assert "Answer to: Hello?" in host.type("Hello?")
        shown = host.type("-1: keep me")
    assert "could not save" in shown and "keep me" in shown and len(model.requests()) == 1
