"""Set an agent up: attach its history, and install the hooks, the MCP server and the skill.

  afterword setup --apply        every agent that is installed
  afterword setup codex          print what would be added, and edit nothing
  afterword setup codex --undo

The agent's other settings and their comments are kept, and a file that cannot be parsed is left
alone. --undo removes only what --apply added; ratings and lessons stay.
"""

import argparse
import contextlib
import os
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from afterword import AfterwordError, Client
from afterword_cli.hosts import HOSTS, Host
from afterword_cli.hosts.files import Launcher, shell_line
from afterword_cli.setup import checking, history, installing
from afterword_cli.setup.installing import Outcome, Receipt
from afterword_cli.terminal import exits, output
from afterword_schemas.base import Json

_ACTIONS = {
    "added": "added to",
    "updated": "brought up to date in",
    "removed": "removed from",
    "unchanged": "nothing to change in",
    "kept": "your own version stays in",
    "replaced": "takes the place of your own, which --undo brings back, in",
    "restored": "your own version is back in",
}


class Step(NamedTuple):
    """`text` is a command to run, or with `file`, what to put there."""

    title: str
    text: str
    file: str | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", nargs="?", choices=HOSTS, help="default: all that are installed")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--apply", action="store_true", help="make the changes")
    action.add_argument("--undo", action="store_true", help="remove the changes")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    hosts = [HOSTS[args.host]] if args.host else checking.installed_hosts()
    if not hosts:
        names = ", ".join(HOSTS)
        message = f"Found no agent's program or folder. Name one to set it up anyway: {names}."
        raise exits.Failure(message, exits.NOT_FOUND)
    launcher = Launcher.installed(args.home)
    if not (args.apply or args.undo):
        _print_steps(hosts, launcher, args)
        return exits.OK
    reports = [_Setup(host, launcher, quiet=args.json).run(undo=args.undo) for host in hosts]
    succeeded = [report["error"] is None for report in reports]
    if args.json:
        output.print_json({"hosts": reports})
    elif args.undo:
        _print_what_remains(launcher)
    elif any(succeeded):
        output.say(
            "\nNext, run `afterword learn` in a project. It finds the rules that you have already "
            "told your agents, and suggests them as lessons."
        )
    return exits.OK if all(succeeded) else exits.FAILED


def _print_what_remains(launcher: Launcher) -> None:
    home = launcher.home
    if not os.path.isdir(home):
        return
    output.say("\nWhat remains", "bold")
    if others := [h for h in checking.installed_hosts() if checking.check(h, launcher).set_up]:
        output.say(f"  Afterword's entries in the files of {', '.join(h.title for h in others)}.")
    output.say("  Any block that `afterword lesson write` put in a repository's AGENTS.md.")
    output.say("  Afterword itself, which your package manager removes.")
    output.say(f"  Your ratings, lessons and copies of rated conversations, in {home}.")
    output.say("To remove the login service, if you installed it, and erase that folder:")
    remove = ["Remove-Item", "-Recurse"] if sys.platform == "win32" else ["rm", "-r"]
    commands = [launcher.words("service", "--uninstall"), launcher.words("stop")]
    # A folder of the user's own may have been given as the home.
    if Path.home().resolve().is_relative_to(home):
        output.say(f"  Delete only Afterword's files: {home} holds yours too.")
    else:
        commands.append([*remove, home])
    for words in commands:
        output.say(f"  {shell_line(words)}")


def _print_steps(hosts: list[Host], launcher: Launcher, args: argparse.Namespace) -> None:
    steps = {host: _steps(host, launcher) for host in hosts}
    if args.json:
        output.print_json({"steps": [step._asdict() for host in hosts for step in steps[host]]})
        return
    for host in hosts:
        for number, step in enumerate(steps[host], 1):
            action = "Run:" if step.file is None else f"Add to {step.file}:"
            output.say(f"{number}. {step.title}. {action}", "bold")
            output.say(f"\n{step.text}\n")
        if left := host.left_to_do():
            output.say(f"{left}\n")
    command = " ".join(filter(None, ["afterword setup", args.host, "--apply"]))
    output.say(f"Nothing was changed. `{command}` does all this for you.")


def _steps(host: Host, launcher: Launcher) -> list[Step]:
    attach = Step(f"{host.title}'s history", shell_line(launcher.words("attach", host.history())))
    return [attach, *(Step(p.title, p.by_hand(), str(p.path)) for p in host.parts(launcher))]


class _Setup:
    """Applies or undoes one host, and says what it does as it goes."""

    def __init__(self, host: Host, launcher: Launcher, *, quiet: bool) -> None:
        self._host, self._launcher, self._quiet = host, launcher, quiet
        self._report: Json = {"host": host.name, "changes": []}
        self._report |= dict.fromkeys(("history", "leftToDo", "error"))

    def run(self, *, undo: bool) -> Json:
        home = self._launcher.home
        self._say(self._host.title, "bold")
        with Client(home) as client:
            receipt = Receipt.load(home)
            try:
                (self._undo if undo else self._apply)(client, receipt)
            except (AfterwordError, OSError) as error:
                # The other hosts are still set up.
                self._report["error"] = str(error)
                output.warn(f"  {error}")
            finally:
                if os.path.isdir(home):
                    receipt.save(home)
        return self._report

    def _apply(self, client: Client, receipt: Receipt) -> None:
        host = self._host
        # The daemon makes the home, which the receipt needs before any file is changed.
        client.info()
        if not self._report_outcomes(installing.install(host.parts(self._launcher), receipt)):
            self._say("  Nothing was changed. Fix that, and run this again.")
            return
        self._report_history(history.attach(client, host, receipt))
        causes = [*checking.explain_disabled(host), checking.explain_folder(host)]
        left = "\n".join(filter(None, [*causes, checking.left_to_do(host, self._launcher)]))
        self._report["leftToDo"] = left or None
        if left:
            self._say(textwrap.indent(left, "  "), "yellow")
        self._say(f"  Restart {host.title} if it is running.")
        self._say(f"  {host.how_to_rate}", "green")

    def _undo(self, client: Client, receipt: Receipt) -> None:
        self._report_outcomes(installing.uninstall(self._host.parts(self._launcher), receipt))
        if said := history.detach(client, self._host, receipt):
            self._report_history(said)

    def _report_history(self, said: str) -> None:
        self._report["history"] = said
        self._say(f"  The history: {said}")

    def _report_outcomes(self, outcomes: list[Outcome]) -> bool:
        """Report the outcomes, and return whether none was refused."""
        for outcome in outcomes:
            self._report_outcome(outcome)
        self._report["changes"] = [
            {"title": part.title, "file": str(part.path), "action": action, "reason": reason}
            for part, action, reason, _ in outcomes
        ]
        self._report["error"] = next((each.reason for each in outcomes if each.reason), None)
        return self._report["error"] is None

    def _report_outcome(self, outcome: Outcome) -> None:
        part = outcome.part
        if outcome.action == "refused":
            output.warn(f"  {part.title}: {part.path} is left alone. {outcome.reason}")
            return
        self._say(f"  {part.title}: {_ACTIONS[outcome.action]} {part.path}")
        # Our part, not a diff: the lines around it may hold the user's keys.
        if outcome.shown and outcome.action in ("removed", "restored"):
            self._say("    You had added to this command. Put back what you still need:")
            self._say(textwrap.indent(outcome.shown, "    - "))
        elif outcome.shown:
            self._say(textwrap.indent(outcome.shown, "    + "), "dim")

    def _say(self, text: str, style: str = "") -> None:
        # A reader that has left, such as `head`, must not leave an agent half set up.
        if not self._quiet:
            with contextlib.suppress(BrokenPipeError):
                output.say(text, style)
