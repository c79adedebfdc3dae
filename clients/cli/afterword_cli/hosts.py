"""What Afterword knows of the agents that host it: where their files are, and their syntax."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SKILL = Path(__file__).with_name("skills") / "feedback-adapter"
_HOOK_TIMEOUT_SECONDS = 5


class Step(NamedTuple):
    """`text` is a command to run, or with `file`, what to put there."""

    title: str
    text: str
    file: str | None = None


class Launcher(NamedTuple):
    """Absolute paths, since a host gives its hooks neither our `PATH` nor our environment."""

    program: list[str]
    home: str

    def words(self, *arguments: str) -> list[str]:
        return [*self.program, *arguments, "--home", self.home]


def dsh_home(given: str | None = None) -> str:
    return os.path.abspath(os.path.expanduser(given or os.environ.get("DSH_HOME") or "~/.dsh"))


def _dsh(launcher: Launcher) -> list[Step]:
    home, mcp = dsh_home(), launcher.words("mcp")
    hooks = f"{home}/afterword-hooks.json"
    # JSON strings and arrays are valid YAML, whatever the paths hold.
    plugins = f"""\
- insert:
    - id: afterword-hook
      name: '@deepseek-ai/dsh-hooks-claude-code'
      config:
        configPath: {_json(hooks)}
    - id: afterword-mcp
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: afterword
        transport: stdio
        command: {_json(mcp[0])}
        args: {_json(mcp[1:])}"""
    return [
        Step("Read DSH's sessions and ratings", shlex.join(launcher.words("attach", home))),
        Step("The hook", _hooks(launcher, "task"), hooks),
        Step("Load the hook and the MCP server", plugins, f"{home}/cordis.patch.yml"),
        _skill(f"{home}/skills"),
    ]


def _claude(launcher: Launcher) -> list[Step]:
    home = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    add = ["claude", "mcp", "add", "--scope", "user", "afterword", "--", *launcher.words("mcp")]
    return [
        Step("The hook", _hooks(launcher, "project"), f"{home}/settings.json"),
        Step("The MCP server", shlex.join(add)),
        _skill(f"{home}/skills"),
    ]


def _codex(launcher: Launcher) -> list[Step]:
    home = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    add = ["codex", "mcp", "add", "afterword", "--", *launcher.words("mcp")]
    title = "The hook, which Codex runs once you have trusted it under /hooks"
    return [
        Step(title, _hooks(launcher, "project"), f"{home}/hooks.json"),
        Step("The MCP server", shlex.join(add)),
        _skill(os.path.expanduser("~/.agents/skills")),
    ]


def _hooks(launcher: Launcher, scope: str) -> str:
    command = shlex.join(launcher.words("hook", "--scope", scope))
    hook = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
    return _json({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}, indent=2)


def _skill(folder: str) -> Step:
    make, copy = ["mkdir", "-p", folder], ["cp", "-R", str(SKILL), folder]
    return Step("The skill", f"{shlex.join(make)} && {shlex.join(copy)}")


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


HOSTS: dict[str, Callable[[Launcher], list[Step]]] = {
    "dsh": _dsh,
    "claude": _claude,
    "codex": _codex,
}
