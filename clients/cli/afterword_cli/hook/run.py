"""The hook that a host runs before each prompt.

A rating is always answered and kept from the model. Any other prompt always goes through: whatever
fails, the hook prints nothing and exits 0, since to a host exit code 2 means "block".

The user waits for this at every prompt, and most of the wait is Python importing. So this module
speaks to the daemon by itself, and loads the client proper only for a rating.
"""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from afterword.link import Link, connect
from afterword_cli.hosts import HOSTS, Host
from afterword_cli.hosts.host import HOOK_TIMEOUT_SECONDS
from afterword_common.home import resolve_home
from afterword_common.projects import project_of
from afterword_common.prompts import parse_rating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from afterword_schemas.base import Json
    from afterword_schemas.feedback import Rating

SCOPES = ("session", "task", "project")

# Leaves time for Python to start and to exit within 2 s.
_PROMPT_SECONDS = 1.8
# A rating may have to start the daemon and read a long transcript, and no model is kept waiting.
# But a host that runs out of timeout first sends the note to the model.
_RATING_SECONDS = 0.8 * HOOK_TIMEOUT_SECONDS
# Hosts cut a hook's text here, and what they cut would count as delivered.
_MAX_CHARS = 10_000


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
    """One run. `run` ends the process."""

    def __init__(self, home: str | None, scope: str, host: str | None, *, verbose: bool) -> None:
        self._given_home, self._scope, self._verbose = home, scope, verbose
        self._host = HOSTS[host] if host else None
        # The work and its deadline may both have something to say. The host gets one whole output.
        self._speaking = _thread.allocate_lock()
        self._unsaved: str | None = None
        """While a rating is being saved, its note."""

    def run(self, *, rate: bool) -> NoReturn:
        try:
            self._home = resolve_home(self._given_home)
            self._give_up_after(_PROMPT_SECONDS, rating=False)
            self._answer(json.loads(sys.stdin.buffer.read()), rate)
        except Exception as error:
            self._give_up(str(error) or repr(error))
        # Everything is flushed, and taking the interpreter down in order costs milliseconds.
        os._exit(0)

    def _answer(self, payload: Json, rate: bool) -> None:
        self._host = self._host or _sender_of(payload)
        typed = parse_rating(self._dialect.typed(payload)) if rate else None
        if typed is not None:
            self._rate(payload, *typed)
        # A null transcript marks a host's own errand, such as Codex asking for a title, and the
        # variable an ACP proxy that adds the digest itself.
        elif payload.get("transcript_path", "") is not None and "AFTERWORD_PROXY" not in os.environ:
            self._note_run()
            asker = payload.get("agent_id") or payload["session_id"]
            self._deliver(asker, payload.get("cwd") or os.getcwd())

    def _rate(self, payload: Json, rating: Rating, note: str | None) -> None:
        self._unsaved = note or ""
        self._give_up_after(_RATING_SECONDS, rating=True)
        from afterword_cli.hook.rating import rate_in_transcript

        ids = payload.get("session_id"), payload.get("transcript_path")
        self._say(self._dialect.blocking(rate_in_transcript(self._home, *ids, rating, note)))
        self._note_run()

    def _deliver(self, session_id: str, cwd: str) -> None:
        project, asker = project_of(os.path.abspath(cwd)), {"sessionId": session_id}
        params = {
            **asker,
            "scope": "task" if self._scope == "project" and project is None else self._scope,
            "cwd": project or cwd,
            "agent": self._host and self._host.agent,
            "lessons": True,
            "maxChars": _MAX_CHARS,
        }
        # A daemon that left when idle is started again, but a prompt never sets up a new home.
        in_use = os.path.exists(os.path.join(self._home, "feedback.db"))
        with connect(self._home, start=in_use) as daemon:
            digest = _call(daemon, "feedback.digest", params)
            if digest["text"] is not None:
                self._say(self._dialect.adding(digest["text"]))
                given = {"items": digest["items"], "lessons": digest.get("lessons")}
                _call(daemon, "feedback.consume", asker | given)

    @property
    def _dialect(self) -> Host:
        return self._host or Host()

    def _say(self, output: Json) -> None:
        with self._speaking:
            print(json.dumps(output), flush=True)
            self._unsaved = None

    def _note_run(self) -> None:
        if self._host is not None:
            path = self._host.last_run_path(self._home)
            try:
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
                os.utime(path)
            except OSError as error:
                self._explain(str(error))

    def _give_up_after(self, usual_seconds: float, *, rating: bool) -> None:
        try:
            seconds = float(os.environ.get("AFTERWORD_HOOK_SECONDS") or usual_seconds)
        except ValueError:
            # To give up here would send a rating to the model.
            self._explain("AFTERWORD_HOOK_SECONDS is not a number, and is ignored.")
            seconds = usual_seconds

        def wait() -> None:
            time.sleep(seconds)
            if rating == (self._unsaved is not None):
                self._give_up(f"The daemon did not answer within {seconds:g} s.")

        # A thread, as Windows has no alarm signal.
        _thread.start_new_thread(wait, ())

    def _give_up(self, reason: str) -> NoReturn:
        try:
            self._speaking.acquire()
            self._explain(reason)
            if self._unsaved is not None:
                from afterword_cli.hook.rating import not_saved

                reply = not_saved(reason, self._unsaved or None)
                print(json.dumps(self._dialect.blocking(reply)), flush=True)
        finally:
            os._exit(0)

    def _explain(self, reason: str) -> None:
        if self._verbose:
            print(f"afterword hook: {reason}", file=sys.stderr, flush=True)


def _sender_of(payload: Json) -> Host | None:
    transcript = os.path.basename(payload.get("transcript_path") or "")
    return next((host for host in HOSTS.values() if host.sent(payload, transcript)), None)


def _call(daemon: Link, method: str, params: Json) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    daemon.send(json.dumps(request).encode() + b"\n")
    line = daemon.receive()
    while not line.endswith(b"\n") and (more := daemon.receive()):
        line += more
    reply = json.loads(line)
    if "error" in reply:
        raise RuntimeError(reply["error"]["message"])
    return reply["result"]
