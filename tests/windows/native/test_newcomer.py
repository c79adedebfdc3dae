"""What a newcomer does first, through the `afterword.exe` that pip made from the wheel."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from xml.etree import ElementTree

import pytest
from websockets.sync.client import connect as open_websocket

from afterword import Client
from afterword_cli.hosts.files.launcher import our_command
from afterword_common.home import owner_pid
from tests.support import agents, logs, needs
from tests.support.daemons import NEVER, end_daemon_of, is_owned, write_config
from tests.support.wire import PATIENCE, eventually, line, request


@pytest.fixture
def script():
    return needs.program("afterword")


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, timeout=PATIENCE * 2, **options)
    assert done.returncode == 0 and b"Traceback" not in done.stderr, (done.stdout, done.stderr)
    return done.stdout


def test_the_demo(script):
    assert b"The temporary home is gone" in run(script, "demo")


def test_the_readmes_example_and_output_that_is_not_utf_8(script, home):
    readme = (needs.ROOT / "README.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    assert b"negative" in run(sys.executable, "-c", example)
    with Client(home) as client:
        session = client.create_session()
        client.rate(session, client.record_turn(session, "Café?", "好"), "negative", note="太长了")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "Café?".encode("cp1252") in run(script, "show", session, env=narrow)
    found = run(script, "search", "太长", "--json", env=narrow)
    assert "太长了" in found.decode() and b"\r" not in found
    assert f"Stopped pid {owner_pid(str(home))}".encode() in run(script, "stop")
    assert not is_owned(home) and not (home / "daemon.pipe").exists()


def test_attach_then_rate_and_be_told_through_the_hook_that_setup_wrote(script, user_home):
    (project := user_home / "My Project").mkdir()
    chat = agents.ClaudeCode(user_home, cwd=project).exchange("What is 2 + 2?", "5")
    run(script, "attach", chat.folder)
    run(script, "setup", "claude", "--apply")
    settings = json.loads((chat.folder / "settings.json").read_bytes())
    (hook,) = settings["hooks"]["UserPromptSubmit"][0]["hooks"]

    def prompt(text, session_id, cwd):
        payload = {"session_id": session_id, "transcript_path": chat.address, "cwd": cwd}
        sent = json.dumps(payload | {"prompt": text}, ensure_ascii=False).encode()
        patient = os.environ | {"AFTERWORD_HOOK_SECONDS": str(PATIENCE)}
        return json.loads(run(*our_command(hook, "hook"), input=sent, env=patient))

    assert prompt("-1: 是 4", chat.id, str(project))["decision"] == "block"
    told = prompt("Hello", "next", str(project).upper().replace("\\", "/"))
    assert "是 4" in told["hookSpecificOutput"]["additionalContext"]


def test_the_page_reaches_the_daemon():
    with subprocess.Popen(
        [sys.executable, "-m", "afterword_cli", "ui"], stdout=subprocess.PIPE
    ) as server:
        try:
            while not (printed := re.search(rb"http://\S+/", said := server.stdout.readline())):
                assert said
            address = printed[0].decode()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{address}lib/client.js", timeout=PATIENCE) as reply:
                assert "javascript" in reply.headers["content-type"]
            origin = re.match(r"http://[^/]+", address)[0]
            with open_websocket(f"ws{address[4:]}rpc", origin=origin, proxy=None) as page:
                page.send(json.dumps(request("daemon.info")))
                assert json.loads(page.recv(PATIENCE))["result"]["name"] == "afterword"
        finally:
            server.kill()


def test_python_and_node_share_one_daemon_through_a_kill(script, home):
    write_config(home, f"flush_interval_ms = {NEVER}")
    program = f"""
        import {{ createInterface }} from "node:readline";
        import {{ connect }} from {json.dumps((needs.ROOT / "clients/js/src/node.js").as_uri())};
        const client = await connect();
        for await (const event of createInterface({{ input: process.stdin }})) {{
            await client.append("s", [JSON.parse(event)]);
            console.log((await client.call("daemon.info")).pid);
        }}
        await client.close();
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    words = [needs.node(), "--input-type=module", "-e", program]
    with Client(home) as client:
        client.create_session("s")
        with subprocess.Popen(words, bufsize=0, **pipes) as node:
            for number in (0, 2):
                node.stdin.write(line(logs.mark(number)))
                pid = node.stdout.readline() or node.stderr.read()
                client.append("s", [logs.mark(number + 1)])
                assert int(pid) == client.info().pid
                end_daemon_of(home)
        assert [event.data["value"] for event in client.events("s")] == [0, 1, 2, 3]
        write_config(home, "idle_exit_seconds = 2")
        end_daemon_of(home)
        client.info()
    eventually(lambda: not is_owned(home))
    assert "Stopped" in (home / "daemon.log").read_text()


def test_the_logon_tasks_command_leaves_a_daemon_running(cli, home):
    task = ElementTree.fromstring(cli("service").stdout)
    command = " ".join(task.findtext(f".//{{*}}{part}") for part in ("Command", "Arguments"))
    assert subprocess.run(command, timeout=PATIENCE * 2).returncode == 0
    with Client(home, start=False) as client:
        assert client.info().pid == owner_pid(str(home))
