"""How much memory a namespace lets a pod have. A rehearsal cannot tell: scratch has limits of its own."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from understudy.api.base import Json
from understudy.api.quantities import parse_quantity
from understudy.diagnose.checks.quota import QUOTAS, demands_of, is_scoped
from understudy.kube.client import Client
from understudy.kube.errors import Forbidden
from understudy.kube.resources import Resource
from understudy.workloads import fields

_LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")


class Ceiling(NamedTuple):
    size: float
    set_by: str


@dataclass(frozen=True)
class Allowance:
    limit_ranges: Sequence[Json] = ()
    quotas: Sequence[Json] = ()

    @classmethod
    async def read(cls, client: Client, namespace: str) -> "Allowance":
        async def readable(resource: Resource) -> list[Json]:
            try:
                return await client.items(resource, namespace)
            except Forbidden:  # the real run will tell
                return []

        return cls(*await asyncio.gather(readable(_LIMIT_RANGES), readable(QUOTAS)))

    def ceilings(self, pod_spec: Json, holder: Json) -> Iterator[Ceiling]:
        """On the memory limit of `holder`: one of the pod's containers, or the pod's spec itself."""
        limit = _memory(holder, "limits")
        request = _memory(holder, "requests") or limit
        # Only the main containers add up, and a pod's own limit takes the place of their sum.
        adds_up = holder in pod_spec["containers"] and not _memory(pod_spec, "limits")
        demands = demands_of(pod_spec) if adds_up else {"limits.memory": limit, "requests.memory": request}
        others_limits, others_requests = demands["limits.memory"] - limit, demands["requests.memory"] - request

        for limit_range in self.limit_ranges:
            set_by = f"LimitRange {limit_range['metadata']['name']}"
            for rule in limit_range["spec"]["limits"]:
                most, ratio = (fields.get(rule, [key, "memory"]) for key in ("max", "maxLimitRequestRatio"))
                if rule["type"] == "Pod":
                    rest, requested = others_limits, others_requests + request
                elif rule["type"] == "Container" and holder is not pod_spec:
                    rest, requested = 0, request
                else:
                    continue
                if most:
                    yield Ceiling(parse_quantity(most) - rest, set_by)
                if ratio and request != limit:  # a request that equals the limit rises with it
                    yield Ceiling(parse_quantity(ratio) * requested - rest, set_by)

        counted = {"limits.memory": others_limits}
        if request == limit:
            counted |= {"requests.memory": others_requests, "memory": others_requests}
        for quota in self.quotas:
            for resource, rest in counted.items():
                if (hard := fields.get(quota, ["spec", "hard", resource])) and not is_scoped(quota):
                    free = parse_quantity(hard) - parse_quantity(fields.get(quota, ["status", "used", resource]) or 0)
                    yield Ceiling(max(free - rest, 0), f"ResourceQuota {quota['metadata']['name']}")


def _memory(holder: Json, side: str) -> float:
    return parse_quantity(fields.get(holder, ["resources", side, "memory"]) or 0)
