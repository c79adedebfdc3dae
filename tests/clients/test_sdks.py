"""`client.record` with the real SDKs of OpenAI and Anthropic, against a mock on loopback."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from afterword import AsyncClient, errors
from tests.support import current_dsh, needs
from tests.support.chats import assistant, exchanges
from tests.support.mock_providers import Providers
from tests.support.wire import PATIENCE

APPS = Path(__file__).with_name("sdks")


@pytest.fixture
def sdks():
    folder = needs.ROOT / ".ci/.tools/sdks"
    return folder if (folder / "node_modules").is_dir() else needs.missing("needs .ci/install/sdks")


@pytest.fixture
def providers():
    with contextlib.closing(Providers()) as running:
        yield running


@pytest.fixture
def run(sdks, providers, tmp_path):
    def run(*command, typed=""):
        env = os.environ | providers.env | {"PYTHONPATH": str(sdks / "python")}
        options = {"cwd": tmp_path, "env": env, "input": typed, "timeout": 2 * PATIENCE}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode, done.stderr) == (0, "")

    return run


def exported(cli, kind, *flags):
    return list(map(json.loads, cli("export", "--format", kind, *flags).stdout.splitlines()))


def check_the_apps_work(daemon, cli, providers):
    rows = exported(cli, "sft", "--whole-turn", "--tools", "--ids")
    assert len(rows) == 6 and len(daemon.rpc.session_ids()) == 6
    for row in rows:
        called, *results, said = row["completion"]
        cities = [call["function"]["arguments"]["city"] for call in called["tool_calls"]]
        assert cities == ["Oslo", "Rome"] and said == assistant("Wet.")
        assert [result["content"] for result in results] == ["rain", "rain"]
        assert row["tools"][0]["function"]["parameters"]["properties"].keys() == {"city"}
    # Each app's second request holds the SDK's objects, and its third what came back from us.
    lists = [request.get("messages") or request["input"] for request in providers.requests]
    for theirs, ours in zip(lists[1::3], lists[2::3], strict=True):
        unparsed = re.sub(r', "parsed\w*": null', "", json.dumps(theirs))
        assert ours[: len(theirs)] == json.loads(unparsed)
        assert not re.search('"parsed|"usage"', json.dumps(ours))
    current_dsh.upgraded(daemon.home, *(row["sessionId"] for row in rows))


def test_python_apps(daemon, cli, providers, run):
    run(sys.executable, APPS / "app.py")
    check_the_apps_work(daemon, cli, providers)


def test_javascript_apps(daemon, cli, providers, run, sdks, tmp_path):
    shutil.copy(APPS / "app.mjs", tmp_path)
    (packages := tmp_path / "node_modules").mkdir()
    (packages / "afterword").symlink_to(needs.ROOT / "clients/js")
    for name in ("openai", "@anthropic-ai"):
        (packages / name).symlink_to(sdks / "node_modules" / name)
    run(needs.node(22), "app.mjs")
    check_the_apps_work(daemon, cli, providers)


def test_the_example_of_the_docs(daemon, cli, run):
    page = (needs.ROOT / "docs/clients.md").read_text("utf-8")
    code = re.search(r"(?s)```python\n(.*?)```", page)[1]
    ours = [line for line in code.splitlines() if re.search(r"afterword|client|saved", line)]
    assert len(ours) <= 5 and all(line.endswith("# Afterword") for line in ours)
    run(sys.executable, "-c", code, typed="Weather?\n-\nAnd now?\n+\n\n")
    liked, disliked = exported(cli, "kto")
    assert (liked["label"], len(liked["prompt"])) == (True, 9)
    assert (disliked["label"], disliked["completion"]) == (False, [assistant("Wet.")])


async def test_any_iterable_is_a_list_and_other_objects_are_refused(daemon):
    async with AsyncClient(daemon.home) as client:
        await client.record("s", (message for message in exchanges(1)))
        with pytest.raises(errors.InvalidParams, match="final message"):
            await client.record("s", [*exchanges(1), object()])
        assert (await client.history("s")).messages == exchanges(1)
