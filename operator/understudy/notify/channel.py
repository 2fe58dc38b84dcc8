"""What every type of receiver does for the courier, and the queue of those that take one message at a time."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar

from understudy.api.settings import Receiver
from understudy.notify.endpoint import Endpoint, Undelivered, backoff
from understudy.notify.message import Message
from understudy.workloads.world import World

log = logging.getLogger(__name__)

GIVE_UP_AFTER = timedelta(hours=24)
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0
_FIRST_REST, _LONGEST_REST = 0.05, 5.0


@dataclass
class Parcel:
    message: Message
    settle: Callable[[], None]  # call it once the message is delivered or given up
    is_wanted: Callable[[], bool]  # false once another attempt would be of no use
    failures: int = 0


class Channel(ABC):
    def __init__(self, name: str, receiver: Receiver, world: World) -> None:
        self.endpoint = Endpoint(name, receiver)
        self.world = world

    @abstractmethod
    def accept(self, thread: str, parcel: Parcel) -> None:
        """Never blocks. Parcels of one thread arrive in the order in which they were accepted."""

    @abstractmethod
    async def run(self) -> None: ...


class MessageChannel(Channel):
    """Threads take turns, so a message that keeps failing holds up only the later ones of its own incident."""

    SENDERS: ClassVar[int] = 4
    PAUSE: ClassVar[float] = 0  # seconds between messages

    def __init__(self, name: str, receiver: Receiver, world: World) -> None:
        super().__init__(name, receiver, world)
        self._threads: dict[str, deque[Parcel]] = {}
        self._due: asyncio.Queue[str] = asyncio.Queue()
        self._failures = 0  # in a row, of any message
        self._resting_until = 0.0

    @abstractmethod
    async def deliver(self, message: Message) -> None:
        """Raises Undelivered."""

    def accept(self, thread: str, parcel: Parcel) -> None:
        if thread not in self._threads:
            self._threads[thread] = deque()
            self._due.put_nowait(thread)
        self._threads[thread].append(parcel)

    async def run(self) -> None:
        await asyncio.gather(*(self._send() for _ in range(self.SENDERS)))

    async def _send(self) -> None:
        while True:
            thread = await self._due.get()
            parcels = self._threads[thread]
            if not await self._attempt(parcels[0]):
                wait = backoff(parcels[0].failures, _FIRST_RETRY, _LONGEST_RETRY)
                asyncio.get_running_loop().call_later(wait, self._due.put_nowait, thread)
                continue
            parcels.popleft().settle()
            if parcels:
                self._due.put_nowait(thread)
            else:
                del self._threads[thread]

    async def _attempt(self, parcel: Parcel) -> bool:
        """Whether the parcel is settled."""
        if self._failures and not parcel.is_wanted():  # or a dead receiver's queue would grow without end
            return self._give_up(parcel.message, "the receiver is failing, and the notice was withdrawn")
        while (rest := self._resting_until - time.monotonic()) > 0:
            await asyncio.sleep(rest)
        try:
            await self.deliver(parcel.message)
        except Undelivered as failure:
            if not failure.refused:
                self._back_off(failure)
            if failure.refused or self.world.now() - parcel.message.ts > GIVE_UP_AFTER:
                return self._give_up(parcel.message, str(failure))
            parcel.failures += 1
            self.endpoint.count("failed")
            return False
        self._failures = 0
        self._rest(self.PAUSE)
        self.endpoint.count("delivered")
        return True

    def _back_off(self, failure: Undelivered) -> None:
        """A receiver in trouble gets a few requests, however many incidents wait for it."""
        self._failures += 1
        self.endpoint.log_failure(failure, self._failures)
        self._rest(max(failure.retry_after, backoff(self._failures, _FIRST_REST, _LONGEST_REST)))

    def _rest(self, seconds: float) -> None:
        self._resting_until = max(self._resting_until, time.monotonic() + seconds)

    def _give_up(self, message: Message, cause: str) -> bool:
        subject = f"{message.namespace}/{message.incident_id or message.resource}"
        log.warning("Gave up telling receiver %s of %s for %s: %s", self.endpoint.name, message.event, subject, cause)
        self.endpoint.count("given_up")
        return True
