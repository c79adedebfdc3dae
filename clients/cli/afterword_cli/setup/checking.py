"""Checks whether each host is configured as `setup` would do it. This only reads."""

import os
import shutil
from collections import Counter
from pathlib import Path

from afterword_cli.hosts import HOSTS, Host
from afterword_cli.hosts.files.hook_command import flag_value
from afterword_cli.hosts.files.launcher import Launcher, is_from_older_release
from afterword_cli.hosts.files.own_files import OwnFile
from afterword_cli.hosts.files.part import Part, Uneditable
from afterword_cli.setup.installing import ConfigFile, Receipt
from afterword_schemas.base import Result


class HostCheck(Result):
    """`problems` stop Afterword from working there. `hookLastRan` is in Unix milliseconds.

    `failures` counts the events that went through unanswered, by cause.
    """

    host: str
    set_up: bool
    hook_last_ran: int | None
    problems: list[str]
    notes: list[str]
    failures: dict[str, int]
    last_failure: int | None


def installed_hosts() -> list[Host]:
    return [h for h in HOSTS.values() if os.path.isdir(h.folder()) or shutil.which(h.name)]


def check(host: Host, launcher: Launcher) -> HostCheck:
    receipt = Receipt.load(launcher.home)
    ran, failures = host.last_run_path(launcher.home), host.failures_path(launcher.home)
    counts = _count_failures(failures)
    result = HostCheck(host.name, False, _changed_ms(ran), [], [], counts, _changed_ms(failures))
    repair, missing = f"`afterword setup {host.name} --apply`", []
    parts = host.parts(launcher)
    for part in parts:
        try:
            text = ConfigFile(part.path).text
            if (words := part.found(text)) is None:
                missing.append(part)
                continue
            result.set_up = True
            made = set(receipt.inside.get(str(part.path), ()))
            if words and not shutil.which(words[0]):
                result.problems.append(
                    f"{_place(part)} runs {words[0]}, which is gone. Run {repair}."
                )
            elif part is parts[0] and is_from_older_release(words):
                is_edited = isinstance(part, OwnFile) and part.is_edited(text, made)
                action = "Move your edited copy away, and run" if is_edited else "Run"
                result.problems.append(
                    f"{_place(part)} is from an older release, and lacks the events that this "
                    f"one uses. {action} {repair} again."
                )
            elif part.added(text, made) != text:
                result.notes.append(
                    f"{_place(part)} {_difference(words, launcher)}. {repair} updates it."
                )
        except Uneditable as error:
            if (problem := f"{part.path} cannot be checked. {error}") not in result.problems:
                result.problems.append(problem)
    if result.set_up:
        for part in missing:
            # The hook comes first, and is the one part that the loop cannot do without.
            said = result.problems if part is parts[0] else result.notes
            said.append(f"{part.title} is missing from {part.path}. {repair} adds it.")
        result.problems += explain_disabled(host)
        result.notes += filter(None, [explain_folder(host), left_to_do(host, launcher)])
    else:
        # A host that was never set up is no fault of Afterword's, whatever its files hold.
        if not any(receipt.inside.get(str(part.path)) for part in parts):
            result.notes, result.problems = result.problems, []
        result.notes.append(f"{repair} sets it up.")
    return result


def explain_disabled(host: Host) -> list[str]:
    return [f"The hook is turned off. {why}" for why in host.find_disabling_settings()]


def explain_folder(host: Host) -> str | None:
    """Say why the hook does not run in the working directory, if that is so."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        return None
    why = host.check_folder(folder)
    return why and f"The hook does not run in {folder}. {why}"


def left_to_do(host: Host, launcher: Launcher) -> str | None:
    """Say what the user still has to do: nothing, once the hook has run in its present form."""
    ran = _changed_ms(host.last_run_path(launcher.home))
    written = _changed_ms(host.parts(launcher)[0].path)
    return None if ran and written and ran >= written else host.left_to_do()


def _difference(words: list[str], launcher: Launcher) -> str:
    home = flag_value(words, "--home") or launcher.home
    return "is not as setup writes it" if home == launcher.home else f"uses another home, {home}"


def _count_failures(path: str) -> dict[str, int]:
    try:
        return dict(Counter(Path(path).read_text("ascii", "replace").split()))
    except OSError:
        return {}


def _place(part: Part) -> str:
    return f"{part.title} in {part.path}"


def _changed_ms(path: str | os.PathLike[str]) -> int | None:
    try:
        return os.stat(path).st_mtime_ns // 1_000_000
    except OSError:
        return None
