"""The hook that an agent runs at each event. `afterword setup HOST --apply` installs it.

It reads the host's JSON on stdin, asks the daemon, and prints the answer as the host expects it:
lessons and thumbs-downs for the model, or the reason why a lesson stops a call. It never approves
a call. It always exits 0, and lets the prompt or call through after 2 s.

With --rate, a prompt that starts with `-1:` or `+1:` rates the conversation's last answer, and
the rest is the note. Only such a prompt is ever kept from the model.
"""

import argparse

from afterword_cli.hook.run import SCOPES, Hook
from afterword_cli.hosts import HOSTS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", action="store_true", help="take `-1: note` and `+1: note`")
    parser.add_argument(
        "--scope",
        choices=SCOPES,
        default="session",
        help="whose thumbs-downs: this session's (default), its task's, or the project's",
    )
    parser.add_argument(
        "--host", choices=HOSTS, help="who runs it (default: detected from the input)"
    )
    parser.add_argument("--verbose", action="store_true", help="say on stderr what went wrong")


def run(args: argparse.Namespace) -> None:
    Hook(args.home, args.scope, args.host, verbose=args.verbose).run(rate=args.rate)
