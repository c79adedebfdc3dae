import contextlib
import functools
import os

import pytest
from hypothesis import HealthCheck, settings

from afterword_common.home import address_file
from tests.support import daemons, needs
from tests.support.faulty_daemons import FaultyDaemons

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


# Whatever moves an agent's folder, or names the conversation of an agent that runs these tests.
AGENTS_VARIABLES = ("CLAUDE", "CODEX_", "GEMINI_", "PI_", "OPENCODE_", "DSH_", "XDG_")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        needs.missing_unless_all("is slow, and runs in .ci/run or with AFTERWORD_TEST_ALL=1")


def _move_in(patch, folder):
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(folder))
    patch.setenv("APPDATA", str(folder / "AppData/Roaming"))
    patch.setenv("LOCALAPPDATA", str(folder / "AppData/Local"))


@pytest.fixture(scope="session", autouse=True)
def no_real_home(tmp_path_factory):
    """Comes before every other fixture, so that a daemon shared by many tests is covered too."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(AGENTS_VARIABLES) or name == "AFTERWORD_HOME":
                patch.delenv(name)
        # Otherwise every command that a test starts would compile the source again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        _move_in(patch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    """`~`, which starts empty. It lies beside `tmp_path`, which some tests expect to stay empty."""
    folder = tmp_path.with_name(f"{tmp_path.name}-user")
    folder.mkdir(exist_ok=True)
    _move_in(monkeypatch, folder)
    return folder


@pytest.fixture(autouse=True)
def isolated(tmp_path, user_home, monkeypatch):
    """No test sees the user's homes, and no daemon outlives the test that caused it."""
    monkeypatch.setenv("AFTERWORD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    for name in ("FORCE_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    yield
    for lock in [*tmp_path.rglob("daemon.lock"), *user_home.rglob("daemon.lock")]:
        daemons.end_daemon_of(lock.parent)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(address_file(str(lock.parent)))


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
def faulty():
    needs.linux()
    return FaultyDaemons()
