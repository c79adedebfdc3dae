"""Run as a proxy between an editor and an Agent Client Protocol agent (Zed, JetBrains).

    afterword acp [--digest] -- AGENT [ARGUMENT…]

The conversation is recorded under the agent's session id. A prompt that starts with `-1:` or `+1:`
rates the last answer, and `/feedback TEXT` leaves a remark; neither reaches the agent. One that
starts with `lesson:` saves a lesson, and goes on. All else passes through, with the agent's stderr
and exit code, whether or not the daemon answers.
In a terminal, as when an editor has you log in, the agent is simply run.
"""

import argparse
import os
from pathlib import Path
from typing import get_args

from afterword import Client
from afterword_cli.acp import relay
from afterword_cli.acp.daemon_queue import DaemonQueue
from afterword_cli.acp.proxy import Proxy
from afterword_cli.terminal import exits
from afterword_schemas.hooks import HookScope

_CALL_SECONDS = 30.0
_LAST_WRITE_SECONDS = 5.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--digest",
        action="store_true",
        help="give the model new thumbs-downs and the project's lessons with the next prompt",
    )
    parser.add_argument(
        "--scope",
        choices=get_args(HookScope),
        default="session",
        help="whose thumbs-downs the digest holds (default: session)",
    )
    parser.add_argument(
        "agent", nargs=argparse.REMAINDER, metavar="-- AGENT", help="the agent's command line"
    )


def run(args: argparse.Namespace) -> int:
    command = args.agent[1:] if args.agent[:1] == ["--"] else args.agent
    if not command:
        raise exits.Failure("Name the agent, as in `afterword acp -- codex-acp`.", exits.USAGE)
    # To log in, an editor runs this same command in a terminal, with the agent's flags added.
    if os.isatty(0) and os.isatty(1):
        return relay.run_directly(command)
    queue = DaemonQueue(Client(args.home, timeout=_CALL_SECONDS))
    # The daemon starts while the agent does, so that the first prompt finds it ready.
    queue.submit(Client.info)
    editor = relay.editor_writer()
    proxy = Proxy(queue, editor, Path(command[0]).stem, args.scope if args.digest else None)
    # Our hook, if the agent runs it, then keeps quiet and does not give the same digest again.
    environ = os.environ | ({"AFTERWORD_PROXY": "1"} if args.digest else {})
    code = relay.relay(command, environ, editor, proxy.from_editor, proxy.from_agent)
    proxy.close()
    queue.finish(_LAST_WRITE_SECONDS)
    return code
