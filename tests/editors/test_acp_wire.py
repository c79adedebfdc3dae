"""`afterword acp` line by line, with the test as both the editor and the agent."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from afterword_schemas.messages import message_text
from tests.support import agents, current_dsh, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import turn
from tests.support.wire import PATIENCE, eventually


class End:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def write(self, line):
        self.writer.write(line)
        self.writer.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive(self):
        return json.loads(self.reader.readline())


class Between:
    """A running proxy, with the session "s" open."""

    def __init__(self, process, connection, cwd):
        self.process, self._connection = process, connection
        self.editor = End(process.stdout, process.stdin)
        self.agent = End(connection.makefile("rb"), connection.makefile("wb"))
        self.editor.send(id=0, method="session/new", params={"cwd": str(cwd), "mcpServers": []})
        self.agent.send(id=self.agent.receive()["id"], result={"sessionId": "s"})
        assert self.editor.receive()["id"] == 0
        assert self.editor.receive()["method"] == "session/update"

    def type(self, *blocks):
        prompt = [text(block) if isinstance(block, str) else block for block in blocks]
        self.editor.send(id=1, method="session/prompt", params={"sessionId": "s", "prompt": prompt})

    def ask(self, *blocks):
        """The blocks that reach the agent."""
        self.type(*blocks)
        return self.agent.receive()["params"]["prompt"]

    def update(self, kind, **fields):
        params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
        self.agent.send(method="session/update", params=params)
        return self.editor.receive()["params"]["update"]

    def say(self, words, **fields):
        self.update("agent_message_chunk", content=text(words), **fields)

    def end_turn(self):
        self.agent.send(id=1, result={"stopReason": "end_turn"})
        assert self.editor.receive()["id"] == 1

    def turn(self, asked, answered):
        reached = self.ask(asked)
        self.say(answered)
        self.end_turn()
        return reached

    def command(self, line):
        self.type(line)
        reply = self.editor.receive()["params"]["update"]["content"]["text"]
        assert self.editor.receive()["result"] == {"stopReason": "end_turn"}
        return reply

    def end(self):
        """The agent exits. Returns the proxy's stderr."""
        self._connection.shutdown(socket.SHUT_WR)
        assert self.process.wait(PATIENCE) == 0
        return self.process.stderr.read().decode()


def text(words):
    return {"type": "text", "text": words}


def said(rpc, session_id="s"):
    entries = rpc.paged("session.messages", "messages", sessionId=session_id)
    return [words for entry in entries if (words := message_text(entry["message"]))]


@pytest.fixture
def between(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*flags):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.settimeout(PATIENCE)
            puppet = [Path(__file__).with_name("puppet_agent.py"), str(listener.getsockname()[1])]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [*AFTERWORD, "acp", *flags, "--", sys.executable, *puppet]
            process = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(process.kill)
            connection = stack.enter_context(listener.accept()[0])
            return Between(process, connection, tmp_path)

        yield start


ODD_LINES = [
    b'{ "jsonrpc":"2.0", "id":"x", "method":"_vendor/thing", "params":{"n":1.10,"e":1e999} }\r\n',
    '{"jsonrpc":"2.0","id":7,"result":{"中":"\\ud83d"},"extra":null}\n'.encode(),
    b'{"method":"session/prompt","id":[],"params":{"sessionId":{},"prompt":[3]}}\n',
    b'{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"new"}}}\n',
    b'{"method":"session/update","params":{"sessionId":"s","update":{"configOptions":3}}}\n',
    b'[{"jsonrpc":"2.0","method":"batched"}]\n',
    b"a banner, not JSON \xff\x1a\n",
    b"\n",
    b'{"big":"%s"}\n' % (b"x" * 3_000_000),
]


def test_lines_pass_byte_for_byte_and_commands_join_each_list(rpc, between):
    proxy = between()
    for line in ODD_LINES:
        for sender, receiver in [(proxy.editor, proxy.agent), (proxy.agent, proxy.editor)]:
            sender.write(line)
            assert receiver.reader.readline() == line
    for theirs in (["review", "feedback"], []):
        listed = [{"name": name, "description": "", "_meta": {"a": 1}} for name in theirs]
        got = proxy.update("available_commands_update", availableCommands=listed, more=1)
        assert got["more"] == 1
        assert got["availableCommands"][:-3] == listed[:1]
        assert [command["name"] for command in got["availableCommands"][-3:]] == [
            *("-1", "+1", "feedback")
        ]
    assert "Traceback" not in proxy.end()
    assert rpc.session_ids() == []


def test_untidy_turns_and_a_killed_proxy_leave_a_log_that_dsh_upgrades(rpc, between, home):
    proxy = between()
    notes = {"type": "resource", "resource": {"uri": "file:///p/notes.md", "text": "not typed"}}
    proxy.ask("see ", notes, {"type": "image", "mimeType": "image/png", "data": "AA=="})
    proxy.say("Two at once \ud83d", messageId="m")
    proxy.say("\ude00", messageId="m")
    for call in ("slow", "edit", "never"):
        proxy.update("tool_call", toolCallId=call, title=call)
    diff = {"type": "diff", "path": "/p/a", "oldText": "old\n", "newText": "new\n"}
    proxy.update("tool_call_update", toolCallId="edit", status="completed", content=[diff])
    proxy.say("Meanwhile.", messageId="m")
    proxy.update("tool_call_update", toolCallId="slow", status="failed", rawOutput={"exit": 1})
    for piece in ("still ", "running"):
        meta = {"terminal_output": {"terminal_id": "t", "data": piece}}
        proxy.update("tool_call_update", toolCallId="server", _meta=meta)
    proxy.end_turn()
    proxy.say("Said outside any turn.")
    proxy.ask("cut short")
    eventually(lambda: "s" in rpc.session_ids() and "cut short" in said(rpc))
    proxy.process.kill()

    proxy = between()
    proxy.ask("again")
    proxy.say("Half an ans", messageId="m")
    proxy.end()

    found = [entry["message"] for entry in rpc.paged("session.messages", "messages", sessionId="s")]
    typed = [message_text(m) for m in found if m["source"]["kind"] == "user"]
    assert typed == ["see \n[@notes.md](file:///p/notes.md)\n[image/png]", "cut short", "again"]
    answers = {m["id"]: message_text(m) for m in found if m["role"] == "assistant"}
    assert list(answers.values()) == ["Two at once 😀", "Meanwhile.", "Half an ans"]
    results = [m["content"][0] for m in found if m["source"]["kind"] == "tool"]
    assert [(r["isError"], r["content"][0]["text"].splitlines()[-1]) for r in results] == [
        *((True, '{"exit": 1}'), (False, "+new"), (True, "The call did not finish.")),
        (True, "still running"),
    ]
    ends = [e["data"]["reason"]["kind"] for e in rpc.events("s") if e["type"] == "turn/end"]
    assert ends == ["completed", "interrupted", "interrupted"]
    assert current_dsh.upgraded(home, "s")


def test_a_command_that_the_editor_ran_is_recorded_with_its_output(rpc, between):
    proxy = between()
    proxy.ask("test it")
    terminal = {"type": "terminal", "terminalId": "t"}
    proxy.update("tool_call", toolCallId="c", title="make", content=[terminal])
    for output in ("1 pa", "1 passed"):
        # Each side numbers its own requests, so this id is also the prompt's.
        read = {"sessionId": "s", "terminalId": "t"}
        proxy.agent.send(id=1, method="terminal/output", params=read)
        proxy.editor.send(id=proxy.editor.receive()["id"], result={"output": output})
        assert proxy.agent.receive()["result"] == {"output": output}
    proxy.update("tool_call_update", toolCallId="c", status="completed")
    proxy.end_turn()
    assert proxy.end() == ""
    (result,) = [e["data"]["message"] for e in rpc.events("s") if e["type"] == "tool/result"]
    assert result["content"][0]["content"] == [text("1 passed")]


@pytest.mark.slow
def test_without_a_daemon_the_talk_goes_on_and_is_recorded_later(between, home):
    home.write_text("in the way")
    proxy = between("--digest")
    assert proxy.turn("one", "first") == [text("one")]
    assert "Your note: wrong" in proxy.command("-1: wrong")
    assert "Your remark: slow" in proxy.command("/feedback slow")
    home.unlink()
    eventually(lambda: (home / "sessions").is_dir() and any((home / "sessions").iterdir()))
    assert '👎 for "first"' in proxy.command("-1: wrong")
    assert "afterword acp: " in proxy.end()


@pytest.mark.slow
def test_a_frozen_or_killed_daemon_holds_nothing_up_and_loses_nothing(daemon, between):
    proxy = between("--digest")
    proxy.turn("one", "first")
    proxy.command("-1: wrong")
    daemon.process.send_signal(signal.SIGSTOP)
    assert proxy.turn("two", "second") == [text("two")]
    assert proxy.turn("three", "third") == [text("three")]
    daemon.kill()
    rpc = eventually(daemon.try_connect)
    eventually(lambda: said(rpc) == ["one", "first", "two", "second", "three", "third"])
    assert "wrong" in proxy.turn("four", "fourth")[1]["text"]


def test_an_attached_transcript_stays_the_only_record(rpc, between, user_home, tmp_path):
    agents.Codex(user_home).exchange("other", "conversation")
    rpc.call("daemon.attach", path=str(user_home / ".codex"))
    proxy = between("--digest")
    proxy.ask("/status")
    proxy.say("All is well.")
    proxy.end_turn()
    proxy.ask("one")
    codex = agents.Codex(user_home, "s", tmp_path).exchange("one", "first")
    proxy.say("first")
    proxy.end_turn()
    assert '👎 for "first"' in proxy.command("-1: wrong")
    assert "wrong" in proxy.turn("two", "second")[1]["text"]
    codex.exchange("two", "second")
    proxy.end()
    codex.exchange("in a terminal", "third")

    (listed,) = rpc.call("session.list", cwd=str(tmp_path))["sessions"]
    assert (listed["header"]["id"], listed["agent"]) == ("s", "codex")
    assert said(rpc) == ["one", "first", "two", "second", "in a terminal", "third"]
    assert [item["note"] for item in rpc.ratings("s")] == ["wrong"]


def test_a_kept_copy_keeps_its_ratings_and_the_talk_goes_on_beside_it(rpc, between, user_home):
    codex = agents.Codex(user_home, "s").exchange("one", "first")
    rpc.call("daemon.attach", path=str(codex.folder))
    rpc.rate("s", rpc.message_ids("s")[-1], note="wrong")
    rpc.call("daemon.detach", path=str(codex.folder))
    proxy = between()
    proxy.turn("two", "second")
    assert '👍 for "second"' in proxy.command("+1:")
    assert (said(rpc), said(rpc, "s-continued")) == (["one", "first"], ["two", "second"])
    assert rpc.session_ids(parentSession="s") == ["s-continued"]
    assert len(rpc.search(kind="rating")) == 2


def acp(*words, **options):
    command = [*AFTERWORD, "acp", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


def test_the_agents_words_stderr_and_exit_code_pass_through(rpc):
    script = "import sys; print(sys.argv[1:], input()); print('oops', file=sys.stderr); sys.exit(7)"
    done = acp("--", sys.executable, "-c", script, "--home", "--", "--digest", input="hi\n")
    assert (done.returncode, done.stderr) == (7, "oops\n")
    assert done.stdout == "['--home', '--', '--digest'] hi\n"
    missing = acp("--", "no-such-agent")
    assert missing.returncode == 127
    assert "Cannot find the agent 'no-such-agent'" in missing.stderr
    assert acp("--digest").returncode == 2


def test_an_agent_that_is_run_to_log_in_has_the_terminal(home):
    script = "import os, sys; sys.exit(7 if os.isatty(0) and os.isatty(1) else 1)"
    command = [*AFTERWORD, "acp", "--digest", "--", sys.executable, "-c", script, "--login"]
    ours, theirs = needs.module("pty").openpty()
    with open(ours, "rb"), open(theirs, "rb"):
        assert subprocess.call(command, stdin=theirs, stdout=theirs, timeout=PATIENCE) == 7
    assert not home.exists()


def test_a_remark_is_answered_though_the_editor_has_closed_its_end(rpc):
    file = {"type": "resource_link", "name": "a.py", "uri": "file:///a.py"}
    params = {"sessionId": "s", "prompt": [file, text("/feedback see "), file]}
    request = json.dumps({"id": 1, "method": "session/prompt", "params": params})
    done = acp("--", sys.executable, "-c", "import sys; print(sys.stdin.read())", input=request)
    assert "end_turn" in done.stdout and "session/prompt" not in done.stdout
    assert [entry["note"] for entry in rpc.search()] == ["see [@a.py](file:///a.py)"]


def test_the_agents_own_hook_does_not_give_the_digest_again(rpc):
    rpc.create("s", turn(1))
    rpc.rate("s", "a1", note="wrong")
    event = json.dumps({"session_id": "s", "prompt": "two"})
    assert acp("--digest", "--", *AFTERWORD, "hook", input=event).stdout == ""
    assert "wrong" in acp("--", *AFTERWORD, "hook", input=event).stdout


def test_a_signal_reaches_the_agent_and_what_it_had_said_is_kept(rpc, between):
    proxy = between()
    proxy.ask("one")
    proxy.say("Half")
    proxy.process.terminate()
    assert proxy.process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert said(rpc) == ["one", "Half"]
