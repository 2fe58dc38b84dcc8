"""A Deployment: a service whose rollout stands in for a run."""

from collections.abc import Mapping
from typing import Any

from understudy.api.base import Json
from understudy.kube.resources import DEPLOYMENTS
from understudy.workloads.metadata import condition, moment
from understudy.workloads.workload import Adapter, Rollout


def read_rollout(manifest: Json, *counts: str) -> Rollout:
    """Complete when each of the status's `counts` has reached the wanted number of replicas."""
    spec, status = manifest["spec"], manifest.get("status", {})
    replicas = spec.get("replicas", 1)
    observed = status.get("observedGeneration", 0) >= manifest["metadata"].get("generation", 1)
    gave_up = condition(status, "Progressing", "False")
    stalled = condition(status, "ReplicaFailure") or gave_up
    return Rollout(
        replicas=replicas,
        complete=observed and all(status.get(count, 0) == replicas for count in counts),
        stalled=stalled.get("message", "") if stalled and observed else None,
        pod_labels=spec["template"].get("metadata", {}).get("labels", {}),
        stalled_at=moment(stalled.get("lastTransitionTime")) if stalled and observed else None,
        gave_up=gave_up is not None,
        lacks_pods=status.get("replicas", 0) < replicas,
        deadline_seconds=spec.get("progressDeadlineSeconds"),
    )


def _particulars(manifest: Json) -> dict[str, Any]:
    rollout = read_rollout(manifest, "replicas", "updatedReplicas", "availableReplicas")
    return {"suspended": manifest["spec"].get("paused", False), "rollout": rollout}


def _pod_owner(owner: Json, labels: Mapping[str, str]) -> str | None:
    """Its ReplicaSet's name is its own, and the hash of the template."""
    suffix = labels.get("pod-template-hash")
    return owner["name"].removesuffix(f"-{suffix}") if owner["kind"] == "ReplicaSet" and suffix else None


ADAPTER = Adapter(DEPLOYMENTS, _particulars, ("deploy",), _pod_owner)
