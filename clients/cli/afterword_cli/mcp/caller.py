"""Which conversation a tool call comes from. MCP itself does not say, so each host has its way.

If two open conversations cannot be distinguished, the call fails rather than take the newer.
"""

import itertools
import time
from typing import NamedTuple

from afterword import Client, errors
from afterword_cli.hosts import Host, enclosing_hosts
from afterword_cli.terminal import selection
from afterword_cli.terminal.exits import NOT_FOUND, Failure
from afterword_schemas.base import Json
from afterword_schemas.messages import blocks_of
from afterword_schemas.sessions import Summary

# Hosts do not report a closed conversation, so one counts as open until it is idle this long.
_OPEN_MS = 60 * 60 * 1000
# A call is in its conversation's last answer, which only other calls' results can follow.
_RECENT_MESSAGES = 20


class Caller(NamedTuple):
    meta: Json
    """The request's `_meta`."""
    host: Host | None
    default_session: str | None

    def session(self, client: Client, named: str | None) -> str:
        """Return the id of the calling session, which is stored. Raises `Failure`."""
        if named:
            return selection.session_id(client, named)
        if isinstance(thread := self.meta.get("threadId"), str) and thread:
            return _stored(client, thread)
        if self.default_session:
            return selection.session_id(client, self.default_session)
        # The environment is as old as this process: after /clear it names the last conversation.
        if call_id := self.meta.get("claudecode/toolUseId"):
            for summary in self._open_sessions(client):
                if _has_call(client, summary.header.id, call_id):
                    return summary.header.id
        hosts = [self.host] if self.host else enclosing_hosts()
        if len(hosts) == 1 and (own := hosts[0].session_id()):
            return _stored(client, own)
        if len(open_sessions := self._open_sessions(client)) > 1:
            ids = ", ".join(summary.header.id for summary in open_sessions)
            raise Failure(
                f"Several conversations are open in this project ({ids}), and the host did not "
                "say which is calling. Give `sessionId`, or use the scope `global`."
            )
        return next(selection.project_sessions(client, self._agent)).header.id

    @property
    def _agent(self) -> str | None:
        return self.host.agent if self.host else None

    def _open_sessions(self, client: Client) -> list[Summary]:
        since = time.time() * 1000 - _OPEN_MS
        try:
            sessions = selection.project_sessions(client, self._agent)
        except Failure:
            return []
        return list(itertools.takewhile(lambda summary: summary.updated_at >= since, sessions))


def _stored(client: Client, session_id: str) -> str:
    try:
        return client.session(session_id).header.id
    except errors.SessionNotFound:
        raise Failure(
            f"This conversation ({session_id}) is not attached, so only the scope `global` works. "
            "The user can attach it with `afterword attach`.",
            NOT_FOUND,
        ) from None


def _has_call(client: Client, session_id: str, call_id: str) -> bool:
    recent = itertools.islice(client.messages(session_id, order="desc"), _RECENT_MESSAGES)
    calls = (call for entry in recent for call in blocks_of(entry.message, "tool-call"))
    return any(call.get("id") == call_id for call in calls)
