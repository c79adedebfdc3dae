"""The hook and the MCP server in a JSON file, where most hosts keep them in the same shape."""

import json
from typing import Any

from afterword_cli.hosts.files import json_text
from afterword_cli.hosts.files.json_text import JsonPath
from afterword_cli.hosts.files.launcher import command_and_args, is_by_hand, our_command
from afterword_cli.hosts.files.part import Made, Part, Uneditable
from afterword_schemas.base import Json

_EMPTY = "{}\n"


class _JsonPart(Part):
    def in_brief(self) -> str:
        return json.dumps(json.loads(self.by_hand()), ensure_ascii=False)[1:-1]


class JsonHook(_JsonPart):
    """A group of its own, last in the event's list: Codex trusts a hook by its place there."""

    def __init__(self, path: str, event: str, hook: Json) -> None:
        super().__init__("The hook", path)
        self._keys, self._hook = ["hooks", event], hook

    def added(self, text: str, made: Made) -> str:
        if not (ours := self._ours(text)):
            text = _with_containers(text, self._keys, [], made)
            return json_text.insert(text, [*self._keys, -1], {"hooks": [self._hook]})
        path, hook = ours[0]
        if hook == self._hook:
            return text
        if is_by_hand(our_command(hook, "hook")):
            self._set_aside(hook, made)
        return json_text.replace(text, path, self._hook)

    def removed(self, text: str, made: Made) -> str:
        ours = self._ours(text)
        if (users := self._take_back(made)) and ours:
            return json_text.replace(text, ours[0][0], users)
        for path, _ in reversed(ours):
            group = _at(text, self._keys, list)[path[2]]
            text = json_text.delete(text, path if len(group["hooks"]) > 1 else path[:3])
        return _without_containers(text, self._keys, made)

    def found(self, text: str) -> list[str] | None:
        return next((our_command(hook, "hook") for _, hook in self._ours(text)), None)

    def _ours(self, text: str) -> list[tuple[JsonPath, Json]]:
        return [
            ([*self._keys, group_index, "hooks", index], hook)
            for group_index, group in enumerate(_at(text, self._keys, list) or [])
            if isinstance(group, dict) and isinstance(group.get("hooks"), list)
            for index, hook in enumerate(group["hooks"])
            if our_command(hook, "hook")
        ]


class JsonServer(_JsonPart):
    """What the user has added to the entry, such as `env`, stays when it is brought up to date."""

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


def _at(text: str, keys: JsonPath, kind: type) -> Any:
    """The value there, or None if a key is missing. One of another kind is not ours to replace."""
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
