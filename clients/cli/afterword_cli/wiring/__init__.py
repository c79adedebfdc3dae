"""Putting Afterword into a host's files, and taking exactly that out again."""

from afterword_cli.wiring.cordis import CordisPlugins
from afterword_cli.wiring.json_parts import JsonHook, JsonServer
from afterword_cli.wiring.launcher import Launcher, command_and_args, shell_line
from afterword_cli.wiring.own_files import Script, skill
from afterword_cli.wiring.part import Part
from afterword_cli.wiring.toml_parts import TomlServer

__all__ = [
    "CordisPlugins",
    "JsonHook",
    "JsonServer",
    "Launcher",
    "Part",
    "Script",
    "TomlServer",
    "command_and_args",
    "shell_line",
    "skill",
]
