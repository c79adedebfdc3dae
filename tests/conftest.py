import contextlib
import functools
import os

import pytest
from hypothesis import HealthCheck, settings

from afterword_schemas.home import socket_path
from tests.support import daemons, needs
from tests.support.zygote import Zygote

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's homes, and no daemon outlives the test that caused it."""
    monkeypatch.setenv("AFTERWORD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    for name in ("FORCE_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    yield
    for lock in tmp_path.rglob("daemon.lock"):
        daemons.end_daemon_of(lock.parent)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(socket_path(str(lock.parent)))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def dsh(tmp_path):
    """A folder for a DSH home."""
    return tmp_path / "dsh"


@pytest.fixture
def start(home):
    """Starts a daemon, by default on `home`."""
    with contextlib.ExitStack() as started:

        def start(*flags, home=home, **options):
            return started.enter_context(
                contextlib.closing(daemons.Daemon(home, *flags, **options))
            )

        yield start


@pytest.fixture
def daemon(start):
    return start()


@pytest.fixture
def rpc(daemon):
    return daemon.rpc


@pytest.fixture
def cli(home):
    return functools.partial(daemons.run, home)


@pytest.fixture(scope="session")
def zygote():
    needs.linux()
    with contextlib.closing(Zygote()) as running:
        yield running
