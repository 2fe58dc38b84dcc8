"""One attempt to recover one incident, as a step of the agent sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice, takewhile

from understudy.api import names
from understudy.api.base import Json
from understudy.api.evidence import Comparison, Evidence
from understudy.api.incident import Incident, IncidentStatus, Recovery
from understudy.api.policy import Rules
from understudy.api.terms import RecoveryPhase
from understudy.detect.failures import Failure
from understudy.detect.signals import Facts
from understudy.diagnose.aside import aside_if_many
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.case import Case
from understudy.diagnose.inquiry import Inquiry
from understudy.kube.resources import INCIDENTS, Handle
from understudy.kube.store import Unstorable
from understudy.operations import run_facts
from understudy.operations.inputs import inputs_digest
from understudy.operations.run_gate import RunDecision, decide_run
from understudy.policy.schedule import ScheduleError
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_MOST_MISSED = 2000
_MOST_RESTARTS = 5  # in an hour


@dataclass(frozen=True)
class Attempt:
    world: World
    incident: Incident  # as stored: the agent acts only on what is written there
    status: IncidentStatus  # the draft that is written next
    recovery: Recovery  # the draft's
    facts: Facts
    inquiry: Inquiry
    failure: Failure | None  # if the failed run can still be seen
    now: datetime
    is_canary: bool  # its re-runs probe an outage for others
    claim_model: Callable[[], str | None]  # names the incident with this signature that asked first, if another did

    @property
    def workload(self) -> Workload:
        return self.facts.workload

    @property
    def rules(self) -> Rules:
        return self.facts.rules

    @property
    def evidence(self) -> Evidence:
        self.status.evidence = self.status.evidence or Evidence(downstream=self.status.affected)
        return self.status.evidence

    @property
    def comparison(self) -> Comparison | None:
        """The part of the evidence that goes to the gate. None where no rehearsal was called for."""
        evidence = self.status.evidence
        if evidence is None or evidence.verdict is None:
            return None
        return Comparison(**{field: getattr(evidence, field) for field in Comparison.model_fields})

    @property
    def serial(self) -> str:
        """Tells the current action from the incident's earlier ones."""
        return f"{self.recovery.attempt}.{self.recovery.actions}"

    @property
    def runs_missed(self) -> int:
        """Scheduled runs whose data the next good one may bring besides its own."""
        cron, good = self.workload.cron, self.facts.ledger.last_good
        if not cron or not good:
            return 0
        try:
            ticks = takewhile(lambda tick: tick <= self.now, cron.schedule.ticks(good.started_at))
            return max(len(list(islice(ticks, _MOST_MISSED))) - 1, 0)
        except ScheduleError:
            return 0

    def run_timeout(self, deadline: int | None) -> timedelta:
        """A run may use all of its own deadline, unless the policy says otherwise."""
        usual = self.facts.ledger.run_timeout(self.rules.limits)
        return self.rules.limits.run_timeout or max(usual, timedelta(seconds=deadline or 0))

    @property
    def was_edited_since_failure(self) -> bool:
        workload, mark, failed = self.workload, self.status.watermark, self.status.run
        if mark is None:
            return False
        config_maps = [self.world.config_maps.get(workload.namespace, name) for name in workload.template.config_maps]
        is_known = failed is not None and failed.template is not None and not failed.custom
        is_other = (
            failed.template != workload.template.digest if failed and is_known else workload.edited_at > mark.time
        )
        # Times are in whole seconds. An edit that has withdrawn a plan surely came after the failure.
        since = mark.time - timedelta(seconds=self.recovery.cue == "Edited")
        return is_other or any(each and each.edited_at > since for each in config_maps)

    @property
    def was_asked_for(self) -> bool:
        return self.recovery.cue == "Retry"

    def decide_run(self, candidate: Candidate) -> RunDecision:
        request = run_facts.request_for(self.incident, self.status, self.workload)
        request = replace(request, has_fix=bool(candidate.edits), asked_at=self.now if self.was_asked_for else None)
        return decide_run(request, run_facts.gather(self.world, self.workload, self.rules))

    async def is_outdated(self) -> bool:
        """Whether anything that its evidence depends on has changed."""
        inputs = self.recovery.inputs
        return inputs is not None and inputs != await inputs_digest(self.world, self.workload, self.rules)

    def start_over(self, why: str) -> None:
        """Drop the evidence, and have a new attempt look at the workload as it is now."""
        status = self.status
        for change in status.changes:
            change.confirmed = False
        status.evidence = None
        if (
            sum(step.step == "Outdated" and self.now - step.time < timedelta(hours=1) for step in status.steps)
            >= _MOST_RESTARTS
        ):
            self.hand_to_person("KeepsChanging", f"No evidence stays current for long enough: {why}.")
            return
        self.record("Outdated", f"The evidence no longer holds, so the attempt begins anew: {why}.")
        status.recovery, status.cue = None, "Edited"

    def tell_overdue(self, message: str) -> None:
        if self.recovery.overdue != message:
            self.recovery.overdue = message
            self.record("Overdue", message)

    async def case(self) -> Case:
        return await self.inquiry.case(self.incident.spec.type, self.status)

    async def candidates(self) -> list[Candidate]:
        if not self.recovery.candidates:
            return []
        content = await self.world.store.get(self.incident.namespace, self.recovery.candidates, strict=True)
        if content is None:
            raise Unstorable("the stored candidates were deleted")
        entries = content["candidates"]
        edits = sum(len(entry["edits"]) for entry in entries)
        return await aside_if_many(edits, lambda: [Candidate.model_validate(entry) for entry in entries])

    async def chosen(self) -> Candidate:
        return (await self.candidates())[self.recovery.chosen or 0]

    async def keep_candidates(self, candidates: list[Candidate]) -> None:
        self.recovery.candidates = await self.keep(
            "candidates", {"candidates": [each.to_json() for each in candidates]}
        )

    async def keep(self, kind: str, content: Json) -> str:
        owner = Handle(INCIDENTS, self.incident.namespace, self.incident.name, self.incident.uid)
        return await self.world.store.put(owner, kind, content)

    def record(self, step: str, detail: str, actor: str = names.OPERATOR) -> None:
        self.status.record(self.now, step, detail, actor)

    def move(self, phase: RecoveryPhase, reason: str, message: str) -> None:
        self.recovery.phase, self.recovery.reason, self.recovery.message = phase, reason, message

    def weigh(self, comparison: Comparison) -> None:
        for field in Comparison.model_fields:
            setattr(self.evidence, field, getattr(comparison, field))

    def choose(self, index: int, candidate: Candidate, comparison: Comparison | None = None) -> None:
        """Write down which fix goes to the gate. The next step takes it there."""
        self.recovery.chosen = index
        self.recovery.actions += 1
        if comparison:
            self.weigh(comparison)
        if candidate.diff:
            self.evidence.diff = candidate.diff

    def end(
        self, phase: RecoveryPhase, reason: str, message: str, advice: str | None = None, actor: str = names.OPERATOR
    ) -> None:
        """`advice` is what `status.next` says in place of the message."""
        self.move(phase, reason, message)
        self.recovery.advice, self.recovery.not_before = advice, None
        self.record(phase, message, actor)

    def hand_to_person(self, reason: str, message: str, advice: str | None = None) -> None:
        self.end(RecoveryPhase.NEEDS_HUMAN, reason, message, advice)

    def give_up(
        self, phase: RecoveryPhase, reason: str, message: str, advice: str | None = None, actor: str = names.OPERATOR
    ) -> None:
        """End, and start the cooldown."""
        self.status.cooldown_until = self.now + self.rules.limits.cooldown
        self.end(phase, reason, message, advice, actor)
