"""A client's requests about the same subject run one after another, in the order sent. No I/O.

Each subject has a queue, and a request may start when it is first in all of its queues. Requests
about other subjects can overtake it.
"""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Generic, Protocol, TypeVar


class HasSubjects(Protocol):
    @property
    def subjects(self) -> Collection[str]: ...


T = TypeVar("T", bound=HasSubjects)


class SubjectQueues(Generic[T]):
    def __init__(self) -> None:
        self._queues: dict[str, deque[T]] = {}

    def __iter__(self) -> Iterator[T]:
        return (request for queue in self._queues.values() for request in queue)

    def join(self, request: T) -> bool:
        """Queue a request, and return whether it may start now."""
        is_first = True
        for subject in request.subjects:
            if subject in self._queues:
                self._queues[subject].append(request)
                is_first = False
            else:
                self._queues[subject] = deque([request])
        return is_first

    def leave(self, request: T) -> list[T]:
        """Remove a request that has run, and return those that may start now."""
        ready = []
        for subject in request.subjects:
            queue = self._queues[subject]
            queue.popleft()
            if not queue:
                del self._queues[subject]
            elif self._is_first_everywhere(queue[0]):
                ready.append(queue[0])
        return ready

    def _is_first_everywhere(self, request: T) -> bool:
        return all(self._queues[subject][0] is request for subject in request.subjects)
