"""Flush and stop the daemon, and wait until it has let go of the home.

A client that is still open starts a new one when it needs to.
"""

import argparse

from afterword_cli.output import add_json_flag, print_json, say
from afterword_cli.stopping import stop_daemon

configure = add_json_flag


def run(args: argparse.Namespace) -> None:
    pid = stop_daemon(args.home)
    if args.json:
        print_json({"stopped": pid is not None, "pid": pid})
    else:
        say(f"No daemon is running on {args.home}." if pid is None else f"Stopped pid {pid}.")
