"""One interface to the real agents: type a prompt, compact, rewind, and script their tools.

`shell`, `write` and `delegate` return a line that makes the mock model call that tool.
"""

import contextlib
import json
import re
import subprocess
import sys
import time

from tests.support import http_relay, needs, real_hosts
from tests.support.wire import Wire, eventually

PATIENT = {"AFTERWORD_HOOK_SECONDS": "25"}


def call(tool, **arguments):
    return f"call {tool} {json.dumps(arguments)}"


class Driver:
    """`type` returns what the user is shown, once the agent has finished."""

    @classmethod
    @contextlib.contextmanager
    def running(cls, model, cwd):
        with model.host(*cls.command(), cwd=cwd, env=PATIENT) as process:
            yield cls(Wire(process.stdout, process.stdin), str(cwd))

    def __init__(self, wire, cwd):
        self.wire, self.cwd = wire, cwd

    def wait_until_idle(self):
        """Wait for an agent that was sent back after `type` had returned. Most never are."""


class Codex(Driver):
    name, configure = "codex", real_hosts.configure_codex

    @staticmethod
    def command():
        return [*real_hosts.program("codex"), "app-server"]

    def __init__(self, wire, cwd):
        super().__init__(wire, cwd)
        wire.call("initialize", clientInfo={"name": "test", "version": "1"})
        wire.send({"method": "initialized"})
        (listed,) = wire.call("hooks/list", cwds=[cwd])["data"]
        assert listed["warnings"] == listed["errors"] == [], listed["warnings"]
        # What the user does under /hooks.
        trust = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        edit = {"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}
        wire.call("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def new_conversation(self, **options):
        # Codex's own sandbox needs user namespaces, which a CI machine may not allow.
        options |= {"cwd": self.cwd, "approvalPolicy": "never", "sandbox": "danger-full-access"}
        self.id = self.wire.call("thread/start", **options)["thread"]["id"]
        # Codex would go on without the tools after a second, which a busy machine can take.
        ready = {"name": "afterword", "status": "ready", "threadId": self.id}
        self._until(lambda message: ready.items() <= message["params"].items())

    def type(self, text):
        self.wire.call("turn/start", threadId=self.id, input=[{"type": "text", "text": text}])
        return json.dumps(self._until(self._ends_turn), ensure_ascii=False)

    def fork(self):
        self.id = self.wire.call("thread/fork", threadId=self.id)["thread"]["id"]

    def compact(self):
        self.wire.call("thread/compact/start", threadId=self.id)
        self._until(self._ends_turn)

    def rewind_to_start(self):
        turns = self.wire.call("thread/turns/list", threadId=self.id, sortDirection="asc")["data"]
        self.wire.call("thread/revert", threadId=self.id, beforeTurnId=turns[0]["id"])

    def shell(self, command):
        return call("exec_command", cmd=command, login=False)

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return f"call apply_patch {json.dumps(patch)}"

    def delegate(self, task):
        return call("spawn_agent", message=task)

    def _ends_turn(self, message):
        return message["method"] == "turn/completed" and message["params"]["threadId"] == self.id

    def _until(self, is_last):
        seen, waiting = [], self.wire.notifications
        while not seen or not is_last(seen[-1]):
            seen.append(waiting.pop(0) if waiting else self.wire.receive())
        return seen


class Pi(Driver):
    name, configure = "pi", real_hosts.configure_pi

    @staticmethod
    def command():
        # Only an extension can make pi go back in its tree without the terminal UI.
        rewind = needs.ROOT / "tests/support/pi_rewind.js"
        return [*real_hosts.program("pi"), "--mode", "rpc", "--extension", rewind]

    def new_conversation(self):
        self.send(type="new_session")
        self.id = self.send(type="get_state")[-1]["data"]["sessionId"]

    def type(self, text):
        shown = self.send(type="prompt", message=text)
        if shown[-1]["data"]["disposition"] == "started":
            shown += self.until("agent_settled")
        return json.dumps(shown, ensure_ascii=False)

    def compact(self):
        assert (response := self.send(type="compact")[-1])["success"], response

    def rewind_to_start(self):
        self.type("/rewind-to-start")

    def shell(self, command):
        return call("bash", command=command)

    def write(self, path, text):
        return call("write", path=path, content=text)

    def send(self, **command):
        self.wire.send(command)
        return self.until("response")

    def until(self, kind):
        seen = [self.wire.receive()]
        while seen[-1]["type"] != kind:
            seen.append(self.wire.receive())
        return seen


class OpenCode(Driver):
    name, configure = "opencode", real_hosts.configure_opencode

    @staticmethod
    def command():
        serve = [*real_hosts.program("opencode"), "serve", "--hostname", "127.0.0.1"]
        return [sys.executable, http_relay.__file__, 4096, *serve, "--port", 4096]

    def new_conversation(self):
        # With a title, OpenCode does not ask the model for one.
        self.id = self._request("POST", "/session", title="Test")["id"]

    def type(self, text):
        parts = [{"type": "text", "text": text}]
        answer = self._request("POST", f"/session/{self.id}/message", parts=parts)
        self.wait_until_idle()
        return json.dumps(answer, ensure_ascii=False)

    def wait_until_idle(self):
        eventually(lambda: self.id not in self._request("GET", "/session/status"))

    def compact(self):
        self._request("POST", f"/session/{self.id}/summarize", providerID="mock", modelID="mock")

    def rewind_to_start(self):
        first = self._request("GET", f"/session/{self.id}/message")[0]["info"]["id"]
        self._request("POST", f"/session/{self.id}/revert", messageID=first)

    def shell(self, command):
        return call("bash", command=command)

    def write(self, path, text):
        return call("write", filePath=f"{self.cwd}/{path}", content=text)

    def delegate(self, task):
        return call("task", description="Task", prompt=task, subagent_type="general")

    def _request(self, method, path, **body):
        self.wire.send([method, path, body])
        return self.wire.receive()


class Gemini:
    """The terminal UI in tmux, since nothing else can compress or rewind."""

    name, configure = "gemini", real_hosts.configure_gemini
    _IDLE = "Type your message"

    @classmethod
    @contextlib.contextmanager
    def running(cls, model, cwd):
        # An abstract socket would not cross the network namespace, and a long path does not fit.
        tmux = [needs.program("tmux"), "-u", "-f", "/dev/null", "-S", "../tmux.sock"]
        gemini = [*real_hosts.program("gemini"), "--yolo"]
        with model.host(*tmux, "-D", cwd=cwd, env=PATIENT | {"LANG": "C.UTF-8"}):
            eventually((cwd.parent / "tmux.sock").exists)
            driver = cls(tmux, cwd)
            try:
                driver._tmux("new-session", "-d", "-x", "200", "-y", "500", "-c", cwd, *gemini)
                driver._wait_for("1 MCP server")
                driver.wait_until_idle()
                yield driver
            finally:
                print(re.sub(r"[ ▄▀─]{3,}", "  ", driver._screen()).strip())
                driver._tmux("kill-server")

    def __init__(self, tmux, cwd):
        self._command, self.cwd, self._prompts = tmux, cwd, []

    def new_conversation(self):
        """Do nothing: the UI starts in a new conversation, and no test needs a second."""

    def type(self, text):
        """Type a prompt whose first line is new to this conversation."""
        self._enter(text)
        if text.startswith("-1:"):
            self._wait_for("Afterword saved")
        else:
            self._prompts.append(text.splitlines()[0])
            self._wait_for(f"Answer to: {self._prompts[-1]}")
        self.wait_until_idle()
        return self._screen()

    def wait_until_idle(self):
        eventually(lambda: "Ready" in self._tmux("display-message", "-p", "#{pane_title}"))

    def compact(self):
        self._enter("/compress")
        self._wait_for("Chat history compressed")

    def rewind_to_start(self):
        self._enter("/rewind")
        self._wait_for("Stay at current position")
        for prompt in reversed(self._prompts):
            self._tmux("send-keys", "Up")
            self._wait_for(f"● {prompt}")
        self._tmux("send-keys", "Enter")
        self._wait_for("Confirm Rewind")
        self._tmux("send-keys", "Enter")
        eventually(lambda: not re.search("Confirm Rewind|Answer to", self._screen()))
        # The first prompt is put back into the input box.
        self._tmux("send-keys", "C-u")
        self._wait_for(self._IDLE)

    def shell(self, command):
        return call("run_shell_command", command=command)

    def write(self, path, text):
        return call("write_file", file_path=path, content=text)

    def delegate(self, task):
        return call("invoke_agent", agent_name="generalist", prompt=task)

    def _enter(self, text):
        self._tmux("set-buffer", "--", text)
        self._tmux("paste-buffer", "-p")
        eventually(lambda: self._IDLE not in self._screen())
        # Gemini CLI takes an Enter within 40 ms of a paste as part of it. No output marks the end.
        time.sleep(0.4)
        self._tmux("send-keys", "Enter")

    def _wait_for(self, text):
        eventually(lambda: text in self._screen())

    def _screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def _tmux(self, *words):
        return subprocess.check_output([*self._command, *words], cwd=self.cwd, text=True)
