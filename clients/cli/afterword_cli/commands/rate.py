"""Give an answer a thumbs-up or thumbs-down, clear its rating, or take the last change back.

  afterword rate down --note "it deleted the wrong branch"
  afterword rate down --better "git branch -d old"
  afterword rate up 3f2a --session 9c41
  afterword rate undo

Giving the same thumb again keeps the note, category and better answer that are not given, and
`--note ""` drops one. The other thumb drops them all. `undo` also covers a `-1:` in a prompt.
"""

import argparse

from afterword import Client
from afterword_cli.hook import rating_changes
from afterword_cli.hook.rating_changes import Change
from afterword_cli.terminal import filters, output, selection
from afterword_cli.terminal.escaping import one_line
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_schemas.feedback import Item
from afterword_schemas.messages import message_text
from afterword_schemas.sessions import Message, Summary


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rating", choices=[*filters.RATINGS, "clear", "undo"], metavar="{up,down,clear,undo}"
    )
    parser.add_argument(
        "answer",
        nargs="?",
        metavar="ANSWER",
        help="an answer's id or a unique prefix (default: the last answer with text)",
    )
    selection.add_target_arguments(parser)
    parser.add_argument("-m", "--note", metavar="TEXT", help="what was good, or wrong")
    parser.add_argument(
        "--category", choices=filters.CATEGORIES, metavar="NAME", help=", ".join(filters.CATEGORIES)
    )
    parser.add_argument("--better", metavar="TEXT", help="with `down`, what it should have said")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    _check(args)
    with Client(args.home) as client:
        answer: Message | None
        if args.rating == "undo":
            change = rating_changes.undo(client)
            summary = client.session(change.session_id)
            messages = client.messages(change.session_id, order="desc")
            answer = next((m for m in messages if m.message.get("id") == change.message_id), None)
        else:
            summary, answer = selection.answer(client, args.session, args.agent, args.answer)
            change = _change(client, summary.header.id, answer.message["id"], args)
    if args.json:
        ids = {"sessionId": change.session_id, "messageId": change.message_id}
        output.print_json({**ids, "item": change.new})
    else:
        _report(change, summary, answer, undoable=args.rating != "undo")


def _check(args: argparse.Namespace) -> None:
    if args.rating in ("clear", "undo") and (args.note or args.category or args.better):
        raise Failure(f"`{args.rating}` takes no --note, --category or --better.", USAGE)
    if args.rating == "undo" and (args.answer or args.session or args.agent):
        raise Failure("`undo` takes back the last change, so it takes no answer or session.", USAGE)
    if args.better and filters.RATINGS[args.rating] != "negative":
        raise Failure("--better goes with `down`: it says what the answer should have been.", USAGE)
    if args.answer and len(args.answer.split()) > 1:
        raise Failure(f"{args.answer!r} is not an answer's id. A note goes after --note.", USAGE)


def _change(client: Client, session_id: str, message_id: str, args: argparse.Namespace) -> Change:
    if args.rating == "clear":
        return rating_changes.clear(client, session_id, message_id)
    reasons = args.note, args.category, args.better
    return rating_changes.rate(
        client, session_id, message_id, filters.RATINGS[args.rating], *reasons
    )


def _report(change: Change, summary: Summary, answer: Message | None, *, undoable: bool) -> None:
    output.say(_described(change.new))
    if change.replaced is not None:
        hint = " (`afterword rate undo` brings that back)" if undoable else ""
        output.say(f"in place of {_described(change.replaced)}{hint}", "dim")
    where = f"answer {output.short_id(change.message_id)} of {summary.agent} session"
    where += f" {output.short_id(change.session_id)}"
    where += f" in {summary.header.cwd}" if summary.header.cwd else ""
    text = f": {one_line(message_text(answer.message), 80)}" if answer else ""
    output.say(one_line(f"on {where}{text}"), "dim")


def _described(item: Item | None) -> str:
    if item is None:
        return "No rating"
    better = f" | better: {one_line(item.better, 80)}" if item.better else ""
    return one_line(output.verdict(item.rating, item.category, item.note) + better)
