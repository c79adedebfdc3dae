"""Every command, under the job that it does. Each is the module of its name in `commands/`.

A module is imported only when its parser is asked for, which keeps the others quick to start.
"""

import argparse
import importlib
from types import ModuleType

GROUPS = {
    "every day": {
        "lesson": "list, add and edit lessons: rules that every conversation is given",
        "learn": "have a model find the rules that you already typed in past conversations",
        "rate": "give an answer a thumbs-up or thumbs-down, or undo that",
        "find": "look for words in conversations: your prompts and the agents' answers",
        "ui": "review conversations and lessons in your browser",
    },
    "set up": {
        "demo": "show a correction becoming a lesson, in a temporary home",
        "setup": "attach an agent, and install its hook, MCP server and skill",
        "attach": "read your agents' conversations in place, from now on",
        "detach": "stop reading an attached folder",
        "completion": "print the script for your shell's tab completion",
    },
    "conversations": {
        "sessions": "list sessions, newest activity first",
        "show": "print a session's transcript with its ratings",
        "tail": "follow a session as it is written and rated",
    },
    "feedback": {
        "search": "look for words in feedback: ratings and remarks, not conversations",
        "remark": "leave a remark on a session, as /feedback does",
        "stats": "count ratings by model, agent, category, project or day",
        "digest": "preview the thumbs-downs and lessons that a model would get",
        "export": "write feedback as training data, test cases, CSV or Markdown",
        "sharing": "preview what a remark would send to a collector",
    },
    "maintain the home": {
        "status": "show what the home holds, what takes the space, and the daemon",
        "doctor": "check the home and the agents' set-up, and repair the home",
        "backup": "copy the home while it is in use",
        "merge": "merge another home or a backup, or follow a moved project",
        "delete": "erase a session, with its feedback",
        "prune": "erase old sessions that have no feedback",
        "import": "copy one v0 log, plain or zstd, into the home",
    },
    "run the daemon (it starts by itself when needed)": {
        "serve": "run the daemon",
        "stop": "flush and stop the daemon",
        "service": "keep the daemon always on, from when you log in",
    },
    "for agents, editors and scripts": {
        "hook": "run at an agent's events: save ratings, deliver lessons, check calls",
        "mcp": "serve the feedback tools to a model over MCP",
        "acp": "record and rate an editor's agent, as a proxy for its ACP",
        "connect": "relay stdio to the daemon, starting it if need be",
        "render": "render Markdown and tool calls for an editor's transcript",
        "call": "send one JSON-RPC request and print its result",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}


def load(name: str, parser: argparse.ArgumentParser) -> ModuleType:
    """Import a command's module, let it configure `parser`, and return it."""
    module_name = "import_log" if name == "import" else name
    command = importlib.import_module(f"afterword_cli.commands.{module_name}")
    parser.description = command.__doc__
    command.configure(parser)
    add_home_flag(parser)
    return command


def add_home_flag(parser: argparse.ArgumentParser) -> None:
    summary = "the folder that holds the data (default: $AFTERWORD_HOME, else ~/.afterword)"
    parser.add_argument("--home", metavar="DIR", help=summary)


def listing() -> str:
    return "\n\n".join(
        "\n".join([f"{job}:", *(f"  {name:<12}{summary}" for name, summary in group.items())])
        for job, group in GROUPS.items()
    )
