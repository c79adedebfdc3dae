"""What Afterword keeps in hosts' files, by kind of file. `hosts` says which parts each takes."""

from afterword_cli.host_files.cordis import CordisPlugins
from afterword_cli.host_files.json_parts import JsonHook, JsonServer
from afterword_cli.host_files.launcher import Launcher, command_and_args, shell_line
from afterword_cli.host_files.own_files import Script, skill
from afterword_cli.host_files.part import Part
from afterword_cli.host_files.toml_parts import TomlServer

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
