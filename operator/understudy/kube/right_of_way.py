"""While a person waits, the operator's other requests stand back: in a storm they keep the API server busy."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_LONGEST_WAIT = 0.5  # seconds for each request, so that a holder that hangs only slows the rest
_is_holder = ContextVar("is_holder", default=False)


class RightOfWay:
    def __init__(self) -> None:
        self._holders = 0
        self._free = asyncio.Event()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """For this task, and those that it starts."""
        token = _is_holder.set(True)
        self._holders += 1
        self._free.clear()
        try:
            yield
        finally:
            _is_holder.reset(token)
            self._holders -= 1
            if not self._holders:
                self._free.set()

    async def give(self) -> None:
        if self._holders and not _is_holder.get():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._free.wait(), _LONGEST_WAIT)
