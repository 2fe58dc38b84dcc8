"""HTTP to one receiver. Its address is a secret, so a failure is described without it."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Literal, get_args

from prometheus_client import Counter

from understudy.api.settings import Receiver

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

Result = Literal["delivered", "failed", "given_up"]
ATTEMPTS = Counter(
    "understudy_notifications",
    "Attempts to deliver to a receiver, by result: delivered, failed (to be tried again) or given_up.",
    ["receiver", "result"],
    registry=None,
)
TIMEOUT = 15.0
_LONGEST_RETRY_AFTER = 3600.0
_USUAL_ANSWER = 2**16
_REFUSALS = (400, 413, 422)  # these are about the message; any other answer may change when the receiver is mended


class Undelivered(Exception):
    def __init__(self, cause: str, *, refused: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.refused = refused
        self.retry_after = retry_after


def backoff(failures: int, first: float, longest: float) -> float:
    return min(first * 2.0 ** min(failures - 1, 20), longest)


def seconds_to_wait(retry_after: str, now: datetime) -> float:
    """Reads Retry-After, which is seconds or a date."""
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            return min(int(retry_after), _LONGEST_RETRY_AFTER)
        return min(max((parsedate_to_datetime(retry_after) - now).total_seconds(), 0), _LONGEST_RETRY_AFTER)
    return 0


def _new_client() -> "httpx.AsyncClient":
    import httpx

    for library in ("httpx", "httpcore"):  # they log each request's address
        logging.getLogger(library).setLevel(logging.WARNING)
    headers = {"User-Agent": "understudy", "Content-Type": "application/json", "Accept-Encoding": "identity"}
    return httpx.AsyncClient(headers=headers, timeout=None, follow_redirects=False)


class Endpoint:
    def __init__(self, name: str, receiver: Receiver) -> None:
        self.name = name
        self.url = receiver.url.get_secret_value().strip()  # a Secret made from a file ends in a newline
        self._http: httpx.AsyncClient | None = None  # its own, so that a slow receiver holds up no other
        self._opening = asyncio.Lock()
        for result in get_args(Result):
            ATTEMPTS.labels(name, result)

    def count(self, result: Result) -> None:
        ATTEMPTS.labels(self.name, result).inc()

    def log_failure(self, failure: Undelivered, in_a_row: int) -> None:
        """An outage is one warning, however long it lasts."""
        level = logging.WARNING if in_a_row == 1 else logging.DEBUG
        log.log(level, "Receiver %s failed, and will be tried again: %s", self.name, failure)

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()
            self._http = None

    async def call(
        self, url: str, body: bytes | None, headers: Mapping[str, str] | None = None, most: int = _USUAL_ANSWER
    ) -> bytes:
        """POST the body, or GET if there is none. Returns the answer, cut off soon after `most` bytes."""
        http, answer = await self._open(), bytearray()
        import httpx

        try:
            async with (
                asyncio.timeout(TIMEOUT),
                http.stream("GET" if body is None else "POST", url, content=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_raw():
                    answer += chunk
                    if len(answer) > most:
                        break
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Undelivered("its url is not an http or https address") from None
        except Exception as error:  # whatever it is, it must not end the other deliveries, or show the address
            raise Undelivered(f"no answer ({type(error).__name__})") from None
        if not response.is_success:
            raise Undelivered(
                f"HTTP {response.status_code}" + (", and redirects are not followed" if response.is_redirect else ""),
                refused=response.status_code in _REFUSALS,
                retry_after=seconds_to_wait(response.headers.get("Retry-After", ""), datetime.now(UTC)),
            )
        return bytes(answer)

    async def _open(self) -> "httpx.AsyncClient":
        """In a thread: loading httpx and the trusted certificates would hold the event loop for a tenth of a second."""
        async with self._opening:
            try:
                self._http = self._http or await asyncio.to_thread(_new_client)
            except Exception as error:
                raise Undelivered(f"the proxy or certificate settings are unusable ({type(error).__name__})") from None
            return self._http
