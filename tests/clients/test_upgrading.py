"""A daemon runs on through an upgrade, and then meets newer clients."""

import json
import subprocess
import sys

import pytest

from afterword import Client
from afterword.upgrading import is_older
from afterword_schemas import __version__
from tests.support import logs, needs
from tests.support.daemons import AFTERWORD, NEVER
from tests.support.wire import PATIENCE


def as_version(version):
    script = (
        f"import sys, afterword_schemas; afterword_schemas.__version__ = {version!r}\n"
        "from afterword_cli.main import main; sys.exit(main())"
    )
    return [sys.executable, "-c", script]


def version_seen_from_node(home, command):
    script = f"""
        import {{ connect }} from {json.dumps((needs.ROOT / "clients/js/src/node.js").as_uri())};
        const client = await connect({json.dumps({"home": str(home), "command": command})});
        console.log((await client.call("daemon.info")).version);
        await client.close();
    """
    words = [needs.node(), "--input-type=module"]
    return subprocess.check_output(words, input=script, text=True, timeout=PATIENCE).strip()


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_an_older_daemon_is_replaced_and_keeps_what_it_answered(start, home, language):
    old = start("--flush-interval-ms", NEVER, command=as_version("0.0.9"))
    old.rpc.create("s")
    old.rpc.append("s", logs.turn(1))
    if language == "javascript":
        assert version_seen_from_node(home, AFTERWORD) == __version__
    with Client(home) as client:
        assert client.info().version == __version__
        assert len(list(client.events("s"))) == 6
    assert old.process.wait(PATIENCE) == 0


def test_a_newer_daemon_is_left_alone(start, home):
    newer = start(command=as_version("10.0.0"))
    with Client(home) as client:
        assert client.info().pid == newer.process.pid


def test_a_client_that_may_not_start_a_daemon_replaces_none(start, home):
    old = start(command=as_version("0.0.9"))
    with Client(home, start=False) as client:
        assert client.info().pid == old.process.pid


def test_node_does_not_replace_a_daemon_with_one_that_is_as_old(start, home):
    old = start(command=as_version("0.0.9"))
    assert version_seen_from_node(home, as_version("0.0.9")) == "0.0.9"
    assert old.rpc.call("daemon.info")["pid"] == old.process.pid


def test_versions_compare_by_their_numbers():
    assert is_older("0.9.0", than="0.10.0") and not is_older("1.0.0", than="0.10.0")
    assert not is_older("0.2.0.dev1", than="0.2.0")
