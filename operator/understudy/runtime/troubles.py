"""Saying on the object itself that the operator cannot read it, or keeps failing at it. Few people read its log."""

from collections.abc import Mapping
from typing import Any

from understudy.api import names
from understudy.api.base import Step, shorten
from understudy.kube import resources
from understudy.kube.cache import Cache, Unreadable
from understudy.kube.errors import ApiError, Invalid, PartlyFailed
from understudy.kube.resources import Handle, Key, Resource
from understudy.kube.status import Writer
from understudy.kube.store import Unstorable
from understudy.workloads.world import World

UNREADABLE = "Unreadable"  # the kind of the keys that `reconcile` takes


class Troubles:
    def __init__(self, world: World, caches: Mapping[Cache[Any], Resource]) -> None:
        self._world = world
        self._caches = caches
        self._writers: dict[Resource, Writer[Any]] = {
            resources.INCIDENTS: world.incident_writer,
            resources.OPERATIONS: world.operation_writer,
            resources.POLICIES: world.policy_writer,
            resources.WINDOWS: world.window_writer,
        }

    @property
    def unreadable(self) -> int:
        return len({each.uid for cache in self._caches for each in cache.unreadable.values()})

    def start(self) -> None:
        self._world.queue.on_stuck = self._on_stuck
        for cache in self._caches:
            cache.on_unreadable = self._on_unreadable
            for each in cache.unreadable.values():
                self._on_unreadable(each)

    async def reconcile(self, key: Key) -> None:
        for cache, resource in self._caches.items():
            if found := cache.unreadable.get((key.namespace, key.name)):
                subject = Handle(resource, found.namespace, found.name, found.uid)
                await self._tell(subject, UNREADABLE, f"The operator cannot read it: {found.problem}.")

    def _on_unreadable(self, found: Unreadable) -> None:
        self._world.queue.add(Key(UNREADABLE, found.namespace, found.name))

    async def _on_stuck(self, key: Key, error: Exception) -> None:
        for subject in self._subjects(key):
            if cause := error.errors.get(subject.uid) if isinstance(error, PartlyFailed) else error:
                await self._tell(subject, "Stalled", f"The operator keeps failing at it: {_fit_to_show(cause)}")

    def _subjects(self, key: Key) -> list[Handle]:
        """The object of that key, and for a workload also its open incidents."""
        incidents = [incident for incident in self._world.incidents.find(key) if incident.is_open]
        subjects = {each.uid: Handle(resources.INCIDENTS, each.namespace, each.name, each.uid) for each in incidents}
        for cache, resource in self._caches.items():
            if resource.kind == key.kind and (found := cache.get(key.namespace, key.name)):
                subjects[found.uid] = Handle(resource, key.namespace, key.name, found.uid)
        return list(subjects.values())

    async def _tell(self, subject: Handle, reason: str, message: str) -> None:
        now, message = self._world.now(), shorten(message, 1024)
        step = Step(time=now, actor=names.OPERATOR, step=reason, detail=message)
        self._world.events.post(subject, names.digest(message)[:8], step)
        if writer := self._writers.get(subject.resource):
            await writer.stall(subject.namespace, subject.name, (reason, message), now)


def _fit_to_show(error: Exception) -> str:
    """The text of other errors can hold the values that caused them."""
    if isinstance(error, Invalid):
        return f"the API server refuses a write as invalid (HTTP {error.status}). The operator's log has the cause."
    if isinstance(error, ApiError | Unstorable):
        return str(error)
    return f"{type(error).__name__}, which is a bug. The operator's log has the cause."
