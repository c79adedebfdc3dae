"""Print the script that makes a shell complete Afterword's commands and flags.

bash:        afterword completion bash > ~/.local/share/bash-completion/completions/afterword
zsh:         afterword completion zsh > "${fpath[1]}/_afterword"
fish:        afterword completion fish > ~/.config/fish/completions/afterword.fish
PowerShell:  afterword completion powershell | Out-String | Invoke-Expression   (in $PROFILE)

Run it again after an upgrade.
"""

import argparse

import shtab

from afterword_cli import command_table

# What an argument's placeholder in `--help` says of its value.
_COMPLETERS = {"DIR": shtab.DIRECTORY, "FILE": shtab.FILE, "PATH": shtab.FILE}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(args: argparse.Namespace) -> None:
    root = argparse.ArgumentParser(prog="afterword")
    commands = root.add_subparsers(dest="command")
    for name, summary in command_table.COMMANDS.items():
        parser = commands.add_parser(name, help=summary)
        command_table.load(name, parser)
        parser.description = summary
        for action in parser._actions:
            if isinstance(action.choices, dict):
                # shtab would take them for subcommands.
                action.choices = list(action.choices)
            if completer := _COMPLETERS.get(str(action.metavar or action.dest).upper()):
                vars(action)["complete"] = completer
    print(shtab.complete(root, args.shell))
