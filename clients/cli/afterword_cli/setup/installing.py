"""Applies parts to the files on disk, and records what had to be created for them.

Every edit is worked out before any file is written, so a file that cannot be parsed stops a
host's set-up with nothing changed. If a write fails, the files written before it are put back.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from afterword_cli.hosts.files.launcher import is_by_hand
from afterword_cli.hosts.files.own_files import OwnFile
from afterword_cli.hosts.files.part import Made, Part, Uneditable
from afterword_common.files import replace_file

_BOM = "\ufeff"
# A running Claude Code keeps rewriting .claude.json.
_ATTEMPTS = 10
_PAUSE_SECONDS = 0.05


class Receipt(msgspec.Struct):
    """What was not there before `setup`, and so is for `--undo` to take away."""

    paths: set[str] = set()
    inside: dict[str, Made] = {}
    attached: dict[str, str] = {}
    """For each host, the history that was not attached already."""

    @classmethod
    def load(cls, home: str) -> Self:
        """Read the receipt. Without one, undoing only leaves empty tables and files behind."""
        try:
            return msgspec.json.decode(Path(home, "setup.json").read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()

    def make_folder(self, folder: Path) -> None:
        self.paths.update(str(each) for each in (folder, *folder.parents) if not each.exists())
        folder.mkdir(parents=True, exist_ok=True)

    def remove_folder(self, folder: Path) -> None:
        """Remove the folder and its parents, as far as `setup` made them and they are empty."""
        with contextlib.suppress(OSError):
            for each in (folder, *folder.parents):
                if str(each) in self.paths:
                    each.rmdir()
                    self.paths.discard(str(each))

    def save(self, home: str) -> None:
        replace_file(Path(home, "setup.json"), msgspec.json.encode(self))


class Outcome(NamedTuple):
    """`action` is `added`, `updated`, `removed`, `unchanged` or `refused`.

    What the user wrote or edited is `kept`, or else `replaced` and later `restored`. `shown` is
    what to print of the change.
    """

    part: Part
    action: str
    reason: str | None = None
    shown: str = ""


class _ChangedMeanwhile(Uneditable):
    """Another program wrote the file after it was read."""


class ConfigFile:
    """`text` has no byte-order mark and plain newlines. `write` puts the file's own back."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._stored = self._read_bytes()
            stored = self._stored.decode()
        except UnicodeDecodeError:
            raise Uneditable("It is not UTF-8 text.") from None
        except OSError as error:
            raise Uneditable(f"{error.strerror}.") from None
        self._mark = _BOM if stored.startswith(_BOM) else ""
        self._newline = "\r\n" if 0 < stored.count("\r\n") == stored.count("\n") else "\n"
        self.text = self._read = stored.removeprefix(_BOM).replace(self._newline, "\n")

    def check_writable(self) -> None:
        """Refuse a read-only folder, and a read-only file too, though it could be replaced."""
        target = self.path.resolve()
        folder = next(each for each in target.parents if each.exists())
        for each in (target, folder):
            if each.exists() and not (each.stat().st_mode & 0o222 and os.access(each, os.W_OK)):
                raise Uneditable(
                    f"{'It' if each == self.path else each} is read-only. Without --apply, "
                    "`afterword setup` prints what belongs there."
                )

    def has_changed(self) -> bool:
        """Return whether another program has written the file since it was read."""
        return self._read_bytes() != self._stored

    def write(self, receipt: Receipt, *, ours: bool) -> None:
        if self.text == self._read:
            return
        if self.has_changed():
            raise _ChangedMeanwhile("Another program keeps changing it. Close that program.")
        self._store(receipt, ours=ours)

    def roll_back(self, receipt: Receipt, *, ours: bool) -> None:
        """Undo a `write`."""
        if self.text != self._read:
            self.text = self._read
            self._store(receipt, ours=ours)

    def _read_bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _store(self, receipt: Receipt, *, ours: bool) -> None:
        if not self.text and (ours or str(self.path) in receipt.paths):
            self.path.unlink()
            receipt.paths.discard(str(self.path))
            receipt.remove_folder(self.path.parent)
            return
        receipt.make_folder(self.path.parent)
        if not os.path.lexists(self.path):
            receipt.paths.add(str(self.path))
        replace_file(self.path, (self._mark + self.text.replace("\n", self._newline)).encode())


def install(parts: list[Part], receipt: Receipt) -> list[Outcome]:
    """Add all the parts, or if any is refused, none. Then only the refusals are returned."""
    return _apply(parts, receipt, adding=True)


def uninstall(parts: list[Part], receipt: Receipt) -> list[Outcome]:
    """Remove as many parts as can be removed."""
    return _apply(parts[::-1], receipt, adding=False)[::-1]


def _apply(parts: list[Part], receipt: Receipt, *, adding: bool) -> list[Outcome]:
    """Edit and write the files, and start again if another program changes one meanwhile."""
    for _ in range(_ATTEMPTS):
        edits = _Edits(receipt)
        outcomes = [edits.edit(part, adding=adding) for part in parts]
        refusals = [outcome for outcome in outcomes if outcome.action == "refused"]
        if not (adding and refusals) and not (refusals := edits.write()):
            return outcomes
        # A file that could not be parsed may have been only half written.
        time.sleep(_PAUSE_SECONDS)
        if not edits.is_stale():
            break
    return refusals


class _Edit(NamedTuple):
    part: Part
    """The first part in the file."""
    file: ConfigFile
    made: Made


class _Edits:
    def __init__(self, receipt: Receipt) -> None:
        self._receipt = receipt
        self._files: dict[Path, _Edit] = {}
        self._found_a_change = False

    def edit(self, part: Part, *, adding: bool) -> Outcome:
        try:
            if part.path not in self._files:
                made = set(self._receipt.inside.get(str(part.path), ()))
                self._files[part.path] = _Edit(part, ConfigFile(part.path), made)
            _, file, made = self._files[part.path]
            old = file.text
            if isinstance(part, OwnFile) and part.is_edited(old, made):
                return Outcome(part, "kept")
            before = part.found(old)
            was_users = is_by_hand(before)
            if was_users and not adding:
                return Outcome(part, "kept")
            new = part.added(old, made) if adding else part.removed(old, made)
            # Parsing the result too means that a slip of ours never reaches the user's file.
            after = part.found(new)
            is_users = is_by_hand(after)
            if (after is not None and not is_users) != adding:
                raise Uneditable("It is laid out in a way that Afterword cannot edit.")
            if new != old:
                file.check_writable()
        except Uneditable as error:
            return Outcome(part, "refused", str(error))
        file.text = new
        if new == old:
            return Outcome(part, "unchanged")
        if not adding:
            lost = "\n".join(part.list_additions(old))
            return Outcome(part, "restored" if is_users else "removed", shown=lost)
        action = "replaced" if was_users else "added" if before is None else "updated"
        return Outcome(part, action, shown=part.in_brief(new))

    def write(self) -> list[Outcome]:
        """Write every file, or else put back those already written and return the refusal."""
        with contextlib.ExitStack() as roll_backs:
            for part, file, _ in self._files.values():
                ours = isinstance(part, OwnFile)
                try:
                    file.write(self._receipt, ours=ours)
                except _ChangedMeanwhile as error:
                    self._found_a_change = True
                    return [Outcome(part, "refused", str(error))]
                except OSError as error:
                    return [Outcome(part, "refused", f"{error.strerror}.")]
                roll_backs.callback(file.roll_back, self._receipt, ours=ours)
            roll_backs.pop_all()
        self._receipt.inside |= {str(path): edit.made for path, edit in self._files.items()}
        return []

    def is_stale(self) -> bool:
        """Return whether another program has changed any of the files since they were read."""
        return self._found_a_change or any(e.file.has_changed() for e in self._files.values())
