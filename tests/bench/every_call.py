"""Times each command, and each method through the CLI, the Python client and the JavaScript client.

It prints medians in milliseconds, for a tiny home and for one with real histories attached. Every
home is temporary, and the histories are only read. Needs Linux and Node.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import msgspec

from afterword import AfterwordError, Client
from afterword_cli.command_table import COMMANDS
from afterword_cli.hosts.files.launcher import Launcher
from afterword_schemas.methods import METHODS
from tests.bench.cases import Cases
from tests.bench.probes import empty_user_home, prepare_process
from tests.bench.report import figure
from tests.bench.servers import PROGRAM, Afterword, bare_python, time_process
from tests.bench.transcripts import write_claude_home
from tests.support import needs


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.every_call", description=__doc__)
    option = parser.add_argument
    option("--history", nargs="+", type=Path, metavar="FOLDER", help="agents' folders to attach")
    option("--repeats", type=int, default=5, metavar="N", help="of each call (default: 5)")
    option("--match", default="", metavar="TEXT", help="only the calls with this in their name")
    args = parser.parse_args()
    prepare_process()
    node, homes = needs.node(), {"tiny": []}
    if args.history:
        homes["real"] = [folder.resolve() for folder in args.history]
    # So that no command finds and runs an agent that is installed here.
    os.environ["PATH"] = str(PROGRAM.parent)
    commands, methods = {}, {}
    for label, histories in homes.items():
        with empty_user_home() as folder, contextlib.chdir(folder):
            os.environ["AFTERWORD_HOME"] = str(folder / "home")
            with Afterword(folder / "home") as server:
                for history in histories or [write_claude_home(folder / "user", 1)]:
                    server.call("daemon.attach", path=str(history))
                server.wait_until_indexed()
                cases = Cases(server, folder)
                _measure(commands, label, _command_timers(cases), args)
                for client, send in _clients(node):
                    _measure(methods, f"{client}, {label}", _method_timers(cases, send), args)
                if args.match in "stop":
                    commands.setdefault("stop", {})[label] = figure(time_process(PROGRAM, "stop"))
    _print_table("command", commands)
    _print_table("method", methods)
    if not args.match and (untimed := COMMANDS.keys() - {name.split()[0] for name in commands}):
        sys.exit(f"tests/bench/cases.py has no case for: {', '.join(untimed)}")


def _measure(table, column, timers, args):
    for name, timer in timers.items():
        if args.match in name:
            try:
                cell = figure(statistics.median(timer() for _ in range(args.repeats)))
            except (AssertionError, AfterwordError, msgspec.ValidationError) as error:
                cell = "failed"
                print(f"{name} ({column}) failed: {error}", file=sys.stderr)
            table.setdefault(name, {})[column] = cell


def _command_timers(cases):
    def timers(measure, chosen):
        return {name: lambda case=case: measure(PROGRAM, *case()) for name, case in chosen.items()}

    hook = Launcher.installed(os.environ["AFTERWORD_HOME"]).hook("claude")
    return {
        "(python -c pass)": lambda: bare_python("commands")[2][0],
        "hook": partial(time_process, *hook, input=cases.hook_input()),
        **timers(time_process, cases.commands()),
        **timers(_time_first_output, cases.lasting_commands()),
    }


def _time_first_output(*command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read1()
        took = (time.perf_counter() - start) * 1000
        process.terminate()
    assert output, "It printed nothing."
    return took


def _method_timers(cases, send):
    def timer(name):
        took, result = send(name, by_method.get(name, dict)())
        assert result.get("ok", True), result
        if "subscriptionId" in result:
            send("subscription.cancel", {"subscriptionId": result["subscriptionId"]})
        return took

    by_method = cases.methods()
    # The command `stop` stands for `daemon.shutdown`.
    return {name: partial(timer, name) for name in METHODS if name != "daemon.shutdown"}


def _clients(node):
    """Yield each client's name, and a function that returns a call's milliseconds and result."""

    def by_python(name, params):
        typed, start = msgspec.convert(params, METHODS[name].params), time.perf_counter()
        result = client.request(METHODS[name], typed)
        return (time.perf_counter() - start) * 1000, msgspec.to_builtins(result)

    def by_javascript(name, params):
        print(json.dumps([name, params]), file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["ms"], reply["result"]

    with Client(start=False) as client:
        yield "Python", by_python
    command = [node, Path(__file__).with_name("timed_calls.mjs"), client.home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        yield "JavaScript", by_javascript
    yield "CLI", lambda name, params: (time_process(PROGRAM, "call", name, json.dumps(params)), {})


def _print_table(title, table):
    columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
    print(f"\n| {title} |", *(f"{column} |" for column in columns))
    print("|---|" + "--:|" * len(columns))
    for name, cells in table.items():
        print(f"| {name} |", *(f"{cells.get(column, '')} |" for column in columns))


if __name__ == "__main__":
    main()
