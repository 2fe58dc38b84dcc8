"""The one queue of work. A key is worked on by one task at a time, however often it is added."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

from understudy.kube.errors import ApiError, Conflict, PartlyFailed, is_passing
from understudy.kube.resources import Key

log = logging.getLogger(__name__)

Reconcile = Callable[[Key], Awaitable[datetime | None]]  # returns when to look again, if nothing happens before
_LONGEST_BACKOFF = 30.0
_STUCK_AFTER = 3  # failures in a row, of a kind that would not pass by itself
_STUCK_AFTER_SERVER_ERRORS = 9  # about half a minute; a broken admission webhook never passes either


def earliest(*moments: datetime | None) -> datetime | None:
    return min(filter(None, moments), default=None)


def _is_stuck(error: Exception, failures: int) -> bool:
    if isinstance(error, PartlyFailed):
        return any(_is_stuck(each, failures) for each in error.errors.values())
    may_pass = isinstance(error, ApiError) and error.status >= 500
    return not is_passing(error) and failures >= (_STUCK_AFTER_SERVER_ERRORS if may_pass else _STUCK_AFTER)


class Queue:
    def __init__(self) -> None:
        self.observe: Callable[[Key, bool, float], None] = lambda key, succeeded, seconds: None
        self.on_stuck: Callable[[Key, Exception], Awaitable[None]] | None = None  # once for each run of failures
        self._stuck: set[Key] = set()
        self._is_closed = False
        self._waiting: OrderedDict[Key, bool] = OrderedDict()  # and whether urgently
        self._running: set[Key] = set()
        self._again: dict[Key, bool] = {}  # added while running, and whether urgently
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: dict[Key, int] = {}
        self._available = asyncio.Semaphore(0)
        self._starting = asyncio.Lock()

    @property
    def depth(self) -> int:
        return len(self._waiting)

    @property
    def stuck(self) -> int:
        return len(self._stuck)

    async def close(self) -> None:
        """Start nothing more, and wait for what has started."""
        self._is_closed = True
        while self._running:
            await asyncio.sleep(0.01)

    def add(self, key: Key, urgent: bool = False) -> None:
        """What a person or a live change waits for is urgent. It goes first, as does a wake-up that it asks for."""
        if key in self._running:
            self._again[key] = urgent or self._again.get(key, False)
            return
        if key not in self._waiting:
            self._waiting[key] = False
            self._available.release()
        if urgent:
            self._waiting[key] = True
            self._waiting.move_to_end(key, last=False)

    async def run(self, reconcile: Reconcile, workers: int) -> None:
        await asyncio.gather(*(self._work(reconcile) for _ in range(workers)))

    async def _work(self, reconcile: Reconcile) -> None:
        while True:
            # One start for each turn of the event loop, so that no backlog holds up watches or work that has begun.
            async with self._starting:
                await self._available.acquire()
                await asyncio.sleep(0)
            if self._is_closed:
                continue
            key, urgent = self._waiting.popitem(last=False)
            if timer := self._timers.pop(key, None):
                timer.cancel()
            self._running.add(key)
            delay = await self._attempt(reconcile, key)
            self._running.remove(key)
            if key in self._again:
                self.add(key, urgent=self._again.pop(key))
            elif delay is not None:
                self._timers[key] = asyncio.get_running_loop().call_later(delay, self.add, key, urgent)

    async def _attempt(self, reconcile: Reconcile, key: Key) -> float | None:
        started = time.monotonic()
        try:
            wake_at = await reconcile(key)
        except Exception as error:
            level = logging.DEBUG if isinstance(error, Conflict) else logging.WARNING
            cause = error.__cause__ if isinstance(error, PartlyFailed) else error
            is_news = not isinstance(cause, ApiError) and key not in self._stuck
            log.log(level, "%s will be tried again: %s", key, error, exc_info=is_news)
            self.observe(key, False, time.monotonic() - started)
            self._failures[key] = failures = min(self._failures.get(key, 0) + 1, 20)
            if self.on_stuck and key not in self._stuck and _is_stuck(error, failures):
                with suppress(ApiError):  # then after the next failure
                    await self.on_stuck(key, error)
                    self._stuck.add(key)
            return min(0.05 * 2.0**failures, _LONGEST_BACKOFF)
        self.observe(key, True, time.monotonic() - started)
        self._failures.pop(key, None)
        self._stuck.discard(key)
        return None if wake_at is None else max((wake_at - datetime.now(UTC)).total_seconds(), 0.05)
