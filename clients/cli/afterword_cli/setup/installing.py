"""Applying parts to the files on disk, and remembering what had to be made for them.

Every edit is worked out before any file is written, so a file that cannot be parsed stops a
host's set-up with nothing changed.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from afterword_cli.hosts.files.launcher import is_by_hand
from afterword_cli.hosts.files.own_files import OwnFile
from afterword_cli.hosts.files.part import Made, Part, Uneditable
from afterword_cli.terminal.exits import Failure
from afterword_common.files import replace_file

_BOM = "\ufeff"


class Receipt(msgspec.Struct):
    """What was not there before `setup`, and so is for `--undo` to take away."""

    paths: set[str] = set()
    inside: dict[str, Made] = {}
    attached: dict[str, str] = {}
    """For each host, the history that was not attached already."""

    @classmethod
    def load(cls, home: str) -> Self:
        """Without a receipt, undoing leaves empty tables and files behind, and nothing worse."""
        try:
            return msgspec.json.decode(Path(home, "setup.json").read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()

    def make_folder(self, folder: Path) -> None:
        self.paths.update(str(each) for each in (folder, *folder.parents) if not each.exists())
        folder.mkdir(parents=True, exist_ok=True)

    def remove_folder(self, folder: Path) -> None:
        """With those above it, as far as `setup` made them and nothing has come into them."""
        with contextlib.suppress(OSError):
            for each in (folder, *folder.parents):
                if str(each) in self.paths:
                    each.rmdir()
                    self.paths.discard(str(each))

    def save(self, home: str) -> None:
        replace_file(Path(home, "setup.json"), msgspec.json.encode(self))


class Outcome(NamedTuple):
    """`action` is `added`, `updated`, `removed`, `unchanged` or `refused`.

    What the user wrote or edited is `kept`, or else `replaced` and later `restored`.
    """

    part: Part
    action: str
    reason: str | None = None


class ConfigFile:
    """`text` has no byte-order mark and plain newlines. `write` puts the file's own back."""

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)
        try:
            stored = path.read_bytes().decode()
        except FileNotFoundError:
            stored = ""
        except UnicodeDecodeError:
            raise Uneditable("It is not UTF-8 text.") from None
        except OSError as error:
            raise Uneditable(f"{error.strerror}.") from None
        self._mark = _BOM if stored.startswith(_BOM) else ""
        self._newline = "\r\n" if 0 < stored.count("\r\n") == stored.count("\n") else "\n"
        self.text = self._read = stored.removeprefix(_BOM).replace(self._newline, "\n")

    def check_writable(self) -> None:
        """Replacing a file asks only its folder, so a read-only file has to be looked at too."""
        target = self.path.resolve()
        folder = next(each for each in target.parents if each.exists())
        for each in (target, folder):
            if each.exists() and not (each.stat().st_mode & 0o222 and os.access(each, os.W_OK)):
                raise Uneditable(
                    f"{'It' if each == self.path else each} is read-only. Without --apply, "
                    "`afterword setup` prints what belongs there."
                )

    def write(self, receipt: Receipt, *, ours: bool) -> None:
        if self.text == self._read:
            return
        # A running Claude Code keeps rewriting .claude.json.
        if _stamp(self.path) != self._stamp:
            raise Failure(f"{self.path} changed just now, so it is left alone. Run this again.")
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
    """All the parts, or if any is refused, none. Then only the refusals are returned."""
    edits = _Edits(receipt)
    outcomes = [edits.edit(part, adding=True) for part in parts]
    if refusals := [outcome for outcome in outcomes if outcome.action == "refused"]:
        return refusals
    edits.write()
    return outcomes


def uninstall(parts: list[Part], receipt: Receipt) -> list[Outcome]:
    """As many as can be."""
    edits = _Edits(receipt)
    outcomes = [edits.edit(part, adding=False) for part in reversed(parts)]
    edits.write()
    return outcomes[::-1]


class _Edits:
    def __init__(self, receipt: Receipt) -> None:
        self._receipt = receipt
        self._files: dict[Path, tuple[ConfigFile, Made, bool]] = {}

    def edit(self, part: Part, *, adding: bool) -> Outcome:
        try:
            if part.path not in self._files:
                made = set(self._receipt.inside.get(str(part.path), ()))
                self._files[part.path] = ConfigFile(part.path), made, isinstance(part, OwnFile)
            file, made, _ = self._files[part.path]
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
            return Outcome(part, "restored" if is_users else "removed")
        if was_users:
            return Outcome(part, "replaced")
        return Outcome(part, "added" if before is None else "updated")

    def write(self) -> None:
        for path, (file, made, ours) in self._files.items():
            file.write(self._receipt, ours=ours)
            self._receipt.inside[str(path)] = made


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if os.path.exists(path) else None
