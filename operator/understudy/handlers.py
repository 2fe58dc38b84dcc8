"""The kopf handlers of the four resources. They only feed the caches; the queue does the work, and retries it.

Kopf has a thread and an event loop of its own: it ends on any error in a watch, and leaves tasks behind. This way
they can all be found, and it can be started again while the operator works on.
"""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import kopf

from understudy.api import names
from understudy.kube import resources
from understudy.kube.cache import Cache
from understudy.kube.client import PAGE_SIZE, WATCH_GRACE
from understudy.kube.resources import Resource
from understudy.workloads.world import World

_CANCELLATIONS = 10  # some of kopf's tasks catch the first one

# It would warn that signals cannot reach its thread and that it was cancelled, and print tracebacks of the error
# that `Kopf.run` raises anyway.
for _logger, _level in {"running": "CRITICAL", "orchestration": "CRITICAL", "queueing": "ERROR"}.items():
    logging.getLogger(f"kopf._core.reactor.{_logger}").setLevel(_level)


def own_caches(world: World) -> dict[Resource, Cache[Any]]:
    return {
        resources.POLICIES: world.policies.cache,
        resources.WINDOWS: world.policies.windows,
        resources.INCIDENTS: world.incidents,
        resources.OPERATIONS: world.operations,
    }


@dataclass
class Kopf:
    """Kopf tells nothing of its watches, so its requests are overheard. Each callback is given a URL's path."""

    world: World
    on_list: Callable[[str], None]
    on_watch_end: Callable[[str], None]  # it ran its time, so it had not stalled
    _home: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop, init=False)
    _session: aiohttp.ClientSession | None = field(default=None, init=False)

    async def run(self) -> None:
        """Returns, or raises, when kopf has given up."""
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        try:
            await asyncio.to_thread(self._run_on, loop, stop)
        finally:
            with suppress(RuntimeError):  # the loop has ended by itself
                loop.call_soon_threadsafe(stop.set)

    def _run_on(self, loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
        with closing(loop):
            loop.run_until_complete(self._operate(stop))

    async def _operate(self, stop: asyncio.Event) -> None:
        settings = self.world.settings
        scope = [*settings.watch_namespaces, settings.namespace] if settings.watch_namespaces else []
        tasks = await kopf.spawn_tasks(
            registry=self._registry(),
            settings=_kopf_settings(settings.watch_seconds),
            standalone=True,
            clusterwide=not scope,
            namespaces=scope,
        )
        done, _ = await asyncio.wait([*tasks, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
        # Not kopf's own shutdown: after one watch has failed, that leaves the others running and can wait for ever.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        for _ in range(_CANCELLATIONS):
            if left := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in left:
                    task.cancel()
                await asyncio.wait(left, timeout=0.2)
        if self._session:
            await self._session.close()
        done.pop().result()

    def _registry(self) -> kopf.OperatorRegistry:
        handlers = kopf.OperatorRegistry()
        for resource, cache in own_caches(self.world).items():
            kopf.on.event(names.API_VERSION, resource.plural, registry=handlers)(self._feed(cache))
        kopf.on.login(registry=handlers)(self._login)
        return handlers

    def _feed(self, cache: Cache[Any]) -> Callable[..., Awaitable[None]]:
        async def feed(event: kopf.RawEvent, **_: Any) -> None:
            if self.world.settings.reads(event["object"]["metadata"]["namespace"]):
                self._home.call_soon_threadsafe(cache.apply, event["type"], dict(event["object"]))

        return feed

    async def _login(self, **_: Any) -> kopf.AiohttpSession:
        """Called again after each 401."""
        info = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._credentials(), self._home))
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=info.as_ssl_context()),
            headers=info.as_http_headers(),
            proxy=info.proxy_url,
            middlewares=[self._overhear],
        )
        return kopf.AiohttpSession(server=info.server, aiohttp_session=self._session)

    async def _credentials(self) -> kopf.ConnectionInfo:
        connection = self.world.client.connection
        if self._session:
            await asyncio.sleep(0.5)  # kopf would try a rejected token in a busy loop
            await connection.reload_credentials()
        configuration = connection.configuration
        return kopf.ConnectionInfo(
            server=configuration.host,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            scheme=await connection.authorization(),
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            proxy_url=configuration.proxy,
        )

    async def _overhear(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await send(request)
        path = "/apis/" + request.url.path.partition("/apis/")[2]  # the server's address may have a path of its own

        def tell(callback: Callable[[str], None]) -> None:
            self._home.call_soon_threadsafe(callback, path)

        if response.ok and "watch" in request.url.query:
            response.content.on_eof(lambda: tell(self.on_watch_end))
        elif response.ok:
            tell(self.on_list)
        return response


def _kopf_settings(watch_seconds: int) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = watch_seconds
    settings.watching.client_timeout = watch_seconds + WATCH_GRACE
    settings.queueing.idle_timeout = 0.1
    settings.networking.error_backoffs = itertools.repeat(2)  # by default it exits after a minute of 5xx
    settings.process.ultimate_exiting_timeout = None  # by default it kills the process some time after its own end
    # Kopf strips its own finalizer from every object, so it gets a name that nothing uses.
    settings.persistence.finalizer = f"{names.GROUP}/unused"
    settings.persistence.diffbase_storage = _NoDiffBase()
    return settings


class _NoDiffBase(kopf.DiffBaseStorage):
    """Nothing is diffed, so nothing is copied for it or written to an annotation."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None
