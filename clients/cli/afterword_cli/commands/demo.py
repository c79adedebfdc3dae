"""Run the whole story in a temporary home, and show each call.

With --home, the demo's sessions go into that home instead, for `afterword ui` to show.
"""

import argparse
import contextlib
import tempfile
from typing import Any

from rich.text import Text

from afterword import Client
from afterword_cli import output, story
from afterword_cli.stopping import stop_daemon
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.home import resolve_home

_SHOWN_CHARS = 400


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print each call as a JSON line")


def run(args: argparse.Namespace) -> None:
    with contextlib.ExitStack() as cleanup:
        home = args.home
        if not args.home_given:
            home = resolve_home(cleanup.enter_context(tempfile.TemporaryDirectory()))
            cleanup.callback(stop_daemon, home)
        story.tell(_Stage(cleanup.enter_context(Client(home)), args.json))
    if not args.json and not args.home_given:
        output.say("\nThe temporary home is gone. To keep one and look around:", "bold")
        output.say("  afterword demo --home demo-home && afterword show --home demo-home")


class _Stage:
    def __init__(self, client: Client, as_json: bool) -> None:
        self._client = client
        self._as_json = as_json

    def scene(self, title: str) -> None:
        if not self._as_json:
            output.say(f"\n{title}", "bold")

    def quote(self, text: str) -> None:
        if not self._as_json:
            output.say("\n".join(f"    {line}" for line in text.split("\n")), "green")

    def call(self, method: str, params: Json) -> Any:
        result = self._client.call(method, params)
        if self._as_json:
            output.print_json({"method": method, "params": params, "result": result}, compact=True)
            return result
        if "events" in params:
            params = params | {"events": [event["type"] for event in params["events"]]}
        output.out.print(Text.assemble(("→ ", "cyan"), (method, "bold cyan"), " ", _brief(params)))
        output.out.print(Text(f"← {_brief(result)}", "dim"))
        return result


def _brief(value: Any) -> str:
    text = codec.encode(value).decode()
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"
