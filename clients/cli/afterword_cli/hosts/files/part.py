"""One thing that `afterword setup` puts in one file. A part edits text, and does no I/O."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from afterword_schemas.base import Json

Made = set[str]
"""What `setup` had to make in a file, such as a table to hold its entry. Only that goes again."""


class Uneditable(Exception):
    """The file must be left alone. The message says why, without naming it."""


class Part(ABC):
    """An edit to one file. A missing file has the empty text."""

    def __init__(self, title: str, path: str) -> None:
        self.title = title
        self.path = Path(path)

    @abstractmethod
    def added(self, text: str, made: Made) -> str:
        """Return the text with the part as it should be: the same text if it is so already."""

    @abstractmethod
    def removed(self, text: str, made: Made) -> str:
        """Return the text without the part, in whichever version it was there."""

    @abstractmethod
    def found(self, text: str) -> list[str] | None:
        """Return the words of any command that the part runs, or None if it is not there."""

    def by_hand(self) -> str:
        """Return what a person would add to the file."""
        return self.added("", set()).rstrip("\n")

    def list_additions(self, text: str) -> list[str]:
        """List the commands that the user has extended, and that removing the part takes along."""
        return []

    def in_brief(self, text: str) -> str:
        """Return what to show of the part, once it has been added to the text."""
        return self.by_hand()

    def _set_aside(self, users: Json, made: Made) -> None:
        """Remember what the user had written in the part's place."""
        self._take_back(made)
        made.add(f"{self.title} was {json.dumps(users)}")

    def _take_back(self, made: Made) -> Json | None:
        label = f"{self.title} was "
        for note in made:
            if note.startswith(label):
                made.remove(note)
                return dict(json.loads(note.removeprefix(label)))
        return None
