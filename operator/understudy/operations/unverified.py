"""After a gap in admission, whatever is pending may be forged. It is marked so, on its own object."""

import asyncio
from contextlib import suppress
from itertools import product

from understudy.api import names
from understudy.api.base import Json
from understudy.api.terms import IncidentRequest, IncidentType, OperationRequest
from understudy.kube.client import Client
from understudy.kube.errors import Conflict, NotFound
from understudy.kube.resources import INCIDENTS, OPERATIONS, Resource
from understudy.operations.admission_policies import Installed
from understudy.workloads.world import World

UNVERIFIED = " (unverified)"  # ends a request's value; admission lets only the operator write that
UNVERIFIED_ORIGIN = f"{names.GROUP}/unverified"  # labels an operation or a drill whose author is in doubt
_REQUEST_KEYS = [names.request_key(verb) for verb in (*OperationRequest, *IncidentRequest)]


def doubts(manifest: Json) -> Json:
    """The metadata that marks what is pending on an incident or an operation. Empty if nothing is."""
    metadata, spec, status = manifest["metadata"], manifest["spec"], manifest.get("status", {})
    marks: Json = {}
    if requests := {
        key: author[: names.LONGEST_LABEL] + UNVERIFIED
        for key, author in metadata.get("annotations", {}).items()
        if key in _REQUEST_KEYS and not author.endswith(UNVERIFIED)
    }:
        marks["annotations"] = requests
    # A spec is immutable, so its author needs vouching for only once: before the operator takes it up.
    asks_to_act = "requestedBy" in spec or spec["type"] == IncidentType.DRILL
    is_new = "phase" not in status and "recovery" not in status
    if asks_to_act and is_new and UNVERIFIED_ORIGIN not in metadata.get("labels", {}):
        marks["labels"] = {UNVERIFIED_ORIGIN: "true"}
    return marks


async def mark_pending(world: World, installed: Installed) -> None:
    places = product((OPERATIONS, INCIDENTS), world.settings.watch_namespaces or [""])
    await asyncio.gather(*(_mark_all(world, resource, namespace, installed) for resource, namespace in places))


async def _mark_all(world: World, resource: Resource, namespace: str, installed: Installed) -> None:
    pending = [
        manifest
        async for page in world.client.pages(resource, namespace)
        for manifest in page["items"]
        if world.settings.watches(manifest["metadata"]["namespace"])
        if doubts(manifest) and not installed.witnessed(manifest)
    ]
    for manifest in pending:
        with suppress(NotFound):
            await _mark(world.client, resource, manifest)


async def _mark(client: Client, resource: Resource, manifest: Json) -> None:
    metadata = manifest["metadata"]
    if marks := doubts(manifest):
        patch = {"metadata": {**marks, "resourceVersion": metadata["resourceVersion"]}}
        try:
            await client.patch(resource, metadata["namespace"], metadata["name"], patch)
        except Conflict:
            if newer := await client.get(resource, metadata["namespace"], metadata["name"]):
                await _mark(client, resource, newer)
