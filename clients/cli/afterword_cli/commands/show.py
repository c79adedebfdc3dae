"""Print a session's transcript, with its ratings and remarks.

Each answer's heading ends with the id that `afterword rate` takes.
"""

import argparse
import itertools

from afterword import Client, errors
from afterword_cli.terminal import filters, output, selection
from afterword_cli.terminal.messages import print_message
from afterword_common.escaping import one_line
from afterword_schemas.sessions import Message


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_session_argument(parser)
    filters.add_agent(parser)
    parser.add_argument("--last", type=filters.count, metavar="N", help="only the last N messages")
    parser.add_argument(
        "--view",
        choices=["transcript", "model"],
        default="transcript",
        help="every message (default), or what the model sees after compaction",
    )
    parser.add_argument(
        "--all", action="store_true", help="print reasoning, tool output and context in full"
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        session_id = selection.session_id(client, args.session, args.agent)
        try:
            summary, damage = client.session(session_id), None
        except errors.LogCorrupt as error:
            if args.json or not error.data["nextSeq"]:
                raise
            summary, damage = None, error
        before = damage.data["nextSeq"] if damage else None
        newest = client.messages(session_id, view=args.view, order="desc", before_seq=before)
        messages: list[Message] = list(itertools.islice(newest, args.last))[::-1]
        ratings = client.ratings(session_id)
        remarks = list(client.search(session_id=session_id, kind="remark"))[::-1]
    if args.json:
        shown = {"session": summary, "messages": messages, "ratings": ratings, "remarks": remarks}
        output.print_json(shown)
        return
    if summary is not None:
        output.say(one_line(summary.title or "Untitled"), "bold")
        agent = f"{summary.agent}, kept copy" if summary.kept else summary.agent
        details = filter(None, (session_id, agent, summary.header.cwd))
        output.say(one_line(" · ".join(details)), "dim")
    rated = {item.message_id: item for item in ratings}
    for entry in messages:
        item = rated.get(str(entry.message.get("id")))
        print_message(entry, item, everything=args.all)
    if remarks:
        output.say("\nremarks", "bold yellow")
    for remark in remarks:
        text = output.verdict(None, remark.category, remark.note) or "(no text)"
        output.say(f"  {output.local_time(remark.ts)} {one_line(text)}")
    if damage is not None:
        raise damage
