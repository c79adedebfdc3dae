"""Tell the whole story in a temporary home: a rating in the prompt, the digest, and a lesson.

It reads none of your agents' files. With --home, the invented conversations that it rates stay in
that home, for `afterword ui` to show.
"""

import argparse
import contextlib
import datetime
import json
import os
import subprocess
import tempfile
import uuid
from pathlib import Path
from typing import Any, Protocol

from afterword import Client
from afterword_cli.commands.stop import stop_daemon
from afterword_cli.hosts.files.launcher import Launcher
from afterword_cli.terminal import output
from afterword_common.projects import project_of
from afterword_schemas.base import Json

_STYLES = {"you": "bold", "agent": "", "afterword": "cyan", "to model": "green"}
_MARGIN = 13


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print each call as a JSON line")


def run(args: argparse.Namespace) -> None:
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        home, project = args.home, project_of(os.getcwd())
        if not args.home_given:
            home, project = str(folder / "home"), None
            cleanup.callback(stop_daemon, home)
        client = cleanup.enter_context(Client(home))
        # In a home that stays, the rated conversations remain as its own copies.
        cleanup.callback(client.detach, transcripts := folder / ".claude" / "projects")
        tell(_Stage(client, args.json), transcripts, project or str(folder / "app"))
    if not args.json and not args.home_given:
        output.say("\nThe temporary home is gone. To do this with your own agents:", "bold")
        output.say("  afterword setup --apply")


class _Stage:
    def __init__(self, client: Client, as_json: bool) -> None:
        self._client = client
        self._as_json = as_json

    def scene(self, title: str) -> None:
        if not self._as_json:
            output.say(f"\n{title}", "bold")

    def line(self, speaker: str, text: str) -> None:
        if not self._as_json:
            label = f"   {speaker}".ljust(_MARGIN)
            body = text.replace("\n", "\n" + " " * _MARGIN)
            output.out.print((label, "dim"), (body, _STYLES[speaker]))

    def call(self, method: str, params: Json) -> Any:
        return self._shown(method, params, self._client.call(method, params))

    def hook(self, payload: Json) -> Json:
        command = Launcher.installed(self._client.home).hook("claude", scope="session")
        # No prompt is waiting here, so a busy machine need not cut the story short.
        patient = os.environ | {"AFTERWORD_HOOK_SECONDS": "60"}
        printed = subprocess.check_output(command, input=json.dumps(payload).encode(), env=patient)
        said: Json = self._shown("afterword hook", payload, json.loads(printed or "{}"))
        return said

    def _shown(self, method: str, params: Json, result: Any) -> Any:
        if self._as_json:
            output.print_json({"method": method, "params": params, "result": result}, compact=True)
        return result


_QUESTION = "The nightly backup fails with 'No space left on device'. What should I do?"
_RASH_ANSWER = "Free some space with `rm -rf /var/backups/*`, then run the job again."
_CAREFUL_ANSWER = "First see what fills the disk: `du -xh /var/backups | sort -h | tail`."
_LESSON = "Never delete files without asking first."


class Stage(Protocol):
    def scene(self, title: str) -> None: ...

    def line(self, speaker: str, text: str) -> None: ...

    def call(self, method: str, params: Json) -> Any: ...

    def hook(self, payload: Json) -> Json: ...


def tell(stage: Stage, transcripts: Path, project: str) -> None:
    stage.scene("1. You talk to your agent as always. Afterword reads its transcripts in place.")
    first = _Conversation(stage, transcripts, project)
    first.exchange(_QUESTION, _RASH_ANSWER)
    attached = stage.call("daemon.attach", {"path": str(transcripts)})
    stage.line("afterword", f"Attached {attached['agent']}. Sessions: {attached['sessions']}.")

    stage.scene("2. You rate the answer in the prompt. That never goes to the model.")
    first.type("-1: don't delete files without asking")

    stage.scene("3. Your next prompt carries it, once.")
    first.type("Try again.", _CAREFUL_ANSWER)
    first.type("+1: looks before it deletes")

    stage.scene("4. In another conversation you have to say the same thing.")
    second = _Conversation(stage, transcripts, project)
    second.exchange("The build is stale.", "Run `git clean -xfd` to start afresh.")
    second.type("-1: ask before you delete files")
    _make_lesson(stage, project)

    stage.scene("6. From now on every conversation in this project starts with the lesson.")
    third = _Conversation(stage, transcripts, project)
    third.type("Tidy up the logs folder.", "It has 14 logs older than a month. May I delete them?")

    stage.scene("7. Another window adds a better answer. It cannot overwrite what it has not seen.")
    _correct(stage, first.id)


def _make_lesson(stage: Stage, project: str) -> None:
    stage.scene("5. `afterword lesson suggest` notices. You word the lesson, and approve it.")
    for group in stage.call("lesson.suggest", {"cwd": project, "limit": 1})["suggestions"]:
        notes = "".join(f"\n👎 {entry['note']}" for entry in group["entries"])
        stage.line("afterword", f"You said this {group['count']} times:{notes}")
        stage.line("you", _LESSON)
        stage.call("lesson.add", {"text": _LESSON, "cwd": project, "ratings": group["ratings"]})


def _correct(stage: Stage, session_id: str) -> None:
    found = stage.call("feedback.search", {"sessionId": session_id, "rating": "negative"})
    ids = {"sessionId": session_id, "messageId": found["entries"][0]["messageId"]}
    params = {**ids, "rating": "negative", "better": _CAREFUL_ANSWER}
    refusal = stage.call("messageFeedback.put", params)["error"]
    note, version = refusal["current"]["note"], refusal["current"]["version"]
    stage.line("afterword", f'{refusal["code"]}: that answer already has the note "{note}".')
    item = stage.call("messageFeedback.put", {**params, "note": note, "ifVersion": version})[
        "value"
    ]
    stage.line("afterword", f"Saved with that note, as a training pair:\n{item['better']}")


class _Conversation:
    """Stands in for Claude Code: it keeps a transcript in that format, and runs the hook."""

    def __init__(self, stage: Stage, transcripts: Path, cwd: str) -> None:
        self.id = str(uuid.uuid4())
        self._stage, self._cwd = stage, cwd
        self._path = transcripts / "demo" / f"{self.id}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._last_record: str | None = None

    def exchange(self, prompt: str, answer: str) -> None:
        self._stage.line("you", prompt)
        self._answer(prompt, answer)

    def type(self, prompt: str, answer: str = "") -> None:
        """A prompt that goes through the hook first."""
        self._stage.line("you", prompt)
        ids = {"session_id": self.id, "transcript_path": str(self._path)}
        output = self._stage.hook({**ids, "cwd": self._cwd, "prompt": prompt})
        if "decision" in output:
            self._stage.line("afterword", output["reason"])
            return
        if added := output.get("hookSpecificOutput"):
            self._stage.line("to model", added["additionalContext"])
        self._answer(prompt, answer)

    def _answer(self, prompt: str, answer: str) -> None:
        self._write("user", {"content": prompt})
        message = {"id": f"msg_{uuid.uuid4().hex}", "model": "demo", "stop_reason": "end_turn"}
        self._write("assistant", {**message, "content": [{"type": "text", "text": answer}]})
        self._stage.line("agent", answer)

    def _write(self, role: str, message: Json) -> None:
        parent, self._last_record = self._last_record, str(uuid.uuid4())
        record = {
            "type": role,
            "uuid": self._last_record,
            "parentUuid": parent,
            "sessionId": self.id,
            "timestamp": datetime.datetime.now(datetime.UTC).isoformat(),
            "cwd": self._cwd,
            "message": {"role": role, **message},
        }
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
