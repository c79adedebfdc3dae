"""Tell the whole story in a temporary home: a rating in the prompt, the digest, and a lesson.

It reads none of your agents' files. With --home, the invented conversations that it rates stay in
that home, for `afterword ui` to show.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from rich.text import Text

from afterword import Client
from afterword_cli import demo_story, output
from afterword_cli.host_files.launcher import Launcher
from afterword_cli.stopping import stop_daemon
from afterword_schemas.base import Json
from afterword_schemas.projects import project_of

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
        demo_story.tell(_Stage(client, args.json), transcripts, project or str(folder / "app"))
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
            output.out.print(
                Text.assemble((label, "dim"), (body, _STYLES[speaker])), soft_wrap=True
            )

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
