"""Gets one answer from an agent or another program, for `afterword learn`.

The program runs in an empty folder, so that it reads none of the project's files and its
conversation belongs to no project. The request goes to its stdin, because it is too long for an
argument and other users can see arguments.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from afterword_cli.hosts import HOSTS
from afterword_cli.terminal.exits import Failure
from afterword_common.escaping import one_line

# Each agent's arguments for one answer without tools, hooks or a saved conversation.
_ARGUMENTS = {
    "claude": "-p --safe-mode --tools '' --no-session-persistence",
    "codex": "exec --ephemeral --skip-git-repo-check -s read-only --disable hooks"
    " --disable shell_tool --disable multi_agent --disable goals --disable view_image"
    " -c project_doc_max_bytes=0 -c web_search=disabled"
    # Newer models keep `apply_patch`, which must stay refused, and ignore `--disable multi_agent`.
    " -c approval_policy=never -c agents.enabled=false",
    "gemini": "-p 'Reply now.' -e none --allowed-mcp-server-names none --policy no-tools.toml",
    "pi": "-p --no-tools --no-extensions --no-mcp --no-skills --no-context-files --no-session",
    "opencode": "run --pure",
}
_VARIABLES = {
    "gemini": {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
    "opencode": {"OPENCODE_PERMISSION": '{"*":"deny"}'},
}
# Gemini CLI has no flag that turns tools or hooks off.
_FILES = {
    "gemini": {
        "no-tools.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n',
        ".gemini/settings.json": json.dumps({"hooksConfig": {"enabled": False}}),
    }
}
AGENTS = tuple(_ARGUMENTS)

_RELATIVE_PATH = re.compile(r"(?<!\S)(?=\S*[./\\])\.*[\w/\\][\w./\\-]*(?!\S)")
_ERROR_CHARS = 600


def installed() -> list[str]:
    return [name for name in AGENTS if shutil.which(name)]


def ask(program: str, request: str) -> str:
    """Return the reply of an agent in `AGENTS`, or of a shell command. Raises `Failure`."""
    command = _agent_command(program) if program in AGENTS else _with_absolute_paths(program)
    with tempfile.TemporaryDirectory(prefix="afterword-learn-", ignore_cleanup_errors=True) as cwd:
        for name, text in _FILES.get(program, {}).items():
            Path(cwd, name).parent.mkdir(exist_ok=True)
            Path(cwd, name).write_text(text, "utf-8")
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=request.encode(),
            capture_output=True,
            cwd=cwd,
            # OpenCode takes its project from PWD.
            env={**os.environ, "PWD": cwd, **_VARIABLES.get(program, {})},
            check=False,
        )
    reply = done.stdout.decode("utf-8-sig", "replace")
    if done.returncode or not reply.strip():
        said = one_line(f"{reply[-_ERROR_CHARS:]} {done.stderr.decode(errors='replace')}")
        how = f"failed with exit code {done.returncode}" if done.returncode else "printed no reply"
        raise Failure(f"`{program}` {how}" + (f": {said[-_ERROR_CHARS:]}" if said else "."))
    return reply


def _agent_command(name: str) -> list[str]:
    path = shutil.which(name)
    if path is None:
        raise Failure(f"`{name}` is not installed, or not on your PATH.")
    command = [os.path.abspath(path), *shlex.split(_ARGUMENTS[name])]
    if name == "codex":
        for server in _codex_servers():
            command += ["-c", f"mcp_servers.{server}.enabled=false"]
        command.append("-")
    return command


def _codex_servers() -> list[str]:
    """List the configured MCP servers, which Codex can only turn off by name."""
    path = Path(HOSTS["codex"].folder(), "config.toml")
    try:
        return list(tomllib.loads(path.read_text("utf-8-sig")).get("mcp_servers", ()))
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise Failure(f"{path} cannot be read: {error}.") from None


def _with_absolute_paths(command: str) -> str:
    """Make words such as `./model.py` absolute, so that they work from the empty folder."""

    def absolute(word: re.Match[str]) -> str:
        if os.path.isabs(word[0]) or not os.path.isfile(word[0]):
            return word[0]
        path = os.path.abspath(word[0])
        return f'"{path}"' if sys.platform == "win32" else shlex.quote(path)

    return _RELATIVE_PATH.sub(absolute, command)
