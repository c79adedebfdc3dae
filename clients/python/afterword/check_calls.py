"""The part of `Client` that enforces lessons' checks in an app's own agent loop."""

from typing import Any, TypeVar

from afterword import errors
from afterword.connection import Connection
from afterword.paths import Path, real
from afterword.sdk_objects import plain
from afterword_schemas import hooks
from afterword_schemas import methods as m

P = TypeVar("P", bound=hooks.HookParams)


class CheckCalls(Connection):
    """As in an agent's hooks, everything goes through if no daemon answers."""

    def check_tool(
        self, session_id: str, tool: str, input: Any, *, call_id: str | None = None, cwd: Path = "."
    ) -> str | None:
        """Return None if a call may run, or else the text to give the model as its result.

        `input` is the call's arguments, as an object or as the JSON that the model wrote.
        """
        params = hooks.ToolParams(
            session_id=session_id, cwd=real(cwd), tool=tool, input=plain(input), call_id=call_id
        )
        return self._ask(m.HOOK_TOOL, params)

    def report_tool(
        self,
        session_id: str,
        tool: str,
        input: Any,
        *,
        failed: bool = False,
        call_id: str | None = None,
        cwd: Path = ".",
    ) -> None:
        """Report a call that has run. Only finish checks need this."""
        params = hooks.ToolResultParams(
            session_id=session_id, cwd=real(cwd), tool=tool, input=plain(input), call_id=call_id
        )
        # With no room for context, no lesson or feedback is marked as delivered.
        params.failed, params.max_chars = failed, 0
        self._ask(m.HOOK_TOOL_RESULT, params)

    def check_finish(self, session_id: str, *, cwd: Path = ".") -> str | None:
        """End the turn and return None, or else return the text to send the model back with."""
        return self._ask(m.HOOK_STOP, hooks.StopParams(session_id=session_id, cwd=real(cwd)))

    def _ask(self, method: m.Method[P, hooks.HookReply], params: P) -> str | None:
        try:
            return self.request(method, params).block
        except errors.DaemonUnavailable:
            return None
