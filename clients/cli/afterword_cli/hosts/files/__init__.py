"""What Afterword keeps in hosts' files, by kind of file. `hosts` says which parts each takes."""

from afterword_cli.hosts.files.cordis import CordisPlugins
from afterword_cli.hosts.files.hook_command import HookCommand
from afterword_cli.hosts.files.json_parts import JsonHook, JsonServer
from afterword_cli.hosts.files.launcher import Launcher, command_and_args, shell_line
from afterword_cli.hosts.files.own_files import Script, skill
from afterword_cli.hosts.files.part import Part
from afterword_cli.hosts.files.settings import read_setting
from afterword_cli.hosts.files.toml_parts import TomlServer

__all__ = [
    "CordisPlugins",
    "HookCommand",
    "JsonHook",
    "JsonServer",
    "Launcher",
    "Part",
    "Script",
    "TomlServer",
    "command_and_args",
    "read_setting",
    "shell_line",
    "skill",
]
