import json

import pytest


@pytest.fixture(autouse=True)
def patient_hook(monkeypatch):
    """On a busy machine a hook's usual 2 s can pass before the daemon has had the processor."""
    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "25")


@pytest.fixture
def no_agents_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.fixture
def app(user_home):
    """A git checkout in the user's home folder."""
    (user_home / "app/.git").mkdir(parents=True)
    (user_home / "app/src").mkdir()
    return user_home / "app"


@pytest.fixture
def hook(cli):
    """Runs the hook as a host does, and returns its output."""

    def run(*flags, **payload):
        return json.loads(cli("hook", *flags, input=json.dumps(payload)).stdout or "{}")

    return run
