"""The MCP server in Codex's config.toml."""

import re
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from afterword_cli.hosts.files.launcher import command_and_args, is_by_hand, our_command
from afterword_cli.hosts.files.part import Made, Part, Uneditable

_HEADER = re.compile(r"(^\n)?^[ \t]*\[mcp_servers\.afterword(\.[^\]\n]*)?\].*\n?", re.MULTILINE)
_LAST_NEWLINE = "newline"


class TomlServer(Part):
    """The MCP server's entry. The user's additions, such as `env`, survive an update."""

    def __init__(self, path: str, words: list[str]) -> None:
        super().__init__("The MCP server", path)
        self._run = command_and_args(words)

    def added(self, text: str, made: Made) -> str:
        document, servers = _parsed(text)
        if "afterword" in servers:
            entry = servers["afterword"]
            if not (words := our_command(entry, "mcp")):
                raise Uneditable("It has another MCP server named afterword.")
            changes = {key: new for key, new in self._run.items() if entry.get(key) != new}
            if changes and is_by_hand(words):
                self._set_aside({key: entry.unwrap().get(key) for key in changes}, made)
            entry.update(changes)
        elif isinstance(servers, InlineTable):
            servers["afterword"] = self._run
        else:
            # At the very end, where it comes between no comment and the table that it is about.
            if text and not text.endswith("\n"):
                text += "\n"
                made.add(_LAST_NEWLINE)
            table = tomlkit.dumps({"mcp_servers": {"afterword": self._run}})
            return f"{text}\n{table}" if text else table
        return document.as_string()

    def removed(self, text: str, made: Made) -> str:
        users = self._take_back(made)
        if not self.found(text):
            return text
        document, servers = _parsed(text)
        if users:
            for key, old in users.items():
                if old is None:
                    del servers["afterword"][key]
                else:
                    servers["afterword"][key] = old
            return document.as_string()
        if _HEADER.search(text):
            # tomlkit counts the comments above a table as part of the one before, and would
            # delete them with ours.
            _empty(servers["afterword"])
        else:
            del servers["afterword"]
        rest = _HEADER.sub("", document.as_string())
        if _LAST_NEWLINE in made and text.startswith(rest):
            rest = rest.removesuffix("\n")
        made.discard(_LAST_NEWLINE)
        return rest

    def found(self, text: str) -> list[str] | None:
        return our_command(_parsed(text)[1].get("afterword"), "mcp")


def _parsed(text: str) -> tuple[tomlkit.TOMLDocument, Any]:
    """Parse the file, and return the document and its servers."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise Uneditable(f"It is not valid TOML: {error}.") from None
    servers = document.get("mcp_servers", {})
    if not isinstance(servers, dict):
        raise Uneditable("Its `mcp_servers` is not a table.")
    return document, servers


def _empty(table: Any) -> None:
    for key, value in list(table.items()):
        if isinstance(value, Table):
            _empty(value)
        else:
            del table[key]
