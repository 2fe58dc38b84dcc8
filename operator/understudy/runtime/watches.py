"""Everything that is watched: the built-in kinds through informers, our own four through kopf."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from understudy import handlers
from understudy.api import names
from understudy.api.base import Json
from understudy.kube import resources
from understudy.kube.cache import Cache
from understudy.kube.errors import ApiError
from understudy.kube.informer import Informer
from understudy.kube.resources import Resource
from understudy.kube.waiting import clear_up_after
from understudy.workloads.kinds import ADAPTERS
from understudy.workloads.world import World

log = logging.getLogger(__name__)
# In watches of `watch_seconds`: one minute and three, by default.
_AUDIT_EVERY = 1.5
_DEAF_AFTER = 4.5
_CATCH_UP_SECONDS = 10
_SOUND_RUN, _LONGEST_RESTART_PAUSE = 5, 30  # seconds


class Watches:
    def __init__(self, world: World) -> None:
        self._world = world
        self._informers = list(self._built_in())
        self._own = {
            informer.resource.path(informer.namespace): informer
            for resource, cache in handlers.own_caches(world).items()
            for informer in self._informers_of(resource, [cache], also=world.settings.namespace)
        }
        self._all = [*self._informers, *self._own.values()]
        self._listed_by_kopf: set[str] = set()
        self._audit_due = asyncio.Event()

    @property
    def caches(self) -> dict[Cache[Any], Resource]:
        return {cache: informer.resource for informer in self._all for cache in informer.caches}

    @property
    def are_synced(self) -> bool:
        return all(informer.synced.is_set() for informer in self._all)

    @property
    def deaf(self) -> list[str]:
        """Watches that hear nothing though the API server answers. A restart cannot cure its absence."""
        connection = self._world.client.connection
        since = connection.last_answer - _DEAF_AFTER * connection.watch_seconds
        if connection.answering_since > since:
            return []
        return sorted({i.resource.plural for i in self._all if i.synced.is_set() and i.last_heard < since})

    async def synced(self) -> None:
        await asyncio.gather(*(informer.synced.wait() for informer in self._all))

    async def catch_up(self, *, thoroughly: bool) -> None:
        """Afterwards the caches hold all that any operator has written: acting on less could repeat a change.

        The other kinds get new watches, which are waited for only if `thoroughly`.
        """
        caught_up = [informer.catch_up() for informer in self._informers]
        records = [informer for informer in self._informers if informer.resource is resources.CONTROLLER_REVISIONS]
        await asyncio.gather(*(informer.audit() for informer in (*self._own.values(), *records)))
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                for event in caught_up if thoroughly else ():
                    await event.wait()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for coroutine in (*(informer.run() for informer in self._informers), self._audit(), self._run_kopf()):
                tasks.create_task(coroutine)

    async def _run_kopf(self) -> None:
        kopf = handlers.Kopf(self._world, self._on_kopf_list, self._on_kopf_watch_end)
        pause = 0.0
        while True:
            started = time.monotonic()
            try:
                await kopf.run()
            except Exception as error:
                log.warning("Starting kopf again after %r", error, exc_info=log.isEnabledFor(logging.DEBUG))
            # A start is costly, so a fault that lasts must not cause one every second.
            pause = min(2 * pause + 1, _LONGEST_RESTART_PAUSE) if time.monotonic() - started < _SOUND_RUN else 1
            await asyncio.sleep(pause)

    def _on_kopf_list(self, path: str) -> None:
        if path in self._listed_by_kopf:
            self._audit_due.set()
        elif path in self._own:
            self._listed_by_kopf.add(path)

    def _on_kopf_watch_end(self, path: str) -> None:
        if informer := self._own.get(path):
            informer.last_heard = time.monotonic()

    async def _audit(self) -> None:
        """Kopf says neither when it has listed everything, nor what was deleted while its watch was broken."""
        while True:
            self._audit_due.clear()
            failure = None
            for informer in self._own.values():
                try:
                    await (informer.audit() if informer.synced.is_set() else informer.relist())
                except ApiError as error:
                    log.warning("Cannot list %s: %s", informer.resource.plural, error)
                    failure = error
            if failure:
                clear_up_after(failure)
                self._audit_due.set()
            await asyncio.sleep(1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._audit_due.wait(), _AUDIT_EVERY * self._world.settings.watch_seconds)

    def _built_in(self) -> Iterator[Informer]:
        world, scratch = self._world, self._world.settings.scratch.namespace
        for kind, adapter in ADAPTERS.items():
            if adapter.resource is not resources.JOBS:
                yield from self._informers_of(adapter.resource, [world.workloads.caches[kind]])
        yield from self._informers_of(resources.JOBS, [world.runs, world.workloads.caches["Job"]], also=scratch)
        yield from self._informers_of(resources.PODS, [world.pods], also=scratch)
        yield from self._informers_of(resources.SERVICES, [world.workloads.services])
        yield from self._informers_of(resources.CONFIG_MAPS, [world.config_maps], metadata_only=True)
        yield from self._informers_of(
            resources.CONTROLLER_REVISIONS, [world.store.cache], names.RECORD, metadata_only=True
        )
        yield Informer(world.client, resources.NAMESPACES, None, [world.policies.namespaces], metadata_only=True)

    def _informers_of(
        self,
        resource: Resource,
        caches: list[Cache[Any]],
        labels: str = "",
        *,
        also: str = "",
        metadata_only: bool = False,
    ) -> Iterator[Informer]:
        settings = self._world.settings

        def wanted(manifest: Json) -> bool:
            namespace = manifest["metadata"]["namespace"]
            return namespace == also or settings.watches(namespace)

        scope = {*settings.watch_namespaces, also} - {""} if settings.watch_namespaces else {None}
        for namespace in scope:
            yield Informer(self._world.client, resource, namespace, caches, wanted, labels, metadata_only)
