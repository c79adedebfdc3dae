"""The hook: one event of a host on stdin, one request to the daemon, and its reply on stdout.

The daemon holds the logic, and `hosts` converts each host's input and output. Whatever fails, the
hook exits 0 and the prompt or call goes through, since to a host exit code 2 means "block". The one
exception is a rating, which is kept from the model even then, and given back to the user.

The agent waits for this process at every prompt and tool call, and most of the wait is Python
importing. So this module speaks to the daemon by itself, and imports nothing slow.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

from afterword.errors import DaemonUnavailable
from afterword.link import connect
from afterword_cli.hook import fast_json
from afterword_cli.hosts import HOSTS, Host
from afterword_cli.hosts.host import HOOK_TIMEOUT_SECONDS
from afterword_common.home import resolve_home
from afterword_common.prompts import parse_lesson, parse_rating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from afterword_schemas.base import Json

SCOPES = ("session", "task", "project")

# Leaves time for Python to start and to exit within 2 s.
_USUAL_SECONDS = 1.8
# Saving a rating or a lesson may have to start the daemon and read a long transcript. But a host
# whose own timeout passes first sends the note to the model.
_SAVING_SECONDS = 0.8 * HOOK_TIMEOUT_SECONDS
# The reply must still reach this process after the daemon has recorded it as delivered.
_REPLY_SECONDS = 0.1


def run_if_plain(words: list[str]) -> None:
    """Run the hook if its flags are spelled as `setup` spells them. Others need argparse."""
    switches = {"--rate", "--verbose"}.intersection(words)
    rest = [word for word in words if word not in switches]
    values = dict(zip(rest[::2], rest[1::2], strict=False))
    if len(rest) % 2 or not values.keys() <= {"--home", "--scope", "--host"}:
        return
    scope, host = values.get("--scope", "session"), values.get("--host")
    if scope in SCOPES and (host is None or host in HOSTS) and values.get("--home") != "":
        hook = Hook(values.get("--home"), scope, host, verbose="--verbose" in switches)
        hook.run(rate="--rate" in switches)


class Hook:
    """One run of the hook."""

    def __init__(self, home: str | None, scope: str, host: str | None, *, verbose: bool) -> None:
        self._home, self._scope, self._verbose = resolve_home(home), scope, verbose
        self._host = HOSTS[host] if host else Host()
        self._payload: Json = {}
        self._typed = ""
        self._is_rating = False
        # The reply and the timer may both end the process. The host must get one whole output.
        self._ending = _thread.allocate_lock()

    def run(self, *, rate: bool) -> NoReturn:
        """Answer the event on stdin, and end the process."""
        try:
            self._payload = fast_json.decode(sys.stdin.buffer.read())
            if "cursor_version" in self._payload:
                _leave_cursor_alone()
            self._host = self._host if self._host.name else _find_sender(self._payload)
            request = self._host.request(self._payload)
            self._end(self._ask_daemon(*request, rate) if request else {})
        except Exception as error:
            cause = "down" if isinstance(error, DaemonUnavailable | ConnectionError) else "error"
            self._end({}, cause, str(error) or repr(error))

    def _ask_daemon(self, method: str, params: Json, rate: bool) -> Json:
        self._typed = params.get("prompt", "")
        self._is_rating = rate and parse_rating(self._typed) is not None
        is_saving = self._is_rating or parse_lesson(self._typed) is not None
        if not params["sessionId"]:
            raise ValueError("The agent did not say which conversation this is.")
        seconds = self._choose_timeout(_SAVING_SECONDS if is_saving else _USUAL_SECONDS)
        params["deadline"] = int((time.time() + seconds - _REPLY_SECONDS) * 1000)
        params.setdefault("scope", self._scope)
        if self._is_rating:
            params["rate"] = True
        # A thread, as Windows has no alarm signal, and a daemon that is starting must carry on.
        _thread.start_new_thread(self._end_after, (seconds,))
        # A daemon that exited when idle is started again. Only saving something makes a new home.
        start = is_saving or os.path.exists(os.path.join(self._home, "feedback.db"))
        with connect(self._home, start=start) as daemon:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            daemon.send(fast_json.encode_line(request))
            line = b""
            while not line.endswith(b"\n"):
                if not (received := daemon.receive()):
                    raise ConnectionError("The daemon closed the connection.")
                line += received
        response = fast_json.decode(line)
        if "error" in response:
            raise RuntimeError(response["error"]["message"])
        reply: Json = response["result"]
        return reply

    def _choose_timeout(self, usual_seconds: float) -> float:
        try:
            seconds = float(os.environ.get("AFTERWORD_HOOK_SECONDS") or usual_seconds)
        except ValueError:
            seconds = 0
        if 0 < seconds < 3600:
            return seconds
        self._explain("AFTERWORD_HOOK_SECONDS is not a number of seconds, and is ignored.")
        return usual_seconds

    def _end_after(self, seconds: float) -> None:
        time.sleep(seconds)
        self._end({}, "slow", f"The daemon did not answer within {seconds:g} s.")

    def _end(self, reply: Json, failure: str | None = None, reason: str = "") -> NoReturn:
        """Print the reply, record the run for `doctor`, and exit."""
        try:
            self._ending.acquire()
            if failure:
                self._explain(reason)
                reply = self._describe_unsaved(reason)
            if reply and (output := self._host.output(self._payload, reply)):
                sys.stdout.buffer.write(fast_json.encode_line(output))
                sys.stdout.flush()
            if self._host.name:
                self._host.record_run(self._home, failure)
        finally:
            # Everything is flushed, and taking the interpreter down in order costs milliseconds.
            os._exit(0)

    def _describe_unsaved(self, reason: str) -> Json:
        """Return the reply that tells the user of a rating or a lesson that was not saved."""
        if self._is_rating and (rating := parse_rating(self._typed)):
            from afterword_common.wording import rating_not_saved

            return {"block": rating_not_saved(reason, rating[1])}
        if parse_lesson(self._typed) is not None:
            from afterword_common.wording import lesson_not_saved

            return {"message": lesson_not_saved(reason)}
        return {}

    def _explain(self, reason: str) -> None:
        if self._verbose:
            print(f"afterword hook: {reason}", file=sys.stderr, flush=True)


def _leave_cursor_alone() -> NoReturn:
    """Print an empty object and exit, since Cursor can block a call whose hook prints no JSON.

    Cursor runs Claude Code's hooks too, but would not give its model the lessons.
    """
    print("{}", flush=True)
    os._exit(0)


def _find_sender(payload: Json) -> Host:
    transcript = os.path.basename(payload.get("transcript_path") or "")
    return next((host for host in HOSTS.values() if host.sent(payload, transcript)), Host())
