"""Give an answer a thumbs-up or thumbs-down, or clear its rating.

  afterword rate down --note "it deleted the wrong branch"
  afterword rate up 3f2a --session 9c41

Giving the same thumb again keeps the note and category that are not given; `--note ""` drops one.
"""

import argparse

from afterword import Client
from afterword_cli import choosing, filters, output
from afterword_cli.escaping import one_line
from afterword_cli.exits import USAGE, Failure
from afterword_schemas.messages import message_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rating", choices=[*filters.RATINGS, "clear"], metavar="{up,down,clear}")
    parser.add_argument(
        "answer",
        nargs="?",
        metavar="ANSWER",
        help="an answer's id or a unique prefix (default: the last answer with text)",
    )
    parser.add_argument("--session", help="a session id or a unique prefix (default: this project)")
    parser.add_argument("-m", "--note", metavar="TEXT", help="what was good, or wrong")
    parser.add_argument(
        "--category", choices=filters.CATEGORIES, metavar="NAME", help=", ".join(filters.CATEGORIES)
    )
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    if args.rating == "clear" and (args.note or args.category):
        raise Failure("`clear` takes no --note or --category.", USAGE)
    if args.answer and len(args.answer.split()) > 1:
        raise Failure(f"{args.answer!r} is not an answer's id. A note goes after --note.", USAGE)
    with Client(args.home) as client:
        header, entry = choosing.answer(client, args.session, args.answer)
        session_id, message_id, item = header.id, entry.message["id"], None
        old = next((i for i in client.ratings(session_id) if i.message_id == message_id), None)
        if args.rating == "clear":
            client.unrate(session_id, message_id)
        else:
            rating, note, category = filters.RATINGS[args.rating], args.note, args.category
            if old is not None and old.rating == rating:
                note, category = old.note if note is None else note, category or old.category
            item = client.rate(session_id, message_id, rating, note=note or None, category=category)
    if args.json:
        output.print_json({"sessionId": session_id, "messageId": message_id, "item": item})
        return
    said = "No rating" if item is None else output.verdict(item.rating, item.category, item.note)
    output.say(one_line(said))
    if old is not None and old != item:
        was = output.verdict(old.rating, old.category, old.note)
        output.say(one_line(f"in place of {was}"), "dim")
    where = f"answer {output.short_id(message_id)} of session {output.short_id(session_id)}"
    where += f" in {header.cwd}" if header.cwd else ""
    output.say(one_line(f"on {where}: {one_line(message_text(entry.message), 80)}"), "dim")
