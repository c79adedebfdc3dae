"""Whether each host is wired up as `setup` would do it. This only reads."""

import os
import shutil

from afterword_cli.hosts import HOSTS, Host
from afterword_cli.hosts.files.launcher import Launcher
from afterword_cli.hosts.files.part import Part, Uneditable
from afterword_cli.setup.installing import ConfigFile, Receipt
from afterword_schemas.base import Result


class HostCheck(Result):
    """`problems` stop Afterword from working there. `hookLastRan` is in Unix milliseconds."""

    host: str
    set_up: bool
    hook_last_ran: int | None
    problems: list[str]
    notes: list[str]


def installed_hosts() -> list[Host]:
    return [h for h in HOSTS.values() if os.path.isdir(h.folder()) or shutil.which(h.name)]


def check(host: Host, launcher: Launcher) -> HostCheck:
    receipt = Receipt.load(launcher.home)
    result = HostCheck(host.name, False, _changed_ms(host.last_run_path(launcher.home)), [], [])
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
            elif part.added(text, made) != text:
                result.notes.append(
                    f"{_place(part)} {_difference(words, launcher)}. {repair} resets it."
                )
        except Uneditable as error:
            if (problem := f"{part.path} cannot be checked. {error}") not in result.problems:
                result.problems.append(problem)
    if result.set_up:
        for part in missing:
            # The hook comes first, and is the one part that the loop cannot do without.
            said = result.problems if part is parts[0] else result.notes
            said.append(f"{part.title} is missing from {part.path}. {repair} adds it.")
        result.notes += filter(None, [left_to_do(host, launcher)])
    else:
        # A host that was never set up is no fault of Afterword's, whatever its files hold.
        if not any(receipt.inside.get(str(part.path)) for part in parts):
            result.notes, result.problems = result.problems, []
        result.notes.append(f"{repair} sets it up.")
    return result


def left_to_do(host: Host, launcher: Launcher) -> str | None:
    """Nothing, once the hook has run in its present form."""
    ran = _changed_ms(host.last_run_path(launcher.home))
    written = _changed_ms(host.parts(launcher)[0].path)
    return None if ran and written and ran >= written else host.left_to_do()


def _difference(words: list[str], launcher: Launcher) -> str:
    home = words[words.index("--home") + 1] if "--home" in words[:-1] else launcher.home
    return "is not as setup writes it" if home == launcher.home else f"uses another home, {home}"


def _place(part: Part) -> str:
    return f"{part.title} in {part.path}"


def _changed_ms(path: str | os.PathLike[str]) -> int | None:
    try:
        return os.stat(path).st_mtime_ns // 1_000_000
    except OSError:
        return None
