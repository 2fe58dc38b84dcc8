"""A policy's status: what it selects, what would open in Shadow, and what only the operator can find wrong with it."""

import asyncio
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from understudy.api import names
from understudy.api.policy import RecoveryPolicy, WouldOpen
from understudy.api.terms import Mode
from understudy.evidence.reading import pattern_problem
from understudy.kube.resources import Key
from understudy.operations.admission import Admission
from understudy.operations.rights import missing_rights
from understudy.policy.schedule import Schedule, ScheduleError, time_zone
from understudy.recovery.rehearsal import consent_problem
from understudy.workloads.dependencies import parse_dependencies
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_AT_MOST_EVERY = timedelta(seconds=1)  # a policy over 10,000 workloads must not be recounted for each that appears
_RECHECK = timedelta(minutes=10)
_RECHECK_PROBLEM = timedelta(seconds=5)
_NAMESPACES_CHECKED = 50
_BETWEEN_PAUSES = 250  # workloads

Problem = tuple[str, str]


class PolicyStatuses:
    def __init__(self, world: World, admission: Admission, would_open: Mapping[Key, list[WouldOpen]]) -> None:
        self._world = world
        self._admission = admission
        self._would_open = would_open
        self._looked: dict[Key, tuple[int, datetime]] = {}

    async def reconcile(self, key: Key) -> datetime | None:
        world, now = self._world, self._world.now()
        policy = world.policies.cache.get(key.namespace, key.name)
        if policy is None or not world.settings.watches(key.namespace):
            self._looked.pop(key, None)
            return None
        generation, looked_at = self._looked.get(key, (0, now))
        if generation == policy.metadata.generation and now < looked_at + _AT_MOST_EVERY:
            return looked_at + _AT_MOST_EVERY
        self._looked[key] = policy.metadata.generation, now

        near = policy.spec.namespace_selector is None
        selected: list[Workload] = []
        watched: set[Key] = set()
        warnings: list[str] = []
        problem = next(self._problems(policy), None)
        for number, workload in enumerate(world.workloads.within(key.namespace) if near else list(world.workloads), 1):
            if world.policies.selects(policy, workload):
                selected.append(workload)
                needed = map(world.workloads.get, parse_dependencies(workload.depends_on, workload.namespace).keys)
                watched |= {workload.key, *(other.key for other in needed if other and other.rollout)}
                warnings += self._warnings(workload)
                problem = problem or self._conflict(workload)
            if number % _BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)
        problem = problem or await self._lack_of_rights(policy, selected)
        status = policy.status.model_copy(deep=True)
        status.mode = policy.spec.mode if "mode" in policy.spec.model_fields_set else None
        status.workloads = len(selected)
        status.would_open = [
            entry for key in sorted(watched & self._would_open.keys()) for entry in self._would_open[key]
        ]
        status.warnings = sorted(warnings)
        message = f"It selects {len(selected)} workload{'' if len(selected) == 1 else 's'}."
        message += f" {len(status.would_open)} incidents would be open." if status.would_open else ""
        message += f" Warning: {status.warnings[0]}." if status.warnings else ""
        status.set_health("Stalled" if problem else "Ready", problem or ("Watching", message), now)
        await world.policy_writer.write(policy, status)
        return now + (_RECHECK_PROBLEM if problem else _RECHECK)

    def _problems(self, policy: RecoveryPolicy) -> Iterator[Problem]:
        spec, settings = policy.spec, self._world.settings
        if spec.namespace_selector is not None and policy.namespace != settings.namespace:
            yield "WrongNamespace", f"namespaceSelector works only in the operator's namespace, {settings.namespace}."
        if unknown := sorted(set(spec.notify.receivers or ()) - settings.receivers.keys()):
            known = ", ".join(sorted(settings.receivers)) or "none"
            yield (
                "UnknownReceiver",
                f"There is no receiver {', '.join(unknown)}. The administrator has set up: {known}.",
            )
        if spec.profile.records_pattern and (problem := pattern_problem(spec.profile.records_pattern)):
            yield "BadPattern", f"profile.recordsPattern: {problem}"
        try:
            time_zone(spec.detect.freshness.time_zone if spec.detect.freshness else None)
        except ScheduleError as error:
            yield "BadTimeZone", f"detect.freshness.timeZone: {error}."
        if (
            spec.rehearsal
            and spec.namespace_selector is None
            and (problem := consent_problem(self._world, spec.rehearsal, policy.namespace))
        ):
            yield "NoConsent", f"rehearsal.namespace: {problem}"

    def _conflict(self, workload: Workload) -> Problem | None:
        effective = self._world.policies.effective(workload)
        if not (effective and effective.conflicts):
            return None
        fields, layers = ", ".join(effective.conflicts), ", ".join(layer.name for layer in effective.layers)
        return "Conflict", f"For {workload.key}, equal layers among {layers} disagree on {fields}."

    async def _lack_of_rights(self, policy: RecoveryPolicy, selected: list[Workload]) -> Problem | None:
        if policy.spec.mode not in (Mode.PROPOSE, Mode.AUTOPILOT):
            return None
        if not self._admission.in_force:
            return "AdmissionNotInForce", "The chart's admission policies are not in force, so nothing is changed."
        near = [policy.namespace] if policy.spec.namespace_selector is None else []
        for namespace in sorted({*near, *(workload.namespace for workload in selected)})[:_NAMESPACES_CHECKED]:
            if problem := await missing_rights(self._world, namespace):
                return "NoRights", problem
        return None

    def _warnings(self, workload: Workload) -> Iterator[str]:
        if workload.depends_on:
            for problem in self._world.lineage.problems(workload, self._world.settings.watches):
                yield f"{workload.key}: in {names.DEPENDS_ON}, {problem}"
        if workload.cron and (fault := _fault_of(workload.cron.schedule)):
            yield f"{workload.key}: {fault}"


@lru_cache(maxsize=4096)
def _fault_of(schedule: Schedule) -> str | None:
    try:
        schedule.ticks(datetime.now(UTC))
    except ScheduleError as error:
        return str(error)
    return None
