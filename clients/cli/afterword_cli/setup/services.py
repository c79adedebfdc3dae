"""What each system's service manager needs to run the daemon from login. No I/O.

None of them starts it again after `afterword stop`, so that a stopped home can be worked on.
"""

import ntpath
import os
import plistlib
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from xml.sax.saxutils import escape

_SERVE = ["-P", "-m", "afterword_cli", "serve"]
_DESCRIPTION = "Afterword, which keeps AI-agent conversations and what people say about them"
# A daemon that a client started may have the home. It leaves when idle, and then this one runs.
_RETRY_SECONDS = 30


@dataclass(frozen=True)
class ServiceSpec:
    name: str
    python: str
    home: str
    user_home: str
    environ: Mapping[str, str]


@dataclass(frozen=True)
class Service:
    path: str
    text: str
    start: list[list[str]]
    stop: list[list[str]]
    encoding: str = "utf-8"


def systemd(wanted: ServiceSpec) -> Service:
    unit = f"{wanted.name}.service"
    config = wanted.environ.get("XDG_CONFIG_HOME") or os.path.join(wanted.user_home, ".config")
    # Variables are expanded in the arguments, but not in the program's own path.
    words = [wanted.python, *_SERVE, "--home", wanted.home.replace("$", "$$")]
    text = f"""\
[Unit]
Description={_DESCRIPTION}

[Service]
ExecStart={" ".join(map(_systemd_word, words))}
Restart=on-failure
RestartSec={_RETRY_SECONDS}

[Install]
WantedBy=default.target
"""
    control = ["systemctl", "--user"]
    return Service(
        os.path.join(config, "systemd", "user", unit),
        text,
        start=[[*control, "daemon-reload"], [*control, "enable", "--now", unit]],
        stop=[[*control, "disable", "--now", unit]],
    )


def launchd(wanted: ServiceSpec) -> Service:
    label = f"local.{wanted.name}"
    agent = {
        "Label": label,
        "ProgramArguments": [wanted.python, *_SERVE, "--home", wanted.home],
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RETRY_SECONDS,
        "StandardErrorPath": os.path.join(wanted.user_home, "Library", "Logs", f"{label}.log"),
    }
    path = os.path.join(wanted.user_home, "Library", "LaunchAgents", f"{label}.plist")
    return Service(
        path,
        plistlib.dumps(agent).decode(),
        start=[["launchctl", "load", "-w", path]],
        stop=[["launchctl", "unload", path]],
    )


def windows(wanted: ServiceSpec) -> Service:
    """Define a logon task for one user.

    Unlike `schtasks /SC ONLOGON`, it needs no administrator.
    """
    user = "\\".join(filter(None, map(wanted.environ.get, ("USERDOMAIN", "USERNAME"))))
    # pythonw.exe opens no window, and a detached daemon keeps a log.
    program = ntpath.join(ntpath.dirname(wanted.python), "pythonw.exe")
    words = [*_SERVE, "--detach", "--idle-exit-seconds", "inf", "--home", wanted.home]
    text = f"""\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{_DESCRIPTION}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{escape(user)}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{escape(user)}</UserId>
      <LogonType>InteractiveToken</LogonType>
    </Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>"{escape(program)}"</Command>
      <Arguments>{escape(subprocess.list2cmdline(words))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
    data = wanted.environ.get("LOCALAPPDATA") or wanted.user_home
    path, task = os.path.join(data, "Afterword", f"{wanted.name}.xml"), ["/TN", wanted.name]
    return Service(
        path,
        text,
        start=[["schtasks", "/Create", *task, "/XML", path, "/F"], ["schtasks", "/Run", *task]],
        stop=[["schtasks", "/Delete", *task, "/F"]],
        encoding="utf-16",
    )


MANAGERS: dict[str, Callable[[ServiceSpec], Service]] = {
    "systemd": systemd,
    "launchd": launchd,
    "windows": windows,
}


def _systemd_word(word: str) -> str:
    special = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"}
    escaped = "".join(special.get(char, char) for char in word)
    return escaped if all(char.isalnum() or char in "/._-" for char in word) else f'"{escaped}"'
