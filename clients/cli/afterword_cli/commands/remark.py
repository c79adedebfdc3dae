"""Leave a remark on a session as a whole, as /feedback does. No model ever sees it.

The answer says whether the remark releases the session to a collector.
"""

import argparse

from afterword import Client
from afterword_cli.terminal import output, selection


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT")
    selection.add_target_arguments(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        session_id = selection.target_session(client, args.session, args.agent)
        acknowledgement = client.remark(session_id, " ".join(args.text))
    if args.json:
        output.print_json({"sessionId": session_id, "text": acknowledgement})
    else:
        output.say(acknowledgement)
