"""The blocking client. Its methods mirror the protocol's; those that return iterators page."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

import msgspec

from afterword import errors
from afterword.channel import OnProgress
from afterword.check_calls import CheckCalls
from afterword.feedback_calls import FeedbackCalls
from afterword.feedback_calls import Filters as Filters
from afterword.feedback_calls import Version as Version
from afterword.paths import Path, folder_filter, real
from afterword.sdk_objects import plain
from afterword.subscriptions import ChangeFeed, EventFeed, JournalFeed, Subscription
from afterword_schemas import agents as a
from afterword_schemas import daemon as d
from afterword_schemas import feedback as f
from afterword_schemas import methods as m
from afterword_schemas import recording as r
from afterword_schemas import search as q
from afterword_schemas import sessions as s
from afterword_schemas.base import Params


class Client(FeedbackCalls, CheckCalls):
    """The blocking client. Use it in `with`: leaving the block makes its appends durable."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def info(self) -> d.DaemonInfo:
        """Return the daemon's version, home and limits."""
        return self.request(m.DAEMON_INFO, Params())

    def agents(self) -> list[a.AgentFolder]:
        """Return the agents' default folders that exist, given this process's environment."""
        environ = {name: real(os.environ[name]) for name in a.VARIABLES if os.environ.get(name)}
        if "OPENCODE_DB" in environ:
            # Unlike the others, it may be relative to the agent's folder.
            environ["OPENCODE_DB"] = os.environ["OPENCODE_DB"]
        return self.request(m.DAEMON_AGENTS, a.AgentsParams(environ, real("~"))).agents

    def attach(self, path: Path, on_progress: OnProgress | None = None) -> d.Attached:
        """Read an agent's folder or transcript in place from now on. Blocks for the first scan."""
        return self.request(m.DAEMON_ATTACH, d.AttachParams(real(path), "progress"), on_progress)

    def detach(self, path: Path) -> None:
        """Stop reading an attached folder. Feedback on its sessions is kept."""
        self.request(m.DAEMON_DETACH, d.PathParams(os.path.abspath(os.path.expanduser(path))))

    def backup(self, path: Path, on_progress: OnProgress | None = None) -> d.BackedUp:
        """Copy the home into a new or empty folder."""
        return self.request(m.DAEMON_BACKUP, _long_job(path), on_progress)

    def import_log(self, path: Path, on_progress: OnProgress | None = None) -> s.Imported:
        """Copy a v0 log file into the home. Importing it again adds only new events."""
        return self.request(m.SESSION_IMPORT, _long_job(path), on_progress)

    def wait_until_indexed(self) -> None:
        """Return once lists and searches cover every log, as after a big home's first scan."""
        while self.request(m.SESSION_LIST, s.ListParams(limit=1)).indexing:
            time.sleep(0.1)

    def create_session(
        self,
        session_id: str | None = None,
        *,
        cwd: Path | None = ".",
        parent_session: str | None = None,
        origin: Literal["subagent"] | None = None,
        delegation_depth: int | None = None,
        agent_preset: str | None = None,
    ) -> str:
        """Create a session and return its id.

        It belongs to the project at `cwd`, unless that is None.
        """
        params = s.CreateParams(
            session_id=session_id,
            cwd=None if cwd is None else real(cwd),
            parent_session=parent_session,
            origin=origin,
            delegation_depth=delegation_depth,
            agent_preset=agent_preset,
        )
        return self.request(m.SESSION_CREATE, params).header.id

    def record(
        self,
        session_id: str,
        messages: Iterable[Any],
        *,
        format: s.ChatFormat = "openai",
        model: str | None = None,
        tools: Iterable[Any] | None = None,
        system: str | Iterable[Any] | None = None,
        cwd: Path | None = ".",
    ) -> r.RecordedChat:
        """Store what is new in an app's whole message list, which may hold an SDK's objects.

        Continue with the result's `session_id`: after an edit or a regenerated answer it is a
        fork's.
        """
        given = plain({"messages": messages, "model": model, "tools": tools, "system": system})
        folder = None if cwd is None else real(cwd)
        params = r.ChatParams(session_id, format=format, cwd=folder, **given)
        return self.request(m.SESSION_RECORD, params)

    def history(self, session_id: str, format: s.ChatFormat = "openai") -> r.History:
        """Return all that the model sees of a session, ready for the API that takes `format`."""
        params = {"sessionId": session_id, "format": format}
        whole = page = msgspec.convert(self.call(m.SESSION_MESSAGES.name, params), r.History)
        while page.next_cursor is not None:
            more = self.call(m.SESSION_MESSAGES.name, params | {"cursor": page.next_cursor})
            page = msgspec.convert(more, r.History)
            whole.messages += page.messages
        whole.next_cursor = None
        return whole

    def record_turn(
        self,
        session_id: str,
        question: str,
        answer: str,
        *,
        model: str = "unknown",
        provider: str = "unknown",
    ) -> str:
        """Store a question and its answer durably, and return the answer's message id."""
        from afterword import events  # Not at the top, so that commands start sooner.

        message_id = str(uuid.uuid4())
        while True:
            summary = self.session(session_id)
            if summary.open_turn is not None:
                turn = summary.open_turn.turn
                raise errors.TurnOpen(
                    f"Turn {turn} is still open. Append its end first.", turn=turn
                )
            turn = (summary.last_turn or 0) + 1
            batch = [
                *events.turn_start(turn),
                events.question(question),
                events.answer(turn, answer, message_id, model=model, provider=provider),
                *events.turn_end(turn),
            ]
            # With its seq, the turn cannot follow another writer's turn of the same number.
            batch[0]["seq"] = summary.next_seq
            try:
                self.append(session_id, batch, flush=True)
                return message_id
            except errors.SeqConflict as conflict:
                if "unsent" in conflict.data:
                    raise

    def fork(self, session_id: str, before_seq: int, new_session_id: str | None = None) -> str:
        """Copy the events below `before_seq` into a new session, and return its id."""
        params = s.ForkParams(session_id, before_seq, new_session_id)
        return self.request(m.SESSION_FORK, params).header.id

    def session(self, session_id: str) -> s.Summary:
        """Return a session's summary. Raises `SessionNotFound`."""
        return self.request(m.SESSION_GET, s.SessionParams(session_id))

    def sessions(
        self,
        *,
        cwd: Path | None = None,
        parent_session: str | None = None,
        subagents: bool = True,
        id_prefix: str | None = None,
        agent: str | None = None,
        since: int | None = None,
        until: int | None = None,
    ) -> Iterator[s.Summary]:
        """Yield the matching sessions, newest activity first."""
        params = s.ListParams(folder_filter(cwd), parent_session, subagents, id_prefix)
        params.agent, params.since, params.until = agent, since, until
        while True:
            page = self.request(m.SESSION_LIST, params)
            yield from page.sessions
            if page.next_cursor is None:
                return
            params.cursor, params.limit = page.next_cursor, 2000

    def find(
        self,
        query: str,
        *,
        agent: str | None = None,
        cwd: Path | None = None,
        model: str | None = None,
        since: int | None = None,
        until: int | None = None,
        limit: int | None = 20,
    ) -> q.HitPage:
        """Return the newest prompts and answers with these words, or all if `limit` is None."""
        params = q.SessionSearchParams(query, agent, folder_filter(cwd), model, since, until)
        hits: list[q.Hit] = []
        while True:
            params.limit = min(limit - len(hits), 1000) if limit else 1000
            page = self.request(m.SESSION_SEARCH, params)
            page.hits = hits = hits + page.hits
            if page.next_cursor is None or len(hits) == limit:
                return page
            params.cursor = page.next_cursor

    def events(
        self, session_id: str, from_seq: int = 0, *, deltas: bool = True
    ) -> Iterator[s.Event]:
        """Yield the events from `from_seq`. `deltas=False` leaves out `assistant/chunk` events."""
        params = s.ReadParams(session_id, from_seq, deltas=None if deltas else False)
        while True:
            page = self.request(m.SESSION_READ_FROM, params)
            yield from page.events
            if not page.has_more:
                return
            params.from_seq = page.next_seq

    def messages(
        self,
        session_id: str,
        *,
        view: Literal["transcript", "model"] = "transcript",
        order: Literal["asc", "desc"] = "asc",
        before_seq: int | None = None,
    ) -> Iterator[s.Message]:
        """Yield a session's messages: its whole `transcript`, or what the `model` sees."""
        params = s.MessagesParams(session_id, view, order, before_seq, limit=50)
        while True:
            page = self.request(m.SESSION_MESSAGES, params)
            yield from page.messages
            if page.next_cursor is None:
                return
            params.cursor, params.limit = page.next_cursor, None

    def subscribe(
        self, session_id: str, from_seq: int = 0, *, revisions: bool = False
    ) -> Subscription[s.Event]:
        """Yield every event from `from_seq`, once and in order, as it becomes durable.

        An agent's latest answer can grow. With `revisions` it is then yielded again, with the same
        seq. Without, iterating raises `SubscriptionEnded`.
        """
        return Subscription(self.open_channel, EventFeed(session_id, from_seq, revisions))

    def watch(self, cwd: Path | None = None) -> Subscription[s.SessionChanged]:
        """Yield each session's new summary, which is None if the session is gone."""
        return Subscription(self.open_channel, ChangeFeed(folder_filter(cwd)))

    def subscribe_feedback(
        self, session_id: str | None = None, after_cursor: str | None = None
    ) -> Subscription[f.FeedbackChanged]:
        """Yield each journal row after `after_cursor`, or from now."""
        return Subscription(self.open_channel, JournalFeed(session_id, after_cursor))


def _long_job(path: Path) -> d.LongJobParams:
    return d.LongJobParams(real(path), "progress")
