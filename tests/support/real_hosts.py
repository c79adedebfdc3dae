"""The real agents, with no network but a mock model, and their own network features off."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support import mock_model, needs
from tests.support.wire import PATIENCE

_TOOLS = needs.ROOT / ".ci/.tools"
_PROGRAMS = {
    "codex": "hosts/node_modules/.bin/codex",
    "pi": "hosts/node_modules/.bin/pi",
    "gemini": "gemini/node_modules/.bin/gemini",
    "opencode": "opencode/node_modules/opencode-linux-x64/bin/opencode",
}
_ORIGIN = f"http://127.0.0.1:{mock_model.PORT}"
_URL = f"{_ORIGIN}/v1"

OFFLINE_VARIABLES = {
    "PI_OFFLINE": "1",
    "GEMINI_API_KEY": "x",
    "GOOGLE_GEMINI_BASE_URL": _ORIGIN,
    "GEMINI_FORCE_FILE_STORAGE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "npm_config_offline": "true",
}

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
    """Return the command for `codex`, `pi`, `gemini` or `opencode`."""
    path = (_TOOLS / _PROGRAMS[name]).resolve()
    if not path.exists():
        needs.missing(f"needs {name}: run .ci/install/hosts")
    return [str(path)] if name == "opencode" else [needs.node(22), str(path)]


def configure_codex(user_home):
    (user_home / ".codex").mkdir(exist_ok=True)
    (user_home / ".codex/config.toml").write_text(CODEX_CONFIG)


def configure_pi(user_home):
    folder = user_home / ".pi/agent"
    folder.mkdir(parents=True, exist_ok=True)
    mock = {"baseUrl": _URL, "api": "openai-responses", "apiKey": "x", "models": [{"id": "mock"}]}
    (folder / "models.json").write_text(json.dumps({"providers": {"mock": mock}}))
    settings = {"defaultProvider": "mock", "defaultModel": "mock"}
    # Otherwise a short conversation has nothing to compact.
    settings["compaction"] = {"keepRecentTokens": 10}
    (folder / "settings.json").write_text(json.dumps(settings))


def configure_gemini(user_home):
    """Also trust every folder in `user_home`: Gemini CLI runs no hook in any other."""
    (folder := user_home / ".gemini").mkdir(exist_ok=True)
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "ide": {"enabled": False, "hasSeenNudge": True},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "trustedFolders.json").write_text(json.dumps({str(user_home): "TRUST_FOLDER"}))


def configure_opencode(user_home):
    """Also provide ripgrep and the plugin package, which OpenCode would download."""
    program("opencode")
    needs.program("rg")
    (folder := user_home / ".config/opencode").mkdir(parents=True, exist_ok=True)
    (folder / "node_modules").symlink_to(_TOOLS / "opencode/node_modules")
    for name in ("package.json", "package-lock.json"):
        (folder / name).write_bytes((_TOOLS / "opencode" / name).read_bytes())
    mock = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"mock": {"limit": {"context": 200_000, "output": 1000}}},
        "options": {"baseURL": _URL, "apiKey": "x"},
    }
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "lsp": False,
        "formatter": False,
        "enabled_providers": ["mock"],
        "model": "mock/mock",
        "small_model": "mock/mock",
        "permission": {"webfetch": "deny", "websearch": "deny"},
        "provider": {"mock": mock},
    }
    (folder / "opencode.json").write_text(json.dumps(settings))


class Model:
    """The mock model, as the test sees it."""

    def __init__(self, folder):
        self._log = Path(folder, "model-requests.jsonl")
        self._log.touch()

    def requests(self):
        """Return the body of each request that has been written whole so far."""
        return [json.loads(line) for line in self._log.read_bytes().split(b"\n")[:-1]]

    def answer_with(self, text):
        """Make the mock give this answer to every prompt."""
        Path(f"{self._log}.answer").write_text(text)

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
            env={**kept, **OFFLINE_VARIABLES, **(env or {})},
            start_new_session=True,
        ) as process:
            try:
                yield process
                process.stdin.close()
                process.wait(PATIENCE)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
