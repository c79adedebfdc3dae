"""`afterword service`, `afterword completion` and the list of commands."""

import os
import plistlib
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from afterword_cli.command_table import COMMANDS, GROUPS
from afterword_cli.setup.services import MANAGERS, ServiceSpec
from tests.support import needs
from tests.support.daemons import is_owned, run

HOME = '/data/50% of "my" $home & <more>'


def service(manager, python="/opt/my python/bin/python", home=HOME, **environ):
    return MANAGERS[manager](ServiceSpec("afterword", python, home, "/home/me", environ))


def test_a_systemd_unit_keeps_special_characters_as_text():
    (line,) = (each for each in service("systemd").text.splitlines() if "ExecStart=" in each)
    assert line == (
        'ExecStart="/opt/my python/bin/python" -P -m afterword_cli serve '
        r'--home "/data/50%% of \"my\" $$home & <more>"'
    )


def test_a_launchd_agent_is_a_property_list():
    agent = plistlib.loads(service("launchd").text.encode())
    assert agent["ProgramArguments"][-3:] == ["serve", "--home", HOME] and agent["RunAtLoad"]


def test_a_logon_task_runs_for_one_user_without_a_window_or_a_time_limit():
    wanted = {"python": r"C:\A & B\python.exe", "home": r"C:\Users\Zoë B\.afterword"}
    task = ElementTree.fromstring(
        service("windows", **wanted, USERDOMAIN="PC", USERNAME="zoë").text
    )
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") == r"PC\zoë"
    assert task.findtext(".//{*}Command") == r'"C:\A & B\pythonw.exe"'
    assert task.findtext(".//{*}Arguments").endswith(r'--home "C:\Users\Zoë B\.afterword"')
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """The only program on the PATH. It notes its arguments, and fails if `refuse` exists."""
    needs.linux()
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "systemctl").write_text(
        f'#!/bin/sh\ncd {shlex.quote(str(folder))}\necho "$@" >>calls\n'
        "if [ -e refuse ]; then echo 'Failed to connect to bus' >&2; exit 1; fi\n"
    )
    (folder / "systemctl").chmod(0o700)
    monkeypatch.setenv("PATH", str(folder))
    return folder


def test_installing_hands_the_home_to_the_service(systemctl, cli, daemon, user_home):
    printed = cli("service").stdout
    assert not (systemctl / "calls").exists() and not list(user_home.iterdir())
    cli("service", "--install")
    (unit,) = (user_home / ".config/systemd/user").iterdir()
    assert unit.read_text() == printed and sys.executable in printed
    assert not is_owned(daemon.home)
    cli("service", "--uninstall")
    assert not unit.exists()
    assert (systemctl / "calls").read_text().splitlines() == [
        "--user daemon-reload",
        f"--user enable --now {unit.name}",
        f"--user disable --now {unit.name}",
    ]


def test_a_manager_that_refuses_is_quoted(systemctl, cli):
    (systemctl / "refuse").touch()
    assert "Failed to connect to bus" in cli("service", "--install", code=1).stderr


def test_bash_completes_commands_flags_and_choices(cli):
    needs.posix()
    script = (
        cli("completion", "bash").stdout
        + """
        function=$(complete -p afterword | sed 's/.*-F //; s/ .*//')
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); $function; echo "${COMPREPLY[@]}"; }
        try afterword sess
        try afterword service --ins
        try afterword service lau
        """
    )
    bash = [needs.program("bash"), "--norc"]
    completed = subprocess.run(bash, input=script, capture_output=True, text=True).stdout
    assert completed.split() == ["sessions", "--install", "launchd"]


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh", "powershell"])
def test_the_other_shells_get_a_script(cli, shell):
    script = cli("completion", shell).stdout
    assert "uninstall" in script and "launchd" in script


def test_help_lists_every_command_under_its_job(home):
    listing = run(home, "--help").stdout
    assert all(f"\n{job}:\n  {next(iter(group))} " in listing for job, group in GROUPS.items())
    modules = os.listdir(needs.ROOT / "clients/cli/afterword_cli/commands")
    names = {name.removesuffix(".py").removesuffix("_log") for name in modules if name[0] != "_"}
    assert names == set(COMMANDS)
