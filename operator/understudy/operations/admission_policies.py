"""The chart's admission policies as the API server shows them: which are installed, and whether they deny."""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from understudy.api import names
from understudy.api.base import Json
from understudy.api.terms import IncidentRequest, IncidentType, OperationType
from understudy.kube.client import Client
from understudy.kube.errors import Refused
from understudy.kube.resources import CONTROLLER_REVISIONS, INCIDENTS, OPERATIONS, Resource
from understudy.kube.waiting import first_to_end
from understudy.workloads.world import World

ADMISSION_POLICIES = Resource(
    "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies"
)
BINDINGS = Resource(
    ADMISSION_POLICIES.api_version, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"
)
_OURS = "app.kubernetes.io/name=understudy"
_POLICY_NAMES = [f"understudy-{name}" for name in ("requests", "operations", "authors", "limits", "lanes")]
_REQUIRED = {ADMISSION_POLICIES: _POLICY_NAMES, BINDINGS: [*_POLICY_NAMES, "understudy-cluster-lanes"]}
_SURELY_ENFORCED_AFTER = timedelta(seconds=10)


class Installed(NamedTuple):
    """The policies and their bindings, as listed."""

    metadata: list[Json]
    missing: list[str]
    versions: dict[Resource, str]

    @property
    def epoch(self) -> str:
        return names.digest(*sorted(f"{each['uid']}/{each['generation']}" for each in self.metadata))

    @property
    def were_edited(self) -> bool:
        return any(each["generation"] > 1 for each in self.metadata)

    def witnessed(self, manifest: Json) -> bool:
        """Whether the object has spent its whole life under these very policies."""
        newest = max(_created(each) for each in self.metadata)
        return not self.were_edited and _created(manifest["metadata"]) > newest + _SURELY_ENFORCED_AFTER


def _created(metadata: Json) -> datetime:
    return datetime.fromisoformat(metadata["creationTimestamp"])


async def list_installed(client: Client) -> Installed:
    installed = Installed([], [], {})

    async def look_for(resource: Resource, required: list[str]) -> None:
        found: dict[str, Json] = {}
        async for page in client.pages(resource, None, labels=_OURS, metadata_only=True):
            found |= {item["metadata"]["name"]: item["metadata"] for item in page["items"]}
            installed.versions[resource] = page["metadata"]["resourceVersion"]
        installed.metadata.extend(found[name] for name in required if name in found)
        installed.missing.extend(f"{resource.kind} {name}" for name in required if name not in found)

    await asyncio.gather(*(look_for(*each) for each in _REQUIRED.items()))
    return installed


async def next_change(client: Client, installed: Installed) -> None:
    """Returns on a change, or when a watch has run its time."""

    async def watch(resource: Resource, version: str) -> None:
        async for event in client.watch(resource, None, version, labels=_OURS, metadata_only=True):
            if event["type"] != "BOOKMARK":
                return

    await first_to_end(*(watch(*each) for each in installed.versions.items()))


async def lack_of_force(world: World) -> str:
    """What is wrong, if a dry run that must be denied is not."""
    problems = await asyncio.gather(*(_dry_run(world, *probe) for probe in _probes(world.settings.namespace)))
    return next(filter(None, problems), "")


async def _dry_run(world: World, policy: str, resource: Resource, manifest: Json) -> str:
    try:
        await world.client.dry_run().create(resource, manifest)
    except Refused as error:
        denied = f"ValidatingAdmissionPolicy '{policy}'" in str(error)
        return "" if denied else f"the dry run that tests {policy} was refused for another reason: {error}"
    return f"{policy} allowed a dry run by {world.username} that it must deny to the chart's ServiceAccount"


def _probes(namespace: str) -> Iterator[tuple[str, Resource, Json]]:
    """For each policy that fails closed, something that RBAC lets the operator create and that policy alone denies."""
    metadata = {"namespace": namespace, "generateName": "understudy-proof-"}
    target = {"kind": "ConfigMap", "name": "understudy-proof"}
    requested = {**metadata, "annotations": {names.request_key(IncidentRequest.ACCEPT): "somebody-else"}}
    yield "understudy-requests", INCIDENTS, INCIDENTS.manifest(requested, spec={"type": "Proof", "target": target})
    deletion = {"type": OperationType.DELETE, "targets": [target], "requestedBy": "somebody-else"}
    yield "understudy-operations", OPERATIONS, OPERATIONS.manifest(metadata, spec=deletion)
    drill = {"type": IncidentType.DRILL, "target": target}
    yield "understudy-authors", INCIDENTS, INCIDENTS.manifest(metadata, spec=drill)
    yield "understudy-limits", CONTROLLER_REVISIONS, CONTROLLER_REVISIONS.manifest(metadata, revision=1, data={})
