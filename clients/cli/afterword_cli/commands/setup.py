"""Print the hook, MCP and skill set-up for a host. None of its files is edited."""

import argparse
import importlib.util
import os
import sys
import sysconfig

from afterword_cli import output
from afterword_cli.hosts import HOSTS, Launcher


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", choices=HOSTS)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    script = os.path.join(sysconfig.get_path("scripts"), "afterword")
    program = [script] if os.path.exists(script) else [sys.executable, "-P", "-m", "afterword_cli"]
    steps = HOSTS[args.host](Launcher(program, args.home))
    if args.json:
        output.print_json({"steps": [step._asdict() for step in steps]})
        return
    for number, step in enumerate(steps, 1):
        action = "Run:" if step.file is None else f"Add to {step.file}:"
        output.say(f"{number}. {step.title}. {action}", "bold")
        output.say(f"\n{step.text}\n")
    if args.host != "dsh":
        output.say(
            "Afterword does not read this host's own transcripts. The hook passes on the last 7\n"
            "days' thumbs-downs from sessions that Afterword does hold under the same folder."
        )
    if importlib.util.find_spec("mcp") is None:
        output.warn("The MCP server needs Afterword installed with its extra [mcp].")
