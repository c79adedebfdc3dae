"""The real Codex and pi, with no network but a mock model, and their own network features off."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support import mock_model, needs
from tests.support.wire import PATIENCE

_INSTALLED = needs.ROOT / ".ci/.tools/hosts/node_modules/.bin"
_URL = f"http://127.0.0.1:{mock_model.PORT}/v1"

CODEX_CONFIG = f"""\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"

[model_providers.mock]
name = "mock"
base_url = "{_URL}"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
exporter = "none"
trace_exporter = "none"
metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
plugin_sharing = false
apps = false
tool_suggest = false
skill_mcp_dependency_install = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
"""


def program(name):
    """The command for `codex` or `pi`."""
    if not (_INSTALLED / name).exists():
        needs.missing(f"needs {name}: run .ci/install/hosts")
    return [needs.node(22), str((_INSTALLED / name).resolve())]


def configure_codex(user_home):
    (user_home / ".codex").mkdir(exist_ok=True)
    (user_home / ".codex/config.toml").write_text(CODEX_CONFIG)


def configure_pi(user_home):
    folder = user_home / ".pi/agent"
    folder.mkdir(parents=True, exist_ok=True)
    mock = {"baseUrl": _URL, "api": "openai-responses", "apiKey": "x", "models": [{"id": "mock"}]}
    (folder / "models.json").write_text(json.dumps({"providers": {"mock": mock}}))
    settings = {"defaultProvider": "mock", "defaultModel": "mock"}
    (folder / "settings.json").write_text(json.dumps(settings))


class Model:
    """The mock model, as the test sees it."""

    def __init__(self, folder):
        self._log = Path(folder, "model-requests.jsonl")
        self._log.touch()

    def requests(self):
        """The body of each request so far."""
        return [json.loads(line) for line in self._log.read_bytes().splitlines()]

    def offline(self, *command):
        """The command, wrapped to run in a network namespace where only the mock listens.

        A daemon's socket is a file, so it can be reached from there.
        """
        needs.linux()
        needs.program("ip")
        unshare = [needs.program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            needs.missing("needs `unshare -n` to be allowed")
        return [*unshare, sys.executable, mock_model.__file__, str(self._log), *map(str, command)]

    @contextlib.contextmanager
    def host(self, *command, cwd, env=None):
        """A process with pipes. It gets no variable that could hold a key or name a proxy."""
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "AFTERWORD_HOME")}
        with subprocess.Popen(
            self.offline(*command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env={**kept, "PI_OFFLINE": "1", **(env or {})},
            start_new_session=True,
        ) as process:
            try:
                yield process
                process.stdin.close()
                process.wait(PATIENCE)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
