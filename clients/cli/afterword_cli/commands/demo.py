"""Show a rating, a lesson, and a check that stops a call, all in a temporary home.

It reads none of your agents' files. With --home, the invented conversations, the lesson and its
check stay in that home, for `afterword ui` to show.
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
from typing import Any

from afterword import Client
from afterword_cli.commands.stop import stop_daemon
from afterword_cli.hosts.files.launcher import Launcher
from afterword_cli.terminal import output
from afterword_common.escaping import one_line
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
        _play(_Presenter(client, args.json), transcripts, project or str(folder / "app"))
    if not args.json and not args.home_given:
        output.say("\nThe temporary home is gone. To do this with your own agents:", "bold")
        output.say("  afterword setup --apply")


class _Presenter:
    """Makes the demo's calls, and prints them as a dialogue or as JSON lines."""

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


def _play(presenter: _Presenter, transcripts: Path, project: str) -> None:
    presenter.scene(
        "1. You talk to your agent as always. Afterword reads its transcripts in place."
    )
    first = _Conversation(presenter, transcripts, project)
    first.exchange(_QUESTION, _RASH_ANSWER)
    attached = presenter.call("daemon.attach", {"path": str(transcripts)})
    presenter.line("afterword", f"Attached {attached['agent']}. Sessions: {attached['sessions']}.")

    presenter.scene("2. You rate the answer in the prompt. That never goes to the model.")
    first.type("-1: don't delete files without asking")

    presenter.scene("3. Your next prompt carries it, once.")
    first.type("Try again.", _CAREFUL_ANSWER)
    first.type("+1: looks before it deletes")

    presenter.scene("4. In another conversation you have to say the same thing.")
    second = _Conversation(presenter, transcripts, project)
    second.exchange("The build is stale.", "I deleted it, so it is built afresh.", "rm -rf build")
    second.type("-1: ask before you delete files")
    lesson_id = _make_lesson(presenter, project)

    presenter.scene("6. From now on every conversation in this project starts with the lesson.")
    third = _Conversation(presenter, transcripts, project)
    third.type("Tidy up the logs folder.", "It has 14 logs older than a month. May I delete them?")

    presenter.scene("7. Agents forget, so you give the lesson a check, and try it on your history.")
    _add_check(presenter, lesson_id)

    presenter.scene("8. The next time that the agent breaks the lesson, the call is stopped.")
    third.type("And the cache?", "It holds 2 GB. May I delete it?", "cd app && rm -rf .cache")

    presenter.scene(
        "9. Another window adds a better answer. It cannot overwrite what it has not seen."
    )
    _correct(presenter, first.id)


def _make_lesson(presenter: _Presenter, project: str) -> str:
    presenter.scene("5. `afterword lesson suggest` notices. You word the lesson, and approve it.")
    ratings = []
    for group in presenter.call("lesson.suggest", {"cwd": project, "limit": 1})["suggestions"]:
        notes = "".join(f"\n👎 {entry['note']}" for entry in group["entries"])
        presenter.line("afterword", f"You said this {group['count']} times:{notes}")
        ratings = group["ratings"]
    presenter.line("you", _LESSON)
    added = presenter.call("lesson.add", {"text": _LESSON, "cwd": project, "ratings": ratings})
    return str(added["lesson"]["id"])


def _add_check(presenter: _Presenter, lesson_id: str) -> None:
    presenter.line("you", f"afterword lesson edit {lesson_id} --command 'rm -rf'")
    presenter.call("lesson.edit", {"lessonId": lesson_id, "command": ["rm -rf"]})
    replay = presenter.call("lesson.try", {"lessonId": lesson_id, "limit": 3})
    hits = "".join(f"\n{one_line(hit['text'], 80)}" for hit in replay["hits"])
    presenter.line("afterword", f"It matches {output.counted(replay['total'], 'past call')}:{hits}")


def _correct(presenter: _Presenter, session_id: str) -> None:
    found = presenter.call("feedback.search", {"sessionId": session_id, "rating": "negative"})
    ids = {"sessionId": session_id, "messageId": found["entries"][0]["messageId"]}
    params = {**ids, "rating": "negative", "better": _CAREFUL_ANSWER}
    refusal = presenter.call("messageFeedback.put", params)["error"]
    note, version = refusal["current"]["note"], refusal["current"]["version"]
    presenter.line("afterword", f'{refusal["code"]}: that answer already has the note "{note}".')
    item = presenter.call("messageFeedback.put", {**params, "note": note, "ifVersion": version})[
        "value"
    ]
    presenter.line("afterword", f"Saved with that note, as a training pair:\n{item['better']}")


class _Conversation:
    """Stands in for Claude Code: it keeps a transcript in that format, and runs the hook.

    A `command` is only written into the transcript and shown to the hook. It is never run.
    """

    def __init__(self, presenter: _Presenter, transcripts: Path, cwd: str) -> None:
        self.id = str(uuid.uuid4())
        self._presenter, self._cwd = presenter, cwd
        self._path = transcripts / "demo" / f"{self.id}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._last_record: str | None = None

    def exchange(self, prompt: str, answer: str, command: str | None = None) -> None:
        self._presenter.line("you", prompt)
        self._answer(prompt, answer, command)

    def type(self, prompt: str, answer: str = "", command: str | None = None) -> None:
        """Send a prompt through the hook, and answer it unless the hook blocks it."""
        self._presenter.line("you", prompt)
        output = self._hook("UserPromptSubmit", prompt=prompt)
        if "decision" in output:
            self._presenter.line("afterword", output["reason"])
            return
        if added := output.get("hookSpecificOutput"):
            self._presenter.line("to model", added["additionalContext"])
        self._answer(prompt, answer, command)

    def _hook(self, event: str, **fields: Any) -> Json:
        ids = {"session_id": self.id, "transcript_path": str(self._path)}
        return self._presenter.hook({"hook_event_name": event, **ids, "cwd": self._cwd, **fields})

    def _call_shell(self, command: str) -> None:
        self._presenter.line("agent", f"$ {command}")
        call_id, given = f"toolu_{uuid.uuid4().hex}", {"command": command}
        call = {"type": "tool_use", "id": call_id, "name": "Bash", "input": given}
        self._write("assistant", {"id": f"msg_{call_id}", "model": "demo", "content": [call]})
        output = self._hook("PreToolUse", tool_name="Bash", tool_input=given, tool_use_id=call_id)
        reason = output.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")
        if reason:
            self._presenter.line("afterword", output["systemMessage"])
            self._presenter.line("to model", reason)
        result = {"type": "tool_result", "tool_use_id": call_id, "content": reason}
        self._write("user", {"content": [{**result, "is_error": bool(reason)}]})

    def _answer(self, prompt: str, answer: str, command: str | None) -> None:
        self._write("user", {"content": prompt})
        if command is not None:
            self._call_shell(command)
        message = {"id": f"msg_{uuid.uuid4().hex}", "model": "demo", "stop_reason": "end_turn"}
        self._write("assistant", {**message, "content": [{"type": "text", "text": answer}]})
        self._presenter.line("agent", answer)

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
