"""Gemini CLI. Its hooks have Claude Code's shape, under other names and in other units."""

from __future__ import annotations

import os

from afterword_cli.hosts.host import (
    HOOK_TIMEOUT_SECONDS,
    PROMPT,
    START,
    STOP,
    TOOL,
    TOOL_RESULT,
    Host,
    folder_from,
    without_leading_tags,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterword_cli.hosts.files import Launcher, Part
    from afterword_schemas.base import Json

_SUBAGENT_TOOL = "invoke_agent"
_TOOLS = "run_shell_command|replace|write_file"
_MATCHERS = {
    "BeforeAgent": None,
    "SessionStart": None,
    # With the trigger `auto` it fires before every request, whether or not anything is compressed.
    # The daemon finds those compactions in the transcript.
    "PreCompress": "manual",
    "BeforeTool": f"^({_TOOLS}|{_SUBAGENT_TOOL})$",
    "AfterTool": f"^({_TOOLS})$",
    "AfterAgent": None,
}
_METHODS = {
    "BeforeAgent": PROMPT,
    "SessionStart": START,
    "PreCompress": START,
    "BeforeTool": TOOL,
    "AfterTool": TOOL_RESULT,
    "AfterAgent": STOP,
}
# A command that timed out or was interrupted has no exit code.
_CANCELLED = ("Command was automatically cancelled", "Command was cancelled by user")
# Gemini CLI escapes both signs in a hook's context, and no setting turns that off.
_ESCAPING_NOTE = "\n(Above, read &lt; as a less-than sign and &gt; as a greater-than sign.)"


class Gemini(Host):
    name, title, agent = "gemini", "Gemini CLI", "gemini"
    marker = "GEMINI_CLI"
    prompt_event, methods = "BeforeAgent", _METHODS

    def folder(self) -> str:
        # Unlike the other hosts' variables, this one stands for `~`.
        return os.path.join(folder_from("GEMINI_CLI_HOME", "~"), ".gemini")

    def history(self) -> str:
        return os.path.join(self.folder(), "tmp")

    def parts(self, launcher: Launcher) -> list[Part]:
        from afterword_cli.hosts import files

        command = files.HookCommand.of(self, launcher, runs_powershell=True)
        return [
            files.JsonHook(self._settings(), _MATCHERS, command, self.hook_settings),
            files.JsonServer(self._settings(), launcher.mcp(self.name)),
            files.skill(self.folder()),
        ]

    def hook_settings(self, event: str) -> Json:
        return {"name": "afterword", "timeout": HOOK_TIMEOUT_SECONDS * 1000}

    def find_disabling_settings(self) -> list[str]:
        return _find_disabling_settings(self._settings())

    def check_folder(self, folder: str) -> str | None:
        if not self._is_trusted(folder):
            return "Gemini CLI runs hooks only in folders that you trust: type /permissions there."
        settings = os.path.join(folder, ".gemini", "settings.json")
        found = [] if settings == self._settings() else _find_disabling_settings(settings)
        return " ".join(found) or None

    def sent(self, payload: Json, transcript_name: str) -> bool:
        event = payload.get("hook_event_name")
        # Other hosts have an event of that name too.
        if event == "SessionStart":
            return transcript_name.startswith("session-")
        return event in self.methods

    def request(self, payload: Json) -> tuple[str, Json] | None:
        if payload.get("hook_event_name") == "PreCompress":
            payload = payload | {"source": "compact"}
        elif _starts_subagent(payload):
            payload = payload | {"hook_event_name": "SessionStart", "source": "subagent"}
        return super().request(payload)

    def takes_context(self, method: str, payload: Json) -> bool:
        # `gemini -p` would put a start's context before the prompt, where it hides a slash command
        # and is lost with a rating. The prompt's own hook follows, and delivers it.
        if method == START:
            return payload.get("source") == "subagent"
        return super().takes_context(method, payload)

    def typed(self, payload: Json) -> str:
        # With `-p`, other hooks' context comes first.
        prompt = without_leading_tags(super().typed(payload), "hook_context>")
        # The files that `@` names are in the prompt already, and do not belong in a note.
        return prompt.partition("--- Content from referenced files ---")[0]

    def tool_failed(self, payload: Json) -> bool:
        response = payload.get("tool_response") or {}
        lines = str(response.get("llmContent")).splitlines()
        # These lines follow a command's output, and only if it failed.
        failed = any(line.startswith(("Exit Code: ", "Signal: ")) for line in lines[-5:])
        opening = next((line for line in lines if not line.startswith("<untrusted_context")), "")
        cancelled = opening.startswith(_CANCELLED)
        return failed or cancelled or bool(response.get("error"))

    def output(self, payload: Json, reply: Json) -> Json:
        context = reply.get("context") or ""
        if _starts_subagent(payload):
            # There is no event in the subagent itself, so the lessons go into its task.
            given = payload["tool_input"]
            task = given | {"prompt": f"{given['prompt']}\n\n{context}"}
            return {"hookSpecificOutput": {"tool_input": task}} if context else {}
        if "<" in context or ">" in context:
            reply = reply | {"context": context + _ESCAPING_NOTE}
        output = super().output(payload, reply)
        return output | {"decision": "deny"} if "decision" in output else output

    def _settings(self) -> str:
        return os.path.join(self.folder(), "settings.json")

    def _is_trusted(self, folder: str) -> bool:
        """Decide as Gemini CLI does: the longest rule that covers the folder wins."""
        from pathlib import Path

        from afterword_cli.hosts.files import read_setting

        forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if forced == "false" or os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
            return False
        if forced == "true":
            return True
        if read_setting(self._settings(), "security", "folderTrust", "enabled") is False:
            return True
        usual = os.path.join(self.folder(), "trustedFolders.json")
        rules = read_setting(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual) or {}
        for path in sorted(rules, key=len, reverse=True):
            covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
            if Path(folder).resolve().is_relative_to(covered.resolve()):
                return bool(rules[path] != "DO_NOT_TRUST")
        return False


def _starts_subagent(payload: Json) -> bool:
    event, tool = payload.get("hook_event_name"), payload.get("tool_name")
    return (event, tool) == ("BeforeTool", _SUBAGENT_TOOL)


def _find_disabling_settings(path: str) -> list[str]:
    from afterword_cli.hosts.files import read_setting

    if read_setting(path, "hooksConfig", "enabled") is False:
        return [f"`hooksConfig.enabled` is false in {path}."]
    disabled = read_setting(path, "hooksConfig", "disabled")
    if isinstance(disabled, list) and "afterword" in disabled:
        return [f"`hooksConfig.disabled` lists afterword in {path}."]
    return []
