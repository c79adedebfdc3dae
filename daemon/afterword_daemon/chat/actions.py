"""Turns any agent's tool call into actions: a shell command, or edits of files. No I/O.

This is the only place that knows the agents' tool names and arguments. It accepts both the names
that hooks report and those in transcripts. A call that is not understood has no actions.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from afterword_daemon.chat import shell
from afterword_schemas.messages import arguments_object


class Command(Struct, gc=False):
    text: str


class Edit(Struct, gc=False):
    """A change to one file. `path` is absolute, or relative to the conversation's folder."""

    path: str
    removed: str | None
    """None if the whole file is replaced or deleted, since the call does not hold its old text."""
    added: str


Action = Command | Edit

# In lower case, without `_` and `-`.
_SHELL_TOOLS = frozenset(
    {"bash", "sh", "shell", "powershell", "pwsh", "terminal", "execute", "execcommand"}
    | {"shellcommand", "localshell", "container.exec", "runshellcommand", "runshell", "runbash"}
    | {"runcommand", "executecommand", "executebash", "runterminalcmd", "runterminalcommand"}
    | {"monitor"}
)
_EDIT_TOOLS = frozenset(
    {"edit", "multiedit", "editfile", "notebookedit", "replace", "strreplace", "searchreplace"}
    | {"strreplaceeditor", "strreplacebasededittool", "applypatch", "patch"}
    | {"write", "writefile", "writetofile", "create", "createfile", "delete", "deletefile"}
)
_PATH = ("file_path", "filePath", "path", "notebook_path", "target_file", "filename")
_FOLDER = ("workdir", "dir_path", "working_directory", "cwd")
_OLD = ("old_string", "oldString", "oldText", "old_str", "old_text")
_NEW = ("new_string", "newString", "newText", "new_str", "new_text", "insert_text", "new_source")
_CONTENT = ("content", "file_text", "contents")
_PATCH_START = "*** Begin Patch"
_PATCH_HEADING = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")


def is_shell_tool(tool: str) -> bool:
    return _plain_name(tool) in _SHELL_TOOLS


@lru_cache(maxsize=256)
def is_action_tool(tool: str) -> bool:
    """Return whether a call of this tool can have actions."""
    name = _plain_name(tool)
    return name in _SHELL_TOOLS or name in _EDIT_TOOLS


def actions_of(tool: str, arguments: Any) -> list[Action]:
    """Return a call's actions. `arguments` is an object, its JSON, or a command or patch."""
    name = _plain_name(tool)
    if name not in _SHELL_TOOLS and name not in _EDIT_TOOLS:
        return []
    fields = arguments if isinstance(arguments, dict) else arguments_object(arguments)
    if name in _SHELL_TOOLS:
        return _shell_actions(fields)
    patch = _text(fields, "command", "input", "patch", "patchText") or ""
    if _PATCH_START in patch:
        return list(_patch_edits(patch, ""))
    return list(_file_edits(name, fields))


def joined(folder: str, path: str) -> str:
    """Join paths of any system. An absolute `path` replaces the folder."""
    return path if not folder or _ABSOLUTE.match(path) else f"{folder}/{path}"


@lru_cache(maxsize=256)
def _plain_name(tool: str) -> str:
    return tool.lower().replace("_", "").replace("-", "")


def _text(fields: Any, *names: str) -> str | None:
    """Return the first of these fields that is a string."""
    if isinstance(fields, dict):
        for name in names:
            if isinstance(value := fields.get(name), str):
                return value
    return None


def _shell_actions(fields: dict[str, Any]) -> list[Action]:
    match fields.get("command") or fields.get("cmd") or fields.get("input"):
        case str(text) | [_, "-lc", str(text)]:
            pass
        case [*words]:
            text = shlex.join(map(str, words))
        case _:
            return []
    edits: list[Action] = []
    if _PATCH_START in text:
        folder = _text(fields, *_FOLDER) or ""
        for call in shell.invocations(text):
            if call.program == "cd" and call.args:
                folder = joined(folder, call.args[-1])
            elif call.program in ("apply_patch", "applypatch"):
                # Without either, the patch is piped in, as from `cat <<EOF`.
                edits += _patch_edits(call.stdin or next(iter(call.args), text), folder)
    return [*edits, Command(text)]


def _file_edits(name: str, fields: dict[str, Any]) -> Iterator[Edit]:
    operation = fields.get("operation")
    if isinstance(operation, dict) and (path := _text(operation, "path")):  # OpenAI's Responses API
        headings = {"create_file": "Add", "delete_file": "Delete"}
        heading = headings.get(str(operation.get("type")), "Update")
        yield from _patch_edits(f"*** {heading} File: {path}\n{operation.get('diff') or ''}", "")
    path = _text(fields, *_PATH)
    if not path or fields.get("command") == "view":
        return
    if name.startswith("delete"):
        yield Edit(path, None, "")
    elif (content := _text(fields, *_CONTENT)) is not None:
        yield Edit(path, None, content)
    else:
        parts = _replacements(fields)
        removed = "\n".join(_text(part, *_OLD) or "" for part in parts)
        yield Edit(path, removed, "\n".join(_text(part, *_NEW) or "" for part in parts))


def _replacements(fields: dict[str, Any]) -> list[Any]:
    """List a call's replacements. pi also accepts `edits` as one object, or as JSON text."""
    edits = fields.get("edits")
    if isinstance(edits, str):
        with contextlib.suppress(ValueError, RecursionError):
            edits = json.loads(edits)
    if isinstance(edits, list):
        return edits
    return [edits if isinstance(edits, dict) else fields]


def _patch_edits(patch: str, folder: str) -> Iterator[Edit]:
    """Read Codex's patch format. Context lines go on both sides of an edit."""
    _, *parts = _PATCH_HEADING.split(patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    files = list(zip(parts[::3], map(str.strip, parts[1::3]), parts[2::3], strict=True))
    created = {name for verb, name, _ in files if verb == "Add"}
    for verb, name, body in files:
        if verb == "Delete" and name in created:  # Together, the two replace the file.
            continue
        path, lines = joined(folder, name), body.split("\n")
        if lines[0].startswith("*** Move to: "):
            yield Edit(path, "", "")
            path = joined(folder, lines[0].removeprefix("*** Move to: ").strip())
        removed = "\n".join(line[1:] for line in lines if line.startswith((" ", "-")))
        added = "\n".join(line[1:] for line in lines if line.startswith((" ", "+")))
        yield Edit(path, removed if verb == "Update" else None, added)
