"""While a person waits, the operator's other requests stand back: in a storm they keep the API server busy."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_LONGEST_WAIT = 0.5  # seconds for each request, so that a holder that hangs only slows the rest
_goes_ahead = ContextVar("goes_ahead", default=False)


class RightOfWay:
    def __init__(self) -> None:
        self._holders = 0
        self._free = asyncio.Event()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """For this task, and those that it starts."""
        self._holders += 1
        self._free.clear()
        try:
            with self.ignored():
                yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._free.set()

    @contextmanager
    def ignored(self) -> Iterator[None]:
        """For work that is as pressing, or that a holder may be waiting for."""
        token = _goes_ahead.set(True)
        try:
            yield
        finally:
            _goes_ahead.reset(token)

    async def give(self) -> None:
        if self._holders and not _goes_ahead.get():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._free.wait(), _LONGEST_WAIT)
