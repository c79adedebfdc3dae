"""A client's requests about the same subject run one after another, in the order sent. No I/O.

Each subject has a line, and a request may start when it is first in all of its lines. Requests
about other subjects pass it.
"""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Generic, Protocol, TypeVar


class HasSubjects(Protocol):
    @property
    def subjects(self) -> Collection[str]: ...


T = TypeVar("T", bound=HasSubjects)


class Lines(Generic[T]):
    def __init__(self) -> None:
        self._lines: dict[str, deque[T]] = {}

    def __iter__(self) -> Iterator[T]:
        return (request for line in self._lines.values() for request in line)

    def are_empty(self, subjects: Collection[str]) -> bool:
        return self._lines.keys().isdisjoint(subjects)

    def join(self, request: T) -> None:
        for subject in request.subjects:
            self._lines.setdefault(subject, deque()).append(request)

    def leave(self, request: T) -> list[T]:
        """For a request that has run. Returns those that may start now."""
        ready = []
        for subject in request.subjects:
            line = self._lines[subject]
            line.popleft()
            if not line:
                del self._lines[subject]
            elif all(self._lines[each][0] is line[0] for each in line[0].subjects):
                ready.append(line[0])
        return ready
