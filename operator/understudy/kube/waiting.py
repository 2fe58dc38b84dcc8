"""Two ways to wait: for the first of several tasks, and for an API server that is away."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from understudy.kube.errors import ApiError

log = logging.getLogger(__name__)
T = TypeVar("T")


async def first_to_end(*coroutines: Coroutine[Any, Any, Any]) -> Any:
    """Cancels the others, and passes on its result or its error."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await call()
        except ApiError as error:
            log.warning("Waiting for the API server: %s", error)
            clear_up_after(error)
            await asyncio.sleep(1)


def clear_up_after(error: ApiError) -> None:
    """Each failed TLS handshake leaves a large buffer in a reference cycle, and an idle process rarely collects."""
    if error.reason == "Unreachable":
        gc.collect()
