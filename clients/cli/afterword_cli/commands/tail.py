"""Follow a session: its last messages, then each new message and rating, until Ctrl-C."""

import argparse
import queue
import threading
from collections.abc import Iterable, Iterator

from afterword import Client, errors
from afterword_cli.terminal import filters, output, selection
from afterword_cli.terminal.messages import print_message
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.feedback import FeedbackChanged
from afterword_schemas.messages import SURFACE_TYPES, blocks_of, message_of
from afterword_schemas.sessions import Event, Message, MessagesParams

_News = Event | FeedbackChanged | Exception


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_session_argument(parser)
    filters.add_agent(parser)
    parser.add_argument(
        "-n", "--last", type=int, default=10, metavar="N", help="start with N messages (10)"
    )
    parser.add_argument("--from-seq", type=int, metavar="SEQ", help="start at this event instead")
    parser.add_argument("--json", action="store_true", help="print every event as a JSON line")


def run(args: argparse.Namespace) -> None:
    news: queue.Queue[_News] = queue.Queue(1000)
    with Client(args.home) as client:
        session_id = selection.session_id(client, args.session, args.agent)
        start = _start(client, session_id, args.last) if args.from_seq is None else args.from_seq
        _follow(client, session_id, start, news, whole=args.json)
        if not args.json:
            _forward(client.subscribe_feedback(session_id), news)
        rated = {item.message_id: item for item in client.ratings(session_id)}
    while True:
        if isinstance(item := news.get(), Exception):
            # A script gets the error, since the seqs that it has are no longer valid.
            if args.json or not _is_replacement(item):
                raise item
            output.say("\nThe conversation was changed. It now ends with:", "yellow")
            with Client(args.home) as client:
                _follow(client, session_id, _start(client, session_id, 2), news, whole=False)
        elif args.json:
            output.print_json(item, compact=True)
        elif isinstance(item, FeedbackChanged):
            _print_rating(item)
        elif item.type == "feedback/record" and isinstance(item.data, dict):
            output.say(f"remark: {one_line(str(item.data.get('text', '')))}", "yellow")
        elif item.type in SURFACE_TYPES and item.surface_op == "append":
            message = message_of(item.type, item.data)
            if message.get("content"):
                entry = Message(item.seq, item.time, message)
                print_message(entry, rated.get(str(message.get("id"))), everything=False)


def _start(client: Client, session_id: str, last: int) -> int:
    params = MessagesParams(session_id, order="desc", limit=max(last, 1))
    page = client.request(methods.SESSION_MESSAGES, params)
    return page.messages[-1].seq if page.messages and last > 0 else page.next_seq


def _follow(
    client: Client, session_id: str, start: int, news: queue.Queue[_News], *, whole: bool
) -> None:
    """Forward the events from `start`. An answer that grows comes `whole`, or as its new blocks."""

    def changes(events: Iterable[Event]) -> Iterator[Event]:
        last_seq, shown = -1, list[object]()
        for event in events:
            if event.type == "assistant/message":
                message = message_of(event.type, event.data)
                blocks = blocks_of(message)
                new = [block for block in blocks if event.seq != last_seq or block not in shown]
                is_repeat = not new if event.seq == last_seq else event.seq < start
                if event.seq == last_seq and not whole:
                    message["content"] = new
                last_seq, shown = event.seq, list(blocks)
                if is_repeat:
                    continue
            yield event

    _forward(changes(client.subscribe(session_id, start, revisions=True)), news)


def _is_replacement(error: Exception) -> bool:
    return isinstance(error, errors.SubscriptionEnded) and error.data["reason"] == "log-replaced"


def _forward(items: Iterable[Event | FeedbackChanged], news: queue.Queue[_News]) -> None:
    def pump() -> None:
        try:
            for item in items:
                news.put(item)
        except Exception as error:
            news.put(error)

    threading.Thread(target=pump, daemon=True).start()


def _print_rating(change: FeedbackChanged) -> None:
    row = change.row
    if row.kind in ("rating", "deleted"):
        said = output.verdict(row.rating, row.category, row.note) or "cleared"
        output.say(one_line(f"rating of {output.short_id(row.message_id or '')}: {said}"), "yellow")
