"""A StatefulSet: watched like a Deployment, but never changed."""

from typing import Any

from understudy.api.base import Json
from understudy.kube.resources import STATEFUL_SETS
from understudy.workloads.kinds.deployment import read_rollout
from understudy.workloads.workload import Adapter


def _particulars(manifest: Json) -> dict[str, Any]:
    # Not updatedReplicas: a partition or OnDelete leaves pods on an old template on purpose.
    return {"rollout": read_rollout(manifest, "replicas", "availableReplicas")}


ADAPTER = Adapter(
    STATEFUL_SETS,
    _particulars,
    short_names=("sts",),
    pod_owner=lambda owner, _: owner["name"] if owner["kind"] == STATEFUL_SETS.kind else None,
    left_to_people="reverting a StatefulSet's template leaves its broken pod in place, and the agent deletes nothing",
)
