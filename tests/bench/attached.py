"""Afterword alone, reading what other programs wrote. Each function yields measures."""

import json
import shutil
import time

import msgspec

from afterword_cli.hosts.files.launcher import Launcher
from tests.bench.conversation import write_home
from tests.bench.probes import idle_cpu, memory_samples, pings_during
from tests.bench.servers import PROGRAM, Afterword, bare_python, time_process, timed
from tests.bench.transcripts import Transcript, write_claude_home
from tests.support import agents

_PROJECT = "/work-area/project-7"
_IDLE_SECONDS = 10


def rated_home(folder, size):
    count, dsh = size(10_000), folder / "dsh"
    write_home(dsh, count, ratings_each=10)
    ratings = f"{count * 10:,} ratings"
    with Afterword(folder / "home") as server:
        times, took = pings_during(server.home, server.call, "daemon.attach", path=str(dsh))
        yield f"first attach of {count:,} DSH sessions with {ratings}", "s", [took / 1000]
        yield "another's append during that attach", "ms", times
        groups = server.call("feedback.stats", groupBy="model")["groups"]
        assert sum(group["positive"] + group["negative"] for group in groups) == count * 10
        for name, filters in {
            "first page": {},
            "a word in no note": {"query": "zeppelin"},
            "one project": {"cwd": _PROJECT, "rating": "negative"},
        }.items():
            yield f"search of {ratings}, {name}", "ms", _times(server, "feedback.search", **filters)
        for name, params in {
            "by model": {"groupBy": "model"},
            "by project": {"groupBy": "project"},
            "by day": {"groupBy": "day"},
            "with a text filter": {"groupBy": "project", "query": "the"},
        }.items():
            yield f"stats of {ratings}, {name}", "ms", _times(server, "feedback.stats", **params)
        for kind in (agents.ClaudeCode, agents.Codex, agents.Gemini, agents.Pi, agents.OpenCode):
            writer = kind(folder / "user").exchange("A question", "An answer")
            server.call("daemon.attach", path=str(writer.folder))
    with server:
        yield "first search after a restart", "ms", [timed(server.call, "feedback.search")]
        server.wait_until_indexed()
        yield "idle CPU, every agent attached", "%", [idle_cpu(server.process, _IDLE_SECONDS)]
        server.call("session.watch")
        yield "idle CPU, the same with a watcher", "%", [idle_cpu(server.process, _IDLE_SECONDS)]


def claude_home(folder, size, given=None):
    source = given or write_claude_home(folder / "user", size(500_000_000))
    paths = list(source.glob("projects/**/*.jsonl"))
    total = sum(path.stat().st_size for path in paths)
    yield "Claude Code home", "MB", [total / 1e6]
    server = Afterword(folder / "home")

    def bare_parse():
        return "bare parse of its every line", "s", [timed(parse_every_line, paths) / 1000]

    def attach():
        server.call("daemon.attach", path=str(source))
        while server.call("session.search", query="the", limit=1).get("indexing"):
            time.sleep(0.1)

    for _ in range(3):
        shutil.rmtree(server.home, ignore_errors=True)
        yield bare_parse()
        with server, memory_samples(server.process) as memory:
            times, took = pings_during(server.home, attach)
        yield bare_parse()
        yield "attaching it, search index included", "s", [took / 1000]
        yield "peak memory meanwhile", "MiB", [max(memory, default=0)]
        yield "another's append meanwhile", "ms", times
    with server:
        yield "a restart, until all is listed", "s", [timed(server.wait_until_indexed) / 1000]
        for name, params in {
            "a rare word": {"query": "needle7"},
            "a common word": {"query": "the"},
            "two words in one project": {"query": "the class", "cwd": _PROJECT},
        }.items():
            yield f"session.search, {name}", "ms", _times(server, "session.search", **params)
        yield from _listing_commands(server)
    stored = sum(path.stat().st_size for path in server.home.glob("*.db*"))
    yield "its index, of the source's size", "%", [stored / total * 100]


def hook(folder, size):
    transcript, left = Transcript(folder / "user", 1), size(50_000_000)
    while left > 0:
        left -= transcript.grow(turns=10)
    event = {"hook_event_name": "UserPromptSubmit", "cwd": transcript.cwd}
    event |= {"session_id": transcript.id, "transcript_path": str(transcript.path)}
    where = f"on a transcript of {size(50):,} MB that has just grown"

    def submit(prompt, expect):
        # The work that an earlier prompt set off is over by the time that a person types the next.
        time.sleep(0.3)
        transcript.grow(turns=1)
        payload = json.dumps(event | {"prompt": prompt}).encode()
        return [time_process(*command, input=payload, expect=expect)]

    with Afterword(folder / "home") as server:
        server.call("daemon.attach", path=str(transcript.folder))
        command = Launcher.installed(str(server.home)).hook("claude")
        for number in range(30):
            yield f"`-1:` in the hook, {where}", "ms", submit(f"-1: wrong {number}", b'"block"')
            yield f"the prompt hook, {where}", "ms", submit("Go on.", b"wrong %d" % number)
            time.sleep(0.3)
            yield bare_python("the hook")


def _listing_commands(server):
    for number in range(10):
        server.call("lesson.add", text=f"Follow rule number {number}", scope="global")
    commands = {"sessions": b"Session", "find the": b"session", "lesson list": b"Follow rule"}
    for _ in range(20):
        for words, expect in commands.items():
            took = time_process(PROGRAM, *words.split(), "--home", server.home, expect=expect)
            yield f"afterword {words}", "ms", [took]
        yield bare_python("commands")


def _times(server, method, **params):
    return [timed(server.call, method, **params) for _ in range(20)]


def parse_every_line(paths):
    decode = msgspec.json.Decoder().decode
    for path in paths:
        for line in path.read_bytes().splitlines():
            try:
                decode(line)
            except msgspec.DecodeError:
                continue


WORK = [rated_home, claude_home, hook]
