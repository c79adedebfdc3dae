"""Codex."""

from __future__ import annotations

import os
import time

from afterword_cli.hosts.host import Host, folder_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

# Codex cuts a hook's context at 2,500 tokens of four bytes each, which 3,400 Chinese characters
# pass. This many hold the longest digest in any language.
_CONTEXT_TOKENS = 10_000
# A command's record holds its output, which Codex cuts at 1 MiB.
_TAIL_BYTES = 2**21
_TOOLS = "Bash|apply_patch"
_MATCHERS = {
    "UserPromptSubmit": None,
    "SessionStart": None,
    "SubagentStart": None,
    "PreToolUse": _TOOLS,
    "PostToolUse": _TOOLS,
    "Stop": None,
}


class Codex(Host):
    name, title, agent = "codex", "Codex", "codex"
    marker = session_variable = "CODEX_THREAD_ID"

    def folder(self) -> str:
        return folder_from("CODEX_HOME", "~/.codex")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        command = files.HookCommand.of(self, launcher)
        return [
            files.JsonHook(self._file("hooks.json"), _MATCHERS, command, self.hook_settings),
            files.TomlServer(self._file("config.toml"), launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def hook_settings(self, event: str) -> Json:
        # Codex warns of a limit on an event that takes no context.
        limit = {} if event == "Stop" else {"additionalContextLimit": _CONTEXT_TOKENS}
        return super().hook_settings(event) | limit

    def left_to_do(self) -> str:
        # Codex keeps a hash of what was trusted, so only a run shows that this hook is.
        return "Codex runs a new or changed hook only once you trust it: type /hooks in Codex."

    def find_disabling_settings(self) -> list[str]:
        from afterword_cli.hosts.files import read_setting

        config = self._file("config.toml")
        return [
            f"`{name} = false` is set under [features] in {config}."
            for name in ("hooks", "codex_hooks")
            if read_setting(config, "features", name) is False
        ]

    def typed(self, payload: Json) -> str:
        # The editors' extensions and the desktop app put what is open or attached first.
        prompt = super().typed(payload)
        for heading in ("\n## My request for Codex:", "\n## My request:"):
            if prompt.lstrip().startswith(("# ", "<")) and heading in prompt:
                return prompt.partition(heading)[2]
        return prompt

    def tool_failed(self, payload: Json) -> bool:
        if payload["tool_name"] != "Bash":
            response = str(payload.get("tool_response"))
            return response.startswith("Exit code: ") and not response.startswith("Exit code: 0")
        # The input has only a command's output. Codex is writing the exit code to the transcript.
        path, call_id = payload.get("transcript_path"), payload.get("tool_use_id")
        if not (path and call_id and os.path.isfile(path)):
            return False
        for pause in (0, 0.01, 0.04):
            time.sleep(pause)
            if (failed := _read_whether_failed(path, call_id)) is not None:
                return failed
        return False

    def sent(self, payload: Json, transcript_name: str) -> bool:
        return transcript_name.startswith("rollout-")

    def _file(self, name: str) -> str:
        return os.path.join(self.folder(), name)


def _read_whether_failed(transcript: str, call_id: str) -> bool | None:
    """Look up a command's exit code at the end of a transcript. Return None if it is not there."""
    with open(transcript, "rb") as file:
        file.seek(max(0, os.path.getsize(transcript) - _TAIL_BYTES))
        tail = file.read()
    # Inside a JSON string a quote is escaped, so no output can be taken for these keys.
    start = tail.rfind(f'id":"{call_id}"'.encode())
    record = tail[start:].partition(b"\n")[0] if start >= 0 else b""
    _, found, code = record.partition(b'"exit_code":')
    return not code.startswith(b"0") if found else None
