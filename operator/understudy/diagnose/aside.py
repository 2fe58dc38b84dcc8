"""Work that grows with a ConfigMap's keys. A few are quicker done than handed over; thousands would hold the loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MANY = 500


async def aside_if_many(keys: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if keys > _MANY else work()
