"""Does the namespace's quota have room for one more run?"""

from collections.abc import Sequence

from understudy.api.base import Json
from understudy.api.incident import Finding
from understudy.api.quantities import parse_quantity
from understudy.diagnose.checks.findings import error, listed, ok, warn
from understudy.kube.resources import Resource
from understudy.workloads import fields

QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
_REMEDY = "Raise the quota or free some of it: see `kubectl describe resourcequota`."


def check_quota(quotas: Sequence[Json], pod_spec: Json | None, makes_jobs: bool, refused: bool) -> Finding:
    """`refused`: the run got no pod. Otherwise a full quota may hold the failing pod itself, and stops nothing."""
    needs = {"pods": 1.0, "count/pods": 1.0, "count/jobs.batch": float(makes_jobs), **demands_of(pod_spec)}
    stops: list[str] = []
    tight: list[str] = []
    for quota in quotas:
        spec, used = quota.get("spec", {}), quota.get("status", {}).get("used", {})
        for resource, hard in spec.get("hard", {}).items():
            need, taken = needs.get(resource), used.get(resource, "0")
            # Fractions of a CPU do not add up exactly.
            if need and parse_quantity(taken) + need > parse_quantity(hard) + 1e-9:
                never_fits = need > parse_quantity(hard) + 1e-9
                words = f"{quota['metadata']['name']} has {taken} of {hard} {resource} in use"
                (stops if not is_scoped(quota) and (refused or never_fits) else tight).append(words)
    if stops:
        return error("quota", f"No room for a run: ResourceQuota {listed(stops)}", _REMEDY)
    if tight:
        return warn("quota", f"Perhaps no room for another pod: ResourceQuota {listed(tight)}", _REMEDY)
    return ok("quota", "There is room for a run" if quotas else "The namespace has no quota")


def is_scoped(quota: Json) -> bool:
    """Then it may not count this pod at all."""
    return bool(fields.get(quota, ["spec", "scopes"]) or fields.get(quota, ["spec", "scopeSelector"]))


def demands_of(pod_spec: Json | None) -> dict[str, float]:
    """The least that the pod takes: init containers and a LimitRange's defaults can only add to it."""
    needs: dict[str, float] = {}
    for container in pod_spec["containers"] if pod_spec else ():
        limits = container.get("resources", {}).get("limits", {})
        requests = limits | container.get("resources", {}).get("requests", {})
        for prefix, amounts in (("", requests), ("requests.", requests), ("limits.", limits)):
            for name, amount in amounts.items():
                needs[prefix + name] = needs.get(prefix + name, 0) + parse_quantity(amount)
    return needs
