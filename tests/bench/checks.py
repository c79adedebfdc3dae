"""The speed of checks. To run it on real histories: python -m tests.bench.checks FOLDER

FOLDER is searched for `.claude` and `.codex` folders, which are only read.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

from afterword_daemon.chat.actions import is_action_tool
from tests.bench import report
from tests.bench.attached import parse_every_line
from tests.bench.servers import Afterword, connected, encode, timed
from tests.conftest import AGENTS_VARIABLES

_PROGRAM = Path(sysconfig.get_path("scripts"), "afterword")
_PATTERNS_PER_LESSON = 10
_SAMPLED_CALLS = 2000
_USUAL_COMMANDS = ["git push --force*", "git commit", "npm install", "rm -rf", "go test -short"]
_USUAL_REGEXES = [r"\bpanic\(", r"console\.log\(", r"\bas any\b", "//nolint", r"(?i)\btodo\b"]


def measure(folder, sources, other_release=None):
    """Yield the measures. `other_release` is another `afterword` program, to compare attaching."""
    transcripts = [path for source in sources for path in source.rglob("*.jsonl")]
    size = sum(path.stat().st_size for path in transcripts)
    yield "history", "MB", [size / 1e6]
    server = Afterword(folder / "home")
    rivals = {"attach": server}
    if other_release:
        other = rivals["attach by the other release"] = Afterword(folder / "other")
        other.command = lambda: [other_release, "serve", "--stdio", "--home", other.home]
    for _, (name, each) in itertools.product(range(3), rivals.items()):
        shutil.rmtree(each.home, ignore_errors=True)
        with each:
            before = _cpu_seconds(each.process)
            yield name, "s", [timed(_attach, each, sources) / 1000]
            yield f"{name}, CPU", "s", [_cpu_seconds(each.process) - before]
    yield (
        "index, of the history's size",
        "%",
        [(server.home / "index.db").stat().st_size / size * 100],
    )
    yield "bare parse of the history", "ms", [timed(parse_every_line, transcripts)]
    with server:
        server.wait_until_indexed()
        sessions = server.call("session.list", limit=10_000)["sessions"]
        ((cwd, _),) = Counter(each["header"].get("cwd") for each in sessions).most_common(1)
        calls = _sample_calls(server, sessions, cwd)
        yield from _replays(server, cwd)
    for patterns in (200, 2000):
        with Afterword(folder / f"home-{patterns}") as fresh:
            yield from _hooks(fresh, patterns, calls, cwd, sources)


def _replays(server, cwd):
    """Each round has a pattern that never matches, so that no cached replay answers it."""
    for number in range(5):
        for flag, pattern in (("--command", "git commit"), ("--adds", r"\bpanic\(")):
            words = ["lesson", "try", flag, pattern, flag, f"unused{number}", "--cwd", cwd]
            command = [_PROGRAM, *words, "--home", server.home]
            yield (
                f"lesson try {flag}, largest project",
                "ms",
                [timed(subprocess.check_output, command)],
            )
    _add_lessons(server, 200, cwd)
    yield "lesson.list, 200 patterns", "ms", [timed(server.call, "lesson.list") for _ in range(5)]


def _hooks(server, patterns, calls, cwd, sources):
    _add_lessons(server, patterns, cwd)
    name = f"decision, {patterns:,} patterns"
    requests = [
        encode("hook.tool", sessionId="bench", cwd=cwd, tool=tool, input=arguments)
        for tool, arguments in calls
    ]
    server.send(requests[0])
    yield name, "ms", [timed(server.send, request) for request in requests]
    event = {"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": cwd}
    event |= {"tool_name": "Bash", "tool_input": {"command": "git status && git diff --stat"}}
    hook = [_PROGRAM, "hook", "--host", "claude", "--home", server.home]
    for _ in range(30):
        yield "bare python -c pass", "ms", [timed(subprocess.run, [sys.executable, "-c", "pass"])]
        took = timed(subprocess.check_output, hook, input=json.dumps(event).encode())
        yield f"tool hook's process, {patterns:,} patterns", "ms", [took]
    here, there = multiprocessing.Pipe()
    agent = multiprocessing.Process(target=_keep_asking, args=(server.home, requests, there))
    agent.start()
    _attach(server, sources)
    here.send("stop")
    yield f"{name}, during an attach", "ms", here.recv()
    agent.join()


def _keep_asking(home, requests, pipe):
    times = []
    with connected(home) as client:
        for request in itertools.cycle(requests):
            times.append(timed(client.send, request))
            if pipe.poll(0.01):
                return pipe.send(times)
    return None


def _add_lessons(server, patterns, cwd):
    """Half are command patterns. A few match real calls, and the others only resemble them."""
    programs = itertools.cycle(["git", "go", "npm", "gh", "docker", "make", "cargo", "rg"])
    for number in range(patterns // _PATTERNS_PER_LESSON):
        names = [f"word{number}x{n}" for n in range(_PATTERNS_PER_LESSON)]
        if number % 2:
            check = {"adds": [rf"\b{name}\s*\(" for name in names], "path": ["!*.md"]}
        else:
            check = {"command": [f"{next(programs)} {name}" for name in names]}
        if number < 2:
            check[next(iter(check))][:5] = _USUAL_REGEXES if number else _USUAL_COMMANDS
        server.call("lesson.add", text=f"Lesson {number}", cwd=cwd, **check)


def _sample_calls(server, sessions, cwd):
    """Return real commands and edits of one project."""
    calls = []
    for session in sessions:
        if session["header"].get("cwd") == cwd and len(calls) < _SAMPLED_CALLS:
            page = server.call("session.messages", sessionId=session["header"]["id"], limit=200)
            blocks = [block for each in page["messages"] for block in each["message"]["content"]]
            calls += [
                (block["name"], json.loads(block["arguments"]))
                for block in blocks
                if is_action_tool(block.get("name", "")) and block["arguments"].startswith("{")
            ]
    return calls


def _attach(server, sources):
    for source in sources:
        server.call("daemon.attach", path=str(source))
    server.wait_until_indexed()


def _cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.checks", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", metavar="PROGRAM", help="another release's `afterword`")
    args = parser.parse_args()
    sources = [path.resolve() for name in (".claude", ".codex") for path in args.folder.rglob(name)]
    if not sources:
        parser.error(f"{args.folder} has no .claude or .codex folder")
    measures = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        for name in [name for name in os.environ if name.startswith(AGENTS_VARIABLES)]:
            del os.environ[name]
        for name, unit, samples in measure(Path(scratch).resolve(), sources, args.against):
            measures.setdefault(name, report.Measure(unit, [])).samples.extend(samples)
    report.print_table({Afterword: measures})


if __name__ == "__main__":
    main()
