"""Starting, sharing and stopping a daemon."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import afterword
from afterword_common.home import address_file, socket_path
from tests.support import logs, needs
from tests.support.daemons import AFTERWORD, NEVER, end_daemon_of, is_owned, run, write_config
from tests.support.wire import Wire, eventually, line, request

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def test_eight_clients_starting_at_once_share_one_daemon(start, home):
    logs.write_log(home, "s", logs.turns(80))

    def rate_ten(first):
        with afterword.Client(home) as client:
            for number in range(first, first + 10):
                client.rate("s", f"a{number}", "negative", if_version=None)
            return client.info().pid

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(rate_ten, range(1, 81, 10)))) == 1
    end_daemon_of(home)
    assert len(start().rpc.ratings("s")) == 80


def test_a_second_daemon_names_the_owner_even_if_that_is_suspended(daemon, cli):
    socket = socket_path(str(daemon.home))
    inode = os.stat(socket).st_ino
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        refusal = cli("serve", code=3).stderr
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert f"pid {daemon.process.pid}" in refusal and "afterword connect" in refusal
    assert os.stat(socket).st_ino == inode
    assert daemon.connect().call("daemon.info")["pid"] == daemon.process.pid


def test_a_stale_socket_is_no_obstacle(daemon, home):
    daemon.rpc.create("s", logs.turn(1))
    daemon.kill()
    assert os.path.exists(address_file(str(home)))
    with afterword.Client(home) as client:
        assert len(list(client.events("s"))) == 6


def test_a_home_with_a_long_path(start, tmp_path):
    home = tmp_path / ("long" * 40)
    info = start(home=home).rpc.call("daemon.info")
    assert info["home"] == str(home) and len(info["socket"]) < 104
    assert json.loads(run(home, "status", "--json").stdout)["pid"] == info["pid"]


def test_stdio_from_a_file_without_a_last_newline(cli, tmp_path, start):
    append = request("session.append", {"sessionId": "s", "events": logs.turn(1)}, 2)
    path = tmp_path / "requests.jsonl"
    path.write_bytes(
        line(request("session.create", {"sessionId": "s"})) + b"\n \n" + line(append)[:-1]
    )
    with path.open() as file:
        replies = [
            json.loads(text) for text in cli("serve", "--stdio", stdin=file).stdout.splitlines()
        ]
    assert [(reply["id"], "result" in reply) for reply in replies] == [(1, True), (2, True)]
    assert len(start().rpc.events("s")) == 6


def test_stdio_flushes_and_unlocks_when_its_parent_is_killed(start, home):
    requests = line(request("session.create", {"sessionId": "s"}))
    requests += line(request("session.append", {"sessionId": "s", "events": logs.turn(1)}))
    command = [
        *AFTERWORD,
        "serve",
        "--stdio",
        "--home",
        str(home),
        "--flush-interval-ms",
        str(NEVER),
    ]
    script = f"""
import os, subprocess
child = subprocess.Popen({command!r}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child.stdin.write({requests!r}); child.stdin.flush()
child.stdout.readline(); child.stdout.readline()
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode in (-9, 9)
    eventually(lambda: not is_owned(home))
    assert len(start().rpc.events("s")) == 6


@pytest.mark.slow
def test_an_unread_debug_log_neither_blocks_nor_leaks(home):
    command = [*AFTERWORD, "serve", "--stdio", "--home", home, "--log-level", "debug"]
    with subprocess.Popen(command, **PIPES, stderr=subprocess.PIPE) as process:
        wire = Wire(process.stdout, process.stdin)
        wire.create("s", logs.turn(1, "private question"))
        wire.rate("s", "a1", note="private note")
        wire.call("command.execute", sessionId="s", line="/feedback private remark")
        for _ in range(5000):
            wire.call("command.list")
        wire.end_input()
        assert process.wait() == 0 and process.stdout.read() == b""
        logged = process.stderr.read()
    assert b"messageFeedback.put" in logged and b"private" not in logged


@pytest.mark.parametrize("command", [("serve", "--stdio"), ("connect",)])
def test_a_bom_and_crlf(cli, command):
    typed = "\ufeff" + json.dumps(request("daemon.info")) + "\r\n"
    assert json.loads(cli(*command, input=typed).stdout)["result"]["name"] == "afterword"


@pytest.mark.parametrize("has_read_it", [False, True])
def test_connect_fails_if_the_daemon_dies_with_a_request_unanswered(home, has_read_it):
    write_config(home, "")
    with socket.create_server(socket_path(str(home)), family=socket.AF_UNIX) as dying:
        pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
        relay = subprocess.Popen([*AFTERWORD, "connect"], **pipes)
        relay.stdin.write(line(request("daemon.info")))
        relay.stdin.close()
        with dying.accept()[0] as connection:
            assert connection.recv(1, socket.MSG_PEEK)
            while has_read_it and connection.recv(4096):
                pass
    with relay:
        assert b"The daemon stopped" in relay.stderr.read() and relay.wait() == 5


@pytest.mark.slow
def test_a_huge_event_is_stored_and_a_huger_line_is_skipped(start):
    needs.linux()
    daemon = start()
    daemon.rpc.write(b'{"jsonrpc":"2.0","id":"big","method":"session.append","params":{"x":"')
    for _ in range(100):
        daemon.rpc.write(b"x" * 2**20)
    daemon.rpc.write(b'"}}\n')
    refusal = daemon.rpc.receive()
    assert (refusal["id"], refusal["error"]["data"]["code"]) == ("big", "too-large")
    assert daemon.rpc.call("daemon.info")["name"] == "afterword"
    assert daemon.memory() < 100
    big = logs.mark(os.urandom(10_000_000).hex())
    daemon.rpc.create("s", [big])
    assert logs.unnumbered(daemon.restart().events("s")) == [big]


@pytest.mark.parametrize(
    "how", [signal.SIGTERM, signal.SIGINT, "daemon.shutdown", "afterword stop"]
)
def test_every_graceful_stop_flushes(start, cli, how):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s")
    assert daemon.rpc.append("s", logs.turn(1))["durableSeq"] == 0
    if how == "daemon.shutdown":
        assert daemon.rpc.call(how) == {}
    elif how == "afterword stop":
        cli("stop")
        assert not is_owned(daemon.home)
    else:
        daemon.process.send_signal(how)
    assert daemon.process.wait() == 0
    assert not os.path.exists(address_file(str(daemon.home)))
    assert len(start().rpc.events("s")) == 6


def test_a_daemon_started_on_demand_leaves_its_starter_and_exits_when_idle(home, cli, tmp_path):
    needs.linux()
    write_config(home, "idle_exit_seconds = 1")
    with afterword.Client(home) as client:
        pid = client.info().pid
        assert os.readlink(f"/proc/{pid}/cwd") == "/" and os.getsid(pid) != os.getsid(0)
        assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in (0, 1, 2)} == {os.devnull}
    eventually(lambda: not is_owned(home))
    eventually(lambda: "Stopped" in (home / "daemon.log").read_text())


def test_the_home_is_private(daemon):
    daemon.rpc.create("s", logs.turn(1))
    for path in (daemon.home, *daemon.home.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_a_home_that_others_may_write_to_is_refused(home, cli):
    home.mkdir()
    home.chmod(0o777)
    assert "chmod 700" in cli("serve", code=1).stderr
    assert "chmod 700" in cli("sessions", code=5).stderr


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"max_note_byte = 10", "max_note_byte"),
        (b"[digest]\nlocal = 'zh'", "local"),
        (b"[digest]\nmax_items = 'three'", "digest.max_items"),
        (b"[digest]\nlocale = 'zh-CN'", "en, zh"),
        (b"[sharing]\nmode = 'on'", "disabled, feedback-only, full"),
        (b"log_level = 'INFO'", "debug, error, info"),
        (b"flush_interval_ms = 0", "flush_interval_ms"),
        (b"max_note_bytes: 10", "line 1"),
        ("max_note_bytes = 10".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_stops_the_start_and_names_the_cause(home, cli, content, named):
    write_config(home, "")
    (home / "config.toml").write_bytes(content)
    message = cli("sessions", code=5).stderr
    assert "config.toml" in message and named in message


def test_flags_override_a_config_as_notepad_saves_it(home, start):
    write_config(home, "\ufeffmax_note_bytes = 10\r\nflush_interval_ms = 7\r\n")
    limits = start("--max-note-bytes", 20).rpc.call("daemon.info")["limits"]
    assert (limits["maxNoteBytes"], limits["flushIntervalMs"]) == (20, 7)
