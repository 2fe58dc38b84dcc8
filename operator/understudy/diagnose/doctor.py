"""The doctor: quick checks of everything around a workload, before each diagnosis and on a timer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from understudy.api.base import Json
from understudy.api.incident import Finding
from understudy.api.terms import Mode
from understudy.diagnose.case import Case
from understudy.diagnose.checks.agent import agent_may_act
from understudy.diagnose.checks.findings import error, listed, ok, skip, warn
from understudy.diagnose.checks.nodes import check_nodes, trouble_of
from understudy.diagnose.checks.quota import QUOTAS, check_quota
from understudy.diagnose.checks.references import check_claims, check_config_maps, check_secrets
from understudy.diagnose.doctors_report import UNCHECKED, Report
from understudy.diagnose.model.health import check_model
from understudy.kube import resources
from understudy.kube.errors import ApiError
from understudy.kube.resources import CONFIG_MAPS, Resource
from understudy.kube.shared_facts import SharedFacts
from understudy.workloads.world import World

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 300
INTERVAL_WHILE_ILL_SECONDS = 30
_CHECK_SECONDS = 120
_FACTS_SECONDS = 10

_NODES = Resource("v1", "Node", "nodes")
_CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
_OWN_RIGHTS = (
    ("watch", resources.JOBS),
    ("watch", resources.PODS),
    ("get", CONFIG_MAPS),
    ("create", resources.INCIDENTS),
    ("create", resources.CONTROLLER_REVISIONS),
)


@dataclass(frozen=True)
class Checkup:
    findings: list[Finding]  # warnings and errors, errors first
    blocker: Finding | None  # an error that stops every run


class Doctor:
    def __init__(
        self, world: World, extra: Sequence[Callable[[], Awaitable[Finding]]], announce: Callable[[str, str], None]
    ) -> None:
        self._world = world
        self._extra = extra
        self._report = Report(world, announce)
        self._facts = SharedFacts(_FACTS_SECONDS)
        self._slow_findings: list[Finding] = []  # from the timer: a diagnosis does not wait for the model

    async def examine(self, case: Case) -> Checkup:
        workload, pod_spec = case.workload, case.workload.template.pod_spec
        *blocking, rights = await asyncio.gather(
            _attempt("nodes", self._nodes()),
            _attempt("quota", self._quota(case, pod_spec)),
            _attempt("claims", self._claims(case)),
            _attempt("agent", self._agents_rights(case)),
        )
        everything = [*blocking]
        if workload.template.secrets:
            everything.append(check_secrets(pod_spec, case.secrets))
        if wanted := workload.template.config_maps:
            existing = [name for name in wanted if self._world.config_maps.get(workload.namespace, name)]
            everything.append(check_config_maps(pod_spec, existing))
        everything += [rights, *self._slow_findings, *await self._extra_findings()]
        findings = [finding for result in ("error", "warn") for finding in everything if finding.result == result]
        return Checkup(findings, next((each for each in blocking if each.result == "error"), None))

    async def run(self) -> None:
        while True:
            try:
                await self.round()
                settled = not self._report.errors
            except ApiError as failure:
                log.warning("The doctor could not keep its report: %s", failure)
                settled = False
            await asyncio.sleep(INTERVAL_SECONDS if settled else INTERVAL_WHILE_ILL_SECONDS)

    async def round(self) -> None:
        """Check, tell what has changed, and store the report."""
        nodes, *slow = await asyncio.gather(
            _attempt("nodes", self._nodes()),
            _attempt("rights", self._own_rights()),
            _attempt("model", check_model(self._world.settings.model)),
        )
        self._slow_findings = slow
        await self._report.update([nodes, *slow, *await self._extra_findings()])

    async def _extra_findings(self) -> list[Finding]:
        """They only report what the operator knows already, so they are never out of date."""
        return [await _attempt(f"check {number}", check()) for number, check in enumerate(self._extra, 1)]

    async def _nodes(self) -> Finding:
        async def ask() -> Finding:
            pages = self._world.client.pages(_NODES, None)
            return check_nodes([trouble_of(node) async for page in pages for node in page["items"]])

        return await self._facts.get("nodes", ask)

    async def _quota(self, case: Case, pod_spec: Json) -> Finding:
        workload, run = case.workload, case.status.run
        ask = partial(self._world.client.items, QUOTAS, workload.namespace)
        quotas = await self._facts.get(("quotas", workload.namespace), ask)
        refused = run is None or run.reason == "FailedCreate"
        return check_quota(quotas, pod_spec, makes_jobs=not workload.rollout, refused=refused)

    async def _claims(self, case: Case) -> Finding:
        namespace, phases = case.workload.namespace, {}
        for name in case.workload.template.claims:
            ask = partial(self._world.client.get, _CLAIMS, namespace, name)
            claim = await self._facts.get(("claim", namespace, name), ask)
            phases[name] = claim.get("status", {}).get("phase", "Pending") if claim else None
        return check_claims(phases)

    async def _agents_rights(self, case: Case) -> Finding:
        if case.rules.mode not in (Mode.PROPOSE, Mode.AUTOPILOT):
            return skip("agent", "The policy does not act")
        namespace = case.workload.namespace
        if await agent_may_act(self._world, namespace):
            return ok("agent", "The agent may act here")
        return warn("agent", f"The agent may not act in {namespace}", "Add it to the chart's `agent.namespaces`.")

    async def _own_rights(self) -> Finding:
        lacking = [
            f"{verb} {resource.plural}" + (f" in {namespace}" if namespace else "")
            for namespace in self._world.settings.watch_namespaces[:10] or [""]
            for verb, resource in _OWN_RIGHTS
            if not await self._world.client.may(verb, resource, namespace)
        ]
        if lacking:
            return error("rights", f"The operator may not {listed(lacking)}", "Upgrade the chart to restore its RBAC.")
        return ok("rights", "The operator has the rights that it needs to watch")


async def _attempt(check: str, finding: Awaitable[Finding]) -> Finding:
    """One check that cannot be made must cost neither the others nor the diagnosis."""
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            return await finding
    except (ApiError, TimeoutError) as failure:
        return skip(check, f"{UNCHECKED} ({getattr(failure, 'reason', '') or 'no answer'})")
    except Exception:
        log.exception("The doctor's check of %s failed", check)
        return skip(check, f"{UNCHECKED} (see the operator's log)")
