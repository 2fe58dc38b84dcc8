"""Records that were deleted a moment ago. A TTL or a history limit of 0 must not hide how a run ended."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import Generic

from understudy.kube.cache import T

_DEPARTED_SECONDS = 600
_MOST_DEPARTED = 5000


class Departed(Generic[T]):
    def __init__(self, group: Callable[[T], Hashable]) -> None:
        self._group = group
        self._groups: dict[Hashable, list[T]] = {}
        self._order: deque[tuple[float, Hashable]] = deque()

    def add(self, record: T) -> None:
        now = time.monotonic()
        self._groups.setdefault(self._group(record), []).append(record)
        self._order.append((now, self._group(record)))
        while len(self._order) > _MOST_DEPARTED or self._order[0][0] < now - _DEPARTED_SECONDS:
            _, group = self._order.popleft()
            del self._groups[group][0]
            if not self._groups[group]:
                del self._groups[group]

    def find(self, group: Hashable) -> list[T]:
        return self._groups.get(group, [])
