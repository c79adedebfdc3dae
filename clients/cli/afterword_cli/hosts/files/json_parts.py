"""The hook and the MCP server in a JSON file, where most hosts keep them in the same shape."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from afterword_cli.hosts.files import json_text
from afterword_cli.hosts.files.hook_command import HookCommand, has_additions
from afterword_cli.hosts.files.json_text import JsonPath
from afterword_cli.hosts.files.launcher import command_and_args, is_by_hand, our_command, shell_line
from afterword_cli.hosts.files.part import Made, Part, Uneditable
from afterword_schemas.base import Json

_EMPTY = "{}\n"


class JsonHook(Part):
    """Our hook under each event, in a group of its own that is last in the event's list.

    An entry is updated where it stands, since Codex trusts a hook by its place. The user's edits
    to it stay: flags, settings, and whatever surrounds our command. An `afterword hook` that the
    user wrote from scratch is replaced under the first event, and left alone under the others.
    """

    def __init__(
        self,
        path: str,
        matchers: Mapping[str, str | None],
        command: HookCommand,
        settings: Callable[[str], Json],
    ) -> None:
        """Take each event's matcher, and a function that gives an event's other settings."""
        super().__init__("The hook", path)
        self._matchers, self._command, self._settings = matchers, command, settings
        self._first_event = next(iter(matchers))

    def added(self, text: str, made: Made) -> str:
        # A new event gets the flags of those that are installed, such as a narrower scope.
        installed, command = self.found(text), self._command
        if installed and not is_by_hand(installed):
            command = command.with_flags_of(installed)
        for event, matcher in self._matchers.items():
            new = {"type": "command", **command.fields(), **self._settings(event)}
            if entries := _entries(text, event):
                text = self._updated(text, entries, new, made)
            else:
                group = ({"matcher": matcher} if matcher else {}) | {"hooks": [new]}
                text = _with_containers(text, ["hooks", event], [], made)
                text = json_text.insert(text, ["hooks", event, -1], group)
        return text

    def removed(self, text: str, made: Made) -> str:
        users = self._take_back(made)
        for event in reversed(list(self._matchers)):
            ours = [entry for entry in _entries(text, event) if not is_by_hand(entry.words)]
            for entry in reversed(ours):
                if users and event == self._first_event and entry is ours[0]:
                    text = json_text.replace(text, entry.path, users)
                else:
                    text = _without_entry(text, entry.path)
            text = _without_containers(text, ["hooks", event], made)
        return text

    def found(self, text: str) -> list[str] | None:
        ours = self._installed(text) or _entries(text, self._first_event)
        return ours[0].words if ours else None

    def list_additions(self, text: str) -> list[str]:
        return [each.hook["command"] for each in self._installed(text) if has_additions(each.hook)]

    def in_brief(self, text: str) -> str:
        return f"{', '.join(self._matchers)}:\n{shell_line(self.found(text) or [])}"

    def _installed(self, text: str) -> list["_Entry"]:
        entries = (entry for event in self._matchers for entry in _entries(text, event))
        return [entry for entry in entries if not is_by_hand(entry.words)]

    def _updated(self, text: str, entries: list["_Entry"], new: Json, made: Made) -> str:
        (path, hook, words), *others = entries
        # Release 0.2.0 added a second hook beside an edited one.
        for other in reversed(others):
            if not is_by_hand(other.words) and not has_additions(other.hook):
                text = _without_entry(text, other.path)
        if not is_by_hand(words):
            settings = {name: value for name, value in hook.items() if name != "args"}
            new = settings | self._command.with_flags_of(words).fields(hook)
        elif path[1] == self._first_event:
            self._set_aside(hook, made)
        else:
            return text
        return text if new == hook else json_text.replace(text, path, new)


class _Entry(NamedTuple):
    path: JsonPath
    hook: Json
    words: list[str]


def _entries(text: str, event: str) -> list[_Entry]:
    """List an event's hooks that run `afterword hook`."""
    return [
        _Entry(["hooks", event, group_index, "hooks", index], hook, words)
        for group_index, group in enumerate(_at(text, ["hooks", event], list) or [])
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for index, hook in enumerate(group["hooks"])
        if (words := our_command(hook, "hook"))
    ]


def _without_entry(text: str, path: JsonPath) -> str:
    group = _at(text, path[:2], list)[path[2]]
    return json_text.delete(text, path if len(group["hooks"]) > 1 else path[:3])


class JsonServer(Part):
    """The MCP server's entry. The user's additions, such as `env`, survive an update."""

    _KEYS = ("mcpServers",)
    _PATH = (*_KEYS, "afterword")

    def __init__(self, path: str, words: list[str], **first_settings: str) -> None:
        super().__init__("The MCP server", path)
        self._run, self._first_settings = command_and_args(words), first_settings

    def added(self, text: str, made: Made) -> str:
        if (entry := _at(text, self._PATH, dict)) is None:
            text = _with_containers(text, self._KEYS, {}, made)
            return json_text.insert(text, self._PATH, self._run | self._first_settings)
        if not (words := our_command(entry, "mcp")):
            raise Uneditable("It has another MCP server named afterword.")
        if (new := entry | self._run) == entry:
            return text
        if is_by_hand(words):
            self._set_aside({key: entry[key] for key in self._run if key in entry}, made)
        return json_text.replace(text, self._PATH, new)

    def removed(self, text: str, made: Made) -> str:
        users, entry = self._take_back(made), _at(text, self._PATH, dict)
        if our_command(entry, "mcp"):
            if users:
                added = {key: value for key, value in entry.items() if key not in self._run}
                return json_text.replace(text, self._PATH, users | added)
            text = json_text.delete(text, self._PATH)
        return _without_containers(text, self._KEYS, made)

    def found(self, text: str) -> list[str] | None:
        return our_command(_at(text, self._PATH, dict), "mcp")

    def in_brief(self, text: str) -> str:
        return json.dumps(json.loads(self.by_hand()), ensure_ascii=False)[1:-1]


def _at(text: str, keys: JsonPath, kind: type) -> Any:
    """Return the value there, or None if a key is missing. Refuse a value of another kind."""
    value: Any = json_text.load(text) if text.strip() else {}
    for depth, key in enumerate(keys):
        if key not in _checked(value, dict, keys[:depth]):
            return None
        value = value[key]
    return _checked(value, kind, keys)


def _checked(value: Any, kind: type, keys: JsonPath) -> Any:
    if not isinstance(value, kind):
        name = f"Its `{_label(keys)}`" if keys else "It"
        raise Uneditable(f"{name} is not a JSON {'object' if kind is dict else 'array'}.")
    return value


def _with_containers(text: str, keys: JsonPath, innermost: Any, made: Made) -> str:
    if not text.strip():
        text = _EMPTY
        made.add(_label([]))
    for depth in range(1, len(keys) + 1):
        if _at(text, keys[:depth], object) is None:
            text = json_text.insert(text, keys[:depth], innermost if depth == len(keys) else {})
            made.add(_label(keys[:depth]))
    return text


def _without_containers(text: str, keys: JsonPath, made: Made) -> str:
    for depth in range(len(keys), 0, -1):
        if _label(keys[:depth]) in made and _at(text, keys[:depth], object) in ({}, []):
            text = json_text.delete(text, keys[:depth])
            made.discard(_label(keys[:depth]))
    if text == _EMPTY and _label([]) in made:
        made.discard(_label([]))
        return ""
    return text


def _label(keys: JsonPath) -> str:
    return ".".join(map(str, keys)) or "{}"
