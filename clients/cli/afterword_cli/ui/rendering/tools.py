"""What a tool call did, in one line, and the details that go under it.

Every agent names its tools differently, and users add their own, so the arguments decide where
they can. A call that is not understood shows its name and all of its arguments.
"""

import json
import re
import shlex
from typing import Any, Literal, TypedDict

from afterword_cli.ui.rendering.code import code_block, compared, diff_block
from afterword_cli.ui.rendering.markdown import markdown
from afterword_cli.ui.rendering.tree import Node, node

Action = Literal["run", "read", "edit", "write", "search", "fetch", "delegate", "plan", "other"]

_PATH = ("file_path", "filePath", "path", "absolute_path", "dir_path", "notebook_path")
_OLD = ("old_string", "oldString", "oldText", "old_str")
_NEW = ("new_string", "newString", "newText", "new_str")
_READERS = {"read", "read_file", "read_image", "view", "view_image", "ls", "list", "list_directory"}
_SHELLS = {"bash", "shell", "pwsh", "execute", "exec_command", "run_shell_command", "shell_command"}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_PATCH_ENDS = {"*** Begin Patch", "*** End Patch"}
_SUBJECT_CHARS = 200


class Call(TypedDict):
    action: Action
    subject: str
    details: list[Node]
    added: int
    removed: int


def describe(name: str, arguments: str) -> Call:
    try:
        fields = json.loads(arguments)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        return _patch(arguments) or _call("other", arguments, code_block(arguments))
    name = name.lower()
    return _change(name, fields) or _command(name, fields) or _plan(fields) or _other(name, fields)


def _call(action: Action, subject: str, *details: Node) -> Call:
    line = " ".join(subject[:_SUBJECT_CHARS].split())
    return Call(action=action, subject=line, details=[*details], added=0, removed=0)


def _text(fields: Any, *names: str) -> str | None:
    """Return the first of these fields that is a string."""
    values = (fields.get(name) for name in names) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str)), None)


def _diff(action: Action, path: str, lines: list[str]) -> Call:
    call = _call(action, path, diff_block(lines))
    call["added"] = sum(line.startswith("+") for line in lines)
    call["removed"] = sum(line.startswith("-") for line in lines)
    return call


def _patch(text: str) -> Call | None:
    if not text.lstrip().startswith("*** Begin Patch"):
        return None
    lines = [line for line in text.strip().splitlines() if line not in _PATCH_ENDS]
    return _diff("edit", ", ".join(_PATCHED_FILE.findall(text)), lines)


def _change(name: str, fields: dict[str, Any]) -> Call | None:
    path = _text(fields, *_PATH)
    if path is None:
        return _patch(_text(fields, "input", "patch", "patchText") or "")
    content = _text(fields, "content", "file_text")
    if content is not None and (name.startswith(("write", "create")) or "file_text" in fields):
        return _diff("write", path, compared("", content))
    edits = fields["edits"] if isinstance(fields.get("edits"), list) else [fields]
    lines: list[str] = []
    for edit in edits:
        old, new = _text(edit, *_OLD), _text(edit, *_NEW)
        if old is None or new is None:
            return None
        lines += ["@@", *compared(old, new)]
    return _diff("edit", path, lines[1:])


def _command(name: str, fields: dict[str, Any]) -> Call | None:
    if name not in _SHELLS:
        return None
    match fields.get("command", fields.get("cmd")):
        case ["apply_patch", str(patch)]:
            return _patch(patch)
        case [_, "-c" | "-lc", str(command)] | str(command):
            return _call("run", command, code_block(command, name if name == "pwsh" else "bash"))
        case [*words]:
            return _command(name, {"command": shlex.join(map(str, words))})
        case _:
            return None


def _plan(fields: dict[str, Any]) -> Call | None:
    match fields.get("todos", fields.get("plan")):
        case str(plan):
            return _call("plan", plan.lstrip("# \n").partition("\n")[0], *markdown(plan))
        case [*steps] if steps and all(_text(step, "content", "step") for step in steps):
            rows = [(_text(s, "status"), _text(s, "content", "step") or "") for s in steps]
            boxes = (f"{'☑' if status == 'completed' else '☐'} {step}" for status, step in rows)
            current = next((step for status, step in rows if status == "in_progress"), "")
            done = sum(status == "completed" for status, _ in rows)
            return _call(
                "plan", f"{done}/{len(rows)} {current}", *(node("div", box) for box in boxes)
            )
        case _:
            return None


def _other(name: str, fields: dict[str, Any]) -> Call:
    listing = code_block(json.dumps(fields, indent=2, ensure_ascii=False), "json")
    if name in _READERS and (path := _text(fields, *_PATH)):
        return _call("read", path, *[listing][: len(fields) - 1])
    if re.search("grep|glob|find|search", name) and (query := _text(fields, "pattern", "query")):
        return _call("search", query, listing)
    if "fetch" in name and (address := _text(fields, "url", "prompt")):
        return _call("fetch", address, listing)
    if re.search("agent|task", name) and (prompt := _text(fields, "prompt")):
        return _call("delegate", _text(fields, "description") or prompt, *markdown(prompt))
    subject = _text(fields, "description", *_PATH, *fields) or ""
    return _call("other", subject, *([listing] if fields else []))
