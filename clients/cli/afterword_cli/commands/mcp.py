"""Serve two tools to a model over MCP on stdio: record_feedback and get_recent_feedback.

They act on the conversation that calls them. No remark is reachable through them.
"""

import argparse
import signal
import sys

from afterword import Client
from afterword_cli.hosts import HOSTS
from afterword_cli.mcp import tools
from afterword_cli.mcp.caller import Caller
from afterword_cli.mcp.server import Server
from afterword_schemas.base import Json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--session", help="for calls that do not say which conversation they are")
    parser.add_argument("--host", choices=HOSTS, help="act only on this agent's conversations")


def run(args: argparse.Namespace) -> None:
    # Hosts end a server with a signal, and every call has been saved before it was answered.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The client connects with its first call, so listing the tools never waits for a daemon.
    with Client(args.home, timeout=30) as client:

        def call(name: str, arguments: Json, meta: Json) -> Json:
            return tools.call(
                client, Caller(meta, HOSTS.get(args.host), args.session), name, arguments
            )

        Server(tools.descriptions(), call).serve(sys.stdin.buffer, _send)


def _send(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
