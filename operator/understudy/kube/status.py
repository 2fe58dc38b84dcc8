"""Writing our own resources: under an optimistic lock, only on a change, and with each new step as an Event."""

from collections.abc import Awaitable, Iterable
from datetime import datetime
from typing import Generic, TypeVar

from understudy.api import names
from understudy.api.base import CustomResource, Json, Status, Story
from understudy.kube.cache import Cache
from understudy.kube.client import Client
from understudy.kube.errors import Conflict, NotFound
from understudy.kube.events import Events
from understudy.kube.resources import Handle, Resource

R = TypeVar("R", bound=CustomResource)
V = TypeVar("V", bound=str)


def requests_on(resource: CustomResource, verbs: Iterable[V]) -> dict[V, str]:
    """Who asked for what. Put each request in `status.answered` when it is dealt with, so that it acts once."""
    annotations = resource.metadata.annotations
    return {verb: annotations[key] for verb in verbs if (key := names.request_key(verb)) in annotations}


class Writer(Generic[R]):
    """Each method returns the object as it now is, and raises Conflict if it was stale, or NotFound."""

    def __init__(self, client: Client, resource: Resource, cache: Cache[R], events: Events) -> None:
        self._client = client
        self._resource = resource
        self._cache = cache
        self._events = events
        cache.listeners.append(self._post_new_steps)

    async def create(self, manifest: Json) -> R:
        return self._cached(await self._client.create_or_get(self._resource, manifest))

    async def write(self, current: R, status: Status) -> R:
        """`status` is an edited deep copy of the current one."""
        status.observed_generation = current.metadata.generation
        for condition in status.conditions:
            condition.observed_generation = status.observed_generation
        wanted = status.to_json()
        if wanted == current.status.to_json():
            return current
        patch: list[Json] = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": current.metadata.resource_version},
            {"op": "add", "path": "/status", "value": wanted},
        ]
        call = self._client.patch(
            self._resource, current.namespace, current.name, patch, how="json", subresource="status"
        )
        return await self._keep(current, call)

    async def stall(self, namespace: str, name: str, why: tuple[str, str], now: datetime) -> None:
        """Set nothing but the conditions, for an object whose status cannot be read or written whole."""
        live = await self._client.get(self._resource, namespace, name)
        if live is None:
            return
        shown = live.get("status", {}).get("conditions", [])
        if any((each["type"], each["reason"], each["message"]) == ("Stalled", *why) for each in shown):
            return
        status = Status(observed_generation=live["metadata"]["generation"])
        status.set_health("Stalled", why, now)
        patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "status": status.to_json()}
        self._cache.observe(await self._client.patch(self._resource, namespace, name, patch, subresource="status"))

    async def tidy(self, current: R) -> R:
        """Remove the annotations of the requests that an earlier reconcile answered. Call it before reading any."""
        if not isinstance(current.status, Story) or not current.status.answered:
            return current
        annotations = current.metadata.annotations
        if done := {key: None for key, value in current.status.answered.items() if annotations.get(key) == value}:
            await self.patch_metadata(current, {"annotations": done})
        # Unlocked: if this failed over a new request of the same verb, that one would pass for answered.
        patch = {"metadata": {"uid": current.uid}, "status": {"answered": None}}
        call = self._client.patch(self._resource, current.namespace, current.name, patch, subresource="status")
        return await self._keep(current, call)

    async def patch_metadata(self, current: R, metadata: Json) -> R:
        patch = {"metadata": {**metadata, "resourceVersion": current.metadata.resource_version}}
        return await self._keep(current, self._client.patch(self._resource, current.namespace, current.name, patch))

    async def delete(self, current: R) -> None:
        await self._client.delete(self._resource, current.namespace, current.name, {"uid": current.uid})

    async def _keep(self, current: R, call: Awaitable[Json]) -> R:
        try:
            return self._cached(await call)
        except NotFound:
            self._cache.forget(current.namespace, current.name, current.uid)
            raise
        except Conflict:  # the next try should not have to wait for a watch that lags
            if live := await self._client.get(self._resource, current.namespace, current.name):
                self._cache.observe(live)
            raise

    def _post_new_steps(self, old: R | None, new: R | None) -> None:
        """As the cache learns of them, so also when the answer to their write was lost."""
        if old and new and isinstance(old.status, Story) and isinstance(status := new.status, Story):
            subject = Handle(self._resource, new.namespace, new.name, new.uid)
            for back in range(min(status.step_count - old.status.step_count, len(status.steps)), 0, -1):
                self._events.post(subject, f"{status.step_count - back:04}", status.steps[-back])

    def _cached(self, manifest: Json) -> R:
        record = self._cache.observe(manifest)
        if record is None or record.uid != manifest["metadata"]["uid"]:
            raise NotFound(404, "NotFound", f"{manifest['metadata']['name']} was deleted")
        return record
