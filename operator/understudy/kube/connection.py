"""The credentials and the connection pool that every identity's client shares."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from understudy.kube.errors import ApiError, api_error
from understudy.kube.right_of_way import RightOfWay

log = logging.getLogger(__name__)
_ATTEMPTS = 5
_CONNECT_SECONDS = 4  # a write that still has no connection by then could outlast the lease
_LONGEST_RETRY_AFTER = 30


class Connection:
    def __init__(self, watch_seconds: int = 40) -> None:
        self.watch_seconds = watch_seconds
        self.configuration = Configuration()
        self.last_answer = self.answering_since = 0.0  # monotonic; a 5xx is no answer
        self.unanswered_writes = 0
        self.right_of_way = RightOfWay()
        self.before_write: Callable[[], None] = lambda: None  # raises if this process may not write
        self.observe: Callable[[str, int, float], None] = lambda method, status, seconds: None
        self._api: ApiClient

    async def open(self) -> None:
        await self.load_credentials()
        self.configuration.connection_pool_maxsize = 0  # watches hold connections; the queue bounds the rest
        # With trust_env, aiohttp looks for proxies and .netrc in a thread on every request.
        self.configuration.client_session_kwargs = {"trust_env": False, "read_bufsize": 2**16}
        self._api = ApiClient(self.configuration)

    async def close(self) -> None:
        await self._api.close()

    async def load_credentials(self) -> None:
        if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
            config.load_incluster_config(self.configuration)
        else:
            await config.load_kube_config(client_configuration=self.configuration, persist_config=False)

    async def reload_credentials(self) -> None:
        try:
            await self.load_credentials()
        except Exception as error:  # the file may be half-way through its rotation; its text must not be logged
            log.warning("Cannot read the credentials again (%s); keeping the old ones", type(error).__name__)

    async def authorization(self) -> str | None:
        header: str | None = await self.configuration.get_api_key_with_prefix("BearerToken")
        return header

    @asynccontextmanager
    async def send(
        self, method: str, target: str, headers: dict[str, str], body: object = None, seconds: float = 30
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield a successful answer. Only 401 and 429 are retried here: they alone surely had no effect."""
        try:
            for attempts_left in reversed(range(_ATTEMPTS)):
                async with await self._start(method, target, headers, body, seconds) as response:
                    if response.ok:
                        yield response
                        return
                    if response.status not in (401, 429) or not attempts_left:
                        raise api_error(response.status, await response.read())
                if response.status == 401:
                    await self.reload_credentials()
                else:
                    wait = response.headers.get("Retry-After", "")
                    await asyncio.sleep(min(int(wait) if wait.isdecimal() else 1, _LONGEST_RETRY_AFTER))
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, "Unreachable", f"the API server did not answer ({type(error).__name__})") from error

    async def _start(
        self, method: str, target: str, headers: dict[str, str], body: object, seconds: float
    ) -> aiohttp.ClientResponse:
        is_election = target.startswith("/apis/coordination.")
        if not is_election:
            await self.right_of_way.give()
        if authorization := await self.authorization():
            headers = {**headers, "Authorization": authorization}
        # Elections and reviews are a follower's business too.
        writes = not (method == "GET" or ".k8s.io/v1/selfsubject" in target or is_election)
        if writes:
            self.before_write()
        started = time.monotonic()
        timeout = aiohttp.ClientTimeout(total=seconds, connect=_CONNECT_SECONDS if writes else None)
        self.unanswered_writes += writes
        try:
            answer = await self._api.call_api(method, self.configuration.host + target, headers, body, None, timeout)
        finally:
            self.unanswered_writes -= writes
        now = time.monotonic()
        if answer.status < 500:
            if now - self.last_answer > 2 * self.watch_seconds:
                self.answering_since = now
            self.last_answer = now
        self.observe(method, answer.status, now - started)
        response: aiohttp.ClientResponse = answer.response
        return response
