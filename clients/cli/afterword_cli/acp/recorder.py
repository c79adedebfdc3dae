"""Records one conversation in the daemon. Only `add` may be called outside the queue's thread.

If the daemon reads the agent's own transcript, nothing is written, since that transcript also has
what is said outside the proxy.

Whatever cannot be stored now is stored by the next `store`, exactly once.
"""

import contextlib
import itertools
import os
import uuid
from collections import deque
from collections.abc import Sequence

from afterword import Client, errors
from afterword_cli.acp.layout import Layout
from afterword_cli.acp.turns import History, Piece
from afterword_schemas.base import Json
from afterword_schemas.messages import message_text, speaker_of
from afterword_schemas.sessions import Summary

# By a word of the agent's ACP name.
_AGENTS = {"codex": "codex", "claude": "claude-code", "gemini": "gemini"}
# Sending these again would be refused again, and would hold up all that follows.
_REFUSALS = (
    errors.InvalidEvent,
    errors.InvalidParams,
    errors.TooLarge,
    errors.SessionNotFound,
    errors.SessionReadOnly,
)


class Recorder:
    def __init__(self, session_id: str, cwd: str | None, provider: str) -> None:
        self.session_id = session_id
        """The id under which the daemon has the conversation."""
        self.cwd = cwd
        self.provider = provider
        self.parent: str | None = None
        self._waiting: deque[Piece | History] = deque()
        self._layout: Layout | None = None
        self._unconfirmed: Json | None = None
        self._writer, self._counter = f"acp-{uuid.uuid4()}", itertools.count()

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def add(self, pieces: Sequence[Piece | History]) -> None:
        self._waiting.extend(pieces)

    def hook_fields(self) -> Json:
        """Return the params that name this conversation in a `hook.*` request."""
        name = self.provider.lower()
        return {
            "session_id": self.session_id,
            "cwd": os.path.abspath(self.cwd or "."),
            "agent": next((agent for word, agent in _AGENTS.items() if word in name), None),
        }

    def store(self, client: Client) -> None:
        self._send(client)
        while self._waiting:
            log = self.find_or_create(client)
            if log.read_only:
                self._waiting.popleft()
            elif isinstance(piece := self._waiting[0], History):
                prompts, answers = self._stored(client)
                self._waiting.popleft()
                missing = piece.after([*map(message_text, prompts)], [*map(message_text, answers)])
                self._waiting.extendleft(reversed(missing))
            else:
                self._append(client, log, piece)

    def find_or_create(self, client: Client) -> Summary:
        try:
            log = client.session(self.session_id)
        except errors.SessionNotFound:
            with contextlib.suppress(errors.SessionExists):
                client.create_session(self.session_id, cwd=self.cwd, parent_session=self.parent)
            log, self._layout = client.session(self.session_id), None
        if not log.kept:
            return log
        # A copy of a transcript that is no longer attached neither grows nor can be written.
        self.parent, self.session_id = self.session_id, f"{self.session_id}-continued"
        return self.find_or_create(client)

    def _stored(self, client: Client) -> tuple[list[Json], list[Json]]:
        """Return the log's prompts and its answers."""
        said: dict[str, list[Json]] = {"user": [], "assistant": []}
        for entry in client.messages(self.session_id):
            said.get(speaker_of(entry.message), []).append(entry.message)
        return said["user"], said["assistant"]

    def _append(self, client: Client, log: Summary, piece: Piece) -> None:
        layout = self._layout or Layout(self.provider, self._stored(client)[1])
        self._waiting.popleft()
        # If the piece is malformed, the layout stops halfway and must not be used again.
        self._layout = None
        laid = layout.events(log, piece)
        self._layout = layout
        if laid:
            origin = {"writerId": self._writer, "counter": next(self._counter)}
            self._unconfirmed = {"sessionId": self.session_id, "events": laid, **origin}
            self._send(client)

    def _send(self, client: Client) -> None:
        if self._unconfirmed is not None:
            try:
                client.call("session.append", self._unconfirmed | {"flush": not self._waiting})
            except _REFUSALS:
                self._unconfirmed = self._layout = None
                raise
            self._unconfirmed = None
