"""When a database goes down, thousands of diagnoses ask the same questions at once. Each is asked only once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class SharedFacts:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._answers: dict[Hashable, asyncio.Future[Any]] = {}

    async def get(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        if question not in self._answers:
            self._answers[question] = asyncio.ensure_future(ask())
            self._answers[question].add_done_callback(lambda answer: self._expire(question, answer))
        answer: T = await asyncio.shield(self._answers[question])
        return answer

    def _expire(self, question: Hashable, answer: asyncio.Future[Any]) -> None:
        if answer.cancelled() or answer.exception():
            del self._answers[question]
        else:
            answer.get_loop().call_later(self._seconds, self._answers.pop, question)
