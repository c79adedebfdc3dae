"""Give an answer a thumbs-up or thumbs-down, clear its rating, or undo the last change.

  afterword rate down --note "it deleted the wrong branch"
  afterword rate down --better "git branch -d old"
  afterword rate up 3f2a --session 9c41
  afterword rate undo

Giving the same thumb again keeps the note, category and better answer that are not given, and
`--note ""` drops one. Going back to a thumb restores the ones that it had. Each `undo` takes back
one more change, whether it was made here, with `-1:` in a prompt, in the page or in an editor.
"""

import argparse
from itertools import takewhile

from afterword import Client
from afterword_cli.terminal import filters, output, selection
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_common.escaping import one_line
from afterword_schemas.feedback import Item, RatingChange
from afterword_schemas.messages import message_text, speaker_of
from afterword_schemas.sessions import Message, Summary


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rating", choices=[*filters.RATINGS, "clear", "undo"], metavar="{up,down,clear,undo}"
    )
    parser.add_argument(
        "answer",
        nargs="?",
        metavar="ANSWER",
        help="an answer's id or a unique prefix (default: the latest turn's answer)",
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
        if args.rating == "undo":
            change = client.undo_rating()
            summary = client.session(change.session_id)
        else:
            summary, answer = selection.answer(client, args.session, args.agent, args.answer)
            change = _change(client, summary.header.id, answer, args)
    if change.warning is not None:
        output.warn(change.warning)
    if args.json:
        ids = {"sessionId": change.session_id, "messageId": change.message_id}
        output.print_json({**ids, "item": change.item})
    else:
        _report(change, summary, undoable=args.rating != "undo")


def _check(args: argparse.Namespace) -> None:
    if args.rating in ("clear", "undo") and (args.note or args.category or args.better):
        raise Failure(f"`{args.rating}` takes no --note, --category or --better.", USAGE)
    if args.rating == "undo" and (args.answer or args.session or args.agent):
        raise Failure("`undo` takes back the last change, so it takes no answer or session.", USAGE)
    if args.better and filters.RATINGS[args.rating] != "negative":
        raise Failure("--better goes with `down`: it says what the answer should have been.", USAGE)
    if args.answer and len(args.answer.split()) > 1:
        raise Failure(f"{args.answer!r} is not an answer's id. A note goes after --note.", USAGE)


def _change(
    client: Client, session_id: str, answer: Message, args: argparse.Namespace
) -> RatingChange:
    if args.rating == "clear":
        return _clear(client, session_id, answer, whole_turn=args.answer is None)
    return client.change_rating(
        session_id,
        filters.RATINGS[args.rating],
        message_id=None if args.answer is None else answer.message["id"],
        note=args.note,
        category=args.category,
        better=args.better,
    )


def _clear(client: Client, session_id: str, answer: Message, *, whole_turn: bool) -> RatingChange:
    """Remove an answer's rating, or with `whole_turn` the last one in that answer's turn."""
    items = {item.message_id: item for item in client.ratings(session_id)}
    message = answer.message
    if whole_turn:
        earlier = client.messages(session_id, order="desc", before_seq=answer.seq + 1)
        turn = takewhile(lambda each: speaker_of(each.message) != "user", earlier)
        message = next((each.message for each in turn if each.message.get("id") in items), message)
    client.unrate(session_id, message["id"])
    old = items.get(message["id"])
    return RatingChange(session_id, message["id"], message_text(message), replaced=old)


def _report(change: RatingChange, summary: Summary, *, undoable: bool) -> None:
    output.say(_described(change.item))
    if change.replaced is not None:
        hint = " (`afterword rate undo` brings that back)" if undoable else ""
        output.say(f"in place of {_described(change.replaced)}{hint}", "dim")
    where = f"answer {output.short_id(change.message_id)} of {summary.agent} session"
    where += f" {output.short_id(change.session_id)}"
    where += f" in {summary.header.cwd}" if summary.header.cwd else ""
    text = f": {one_line(change.answer, 80)}" if change.answer else ""
    output.say(one_line(f"on {where}{text}"), "dim")


def _described(item: Item | None) -> str:
    if item is None:
        return "No rating"
    better = f" | better: {one_line(item.better, 80)}" if item.better else ""
    return one_line(output.verdict(item.rating, item.category, item.note) + better)
