"""A client's requests about the same subject run one after another, in the order sent. No I/O.

Each subject has a line, and a request may start when it is first in all of its lines. Requests
about other subjects pass it.
"""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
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

    def join(self, request: T) -> bool:
        """Whether it may start now."""
        is_first = True
        for subject in request.subjects:
            if subject in self._lines:
                self._lines[subject].append(request)
                is_first = False
            else:
                self._lines[subject] = deque([request])
        return is_first

    def behind(self, first: T) -> Iterator[T]:
        """Those that follow it and wait for nothing else, so that they could run along with it."""
        if len(first.subjects) == 1:
            (subject,) = first.subjects
            for request in islice(self._lines[subject], 1, None):
                if len(request.subjects) > 1:
                    return
                yield request

    def leave(self, first: T, followers: int = 0) -> list[T]:
        """For a request that has run, with some from `behind`. Returns those that may start now."""
        ready = []
        for subject in first.subjects:
            line = self._lines[subject]
            if len(line) == 1 + followers:
                del self._lines[subject]
                continue
            for _ in range(1 + followers):
                line.popleft()
            if all(self._lines[each][0] is line[0] for each in line[0].subjects):
                ready.append(line[0])
        return ready
