"""Serve two tools to a model over MCP on stdio: record_feedback and get_recent_feedback.

Needs the extra [mcp]. No remark is reachable through them.
"""

import argparse
import importlib.util
import signal

from afterword import Client
from afterword_cli.exits import missing_extra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--session", help="for calls that name none (default: the working directory's latest)"
    )


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("mcp") is None:
        raise missing_extra("mcp")
    from afterword_cli.mcp_server import build_server

    # The SDK waits for stdin in a thread, which a KeyboardInterrupt does not end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with Client(args.home, timeout=30) as client:
        build_server(client, args.session).run("stdio")
