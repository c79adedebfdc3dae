import subprocess

import pytest

from afterword import Client, link
from tests.support import forking, needs
from tests.support.wire import PATIENCE


@pytest.fixture
def node_project(tmp_path):
    """A folder with the JavaScript client installed from `npm pack`'s tarball."""
    needs.node()
    project = tmp_path / "node-project"
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    npm = [needs.program("npm"), "--offline", "--cache", tmp_path / "npm-cache", "--silent"]
    tarball = subprocess.check_output([*npm, "pack", needs.ROOT / "clients/js"], cwd=project)
    subprocess.check_call([*npm, "install", f"./{tarball.decode().strip()}"], cwd=project)
    return project


@pytest.fixture
def client(home, monkeypatch):
    if forking.AVAILABLE:
        monkeypatch.setattr(link, "_run_starter", forking.start_detached)
    with Client(home, timeout=PATIENCE) as client:
        yield client
