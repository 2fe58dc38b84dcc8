"""The agent's state machine. Each step acts on what the stored status says, and drafts the next one.

Diagnosing → Rehearsing → AwaitingApproval → Executing → Verifying → Recovered, Mitigated or Failed

readiness.py says whether to take a step. The steps, in the order of a fix:

    planning.py      the rules' candidates for the diagnosis; consulting.py asks the model where they have none
    rehearsal.py     runs the control and the candidates in scratch; trials.py chooses the one that passes
    submitting.py    takes it to the gate, as an operation
    landing.py       follows that operation; verification.py judges its real run
"""

import time
from datetime import datetime, timedelta

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.operation import ReversibleOperation
from understudy.api.terms import OperationPhase, RecoveryPhase
from understudy.diagnose.inquiry import Inquiry
from understudy.kube.resources import Key
from understudy.kube.store import Unstorable
from understudy.operations.proposal import withdraw
from understudy.recovery import consulting, landing, planning, submitting
from understudy.recovery.attempt import Attempt
from understudy.recovery.isolation import Isolation
from understudy.recovery.rehearsal import Rehearsal, running_stages
from understudy.recovery.scratch import Scratch
from understudy.workloads.world import World, subject_of

_SECRET_POLL = (timedelta(seconds=3), timedelta(minutes=1))  # Secrets may not be watched


class Agent:
    def __init__(self, world: World) -> None:
        self.scratch = Scratch(world)
        self.isolation = Isolation(world, self.scratch)
        self._world = world
        self._consultant = consulting.Consultant()
        self._rehearsal = Rehearsal(self.scratch, self.isolation)

    async def step(self, attempt: Attempt) -> datetime | None:
        recovery, started = attempt.recovery, time.monotonic()
        before = recovery.model_copy()
        try:
            look_again = await self._step(attempt)
        except Unstorable as problem:
            attempt.hand_to_person("Unstorable", f"The attempt cannot go on: {problem}.")
            return None
        if recovery != before:  # else the clock alone would cause a write
            recovery.work_seconds = round(recovery.work_seconds + time.monotonic() - started, 3)
        return look_again

    async def _step(self, attempt: Attempt) -> datetime | None:
        recovery = attempt.recovery
        if recovery.chosen is None:
            return await self._seek_a_fix(attempt)
        if recovery.operation is None:
            await submitting.submit(attempt)
            return None
        return await landing.follow(attempt, recovery.operation)

    async def _seek_a_fix(self, attempt: Attempt) -> datetime | None:
        recovery = attempt.recovery
        if recovery.work_seconds >= attempt.rules.limits.max_runtime.total_seconds():
            attempt.give_up(RecoveryPhase.ABANDONED, "MaxRuntime", "The agent has used up limits.maxRuntime.")
        elif consulting.is_asking(attempt.incident):
            await self._consultant.hear(attempt)
        elif recovery.phase is RecoveryPhase.DIAGNOSING:
            return await planning.plan(attempt)
        else:
            return await self._rehearsal.advance(attempt)
        return None

    async def watch_secrets(self, status: IncidentStatus, inquiry: Inquiry, now: datetime) -> datetime | None:
        """A rejected credential is worth another run once its Secret has a new version."""
        recovery = status.recovery
        if not recovery or recovery.phase is not RecoveryPhase.NEEDS_HUMAN or not recovery.secret_versions:
            return None
        secrets, _ = await inquiry.secrets()
        if secrets.readable and secrets.fingerprint != recovery.secret_versions:
            recovery.secret_versions, status.cue = None, "SecretRenewed"
            status.record(now, "SecretRenewed", "A Secret of the workload has a new version.")
            return None
        shortest, longest = _SECRET_POLL
        return now + min(max((now - recovery.started_at) / 10, shortest), longest)

    def watch_revert(self, incident: Incident, status: IncidentStatus, now: datetime) -> None:
        recovery = status.recovery
        if not (recovery and recovery.operation and recovery.phase in (RecoveryPhase.FAILED, RecoveryPhase.ABANDONED)):
            return
        if operation := self._world.operations.get(incident.namespace, recovery.operation):
            landing.follow_revert(status, recovery, operation, now)

    def pending_operations(self, incident: Incident) -> list[ReversibleOperation]:
        unstarted = (None, OperationPhase.PENDING_APPROVAL, OperationPhase.EXECUTING)
        return [
            operation
            for operation in self._world.operations.find(subject_of(incident))
            if operation.spec.plan and operation.spec.plan.incident_uid == incident.uid
            if operation.status.phase in unstarted
        ]

    async def withdraw_all(self, incident: Incident, why: str) -> bool:
        """False if the attempt's operation has begun, or has come to an end that the attempt has yet to hear of."""
        operations, recovery = {each.name: each for each in self.pending_operations(incident)}, incident.status.recovery
        if recovery and recovery.operation and recovery.phase.is_under_way:
            if (own := self._world.operations.get(incident.namespace, recovery.operation)) is None:
                return False
            operations[own.name] = own
        return all([await withdraw(self._world, operation, why) for operation in operations.values()])

    def tidy(self, workload: Key, incidents: list[Incident], deleted: list[Incident]) -> None:
        """Stop the work that no stored status asks for."""
        self.scratch.keep_only(workload, {stage for incident in incidents for stage in running_stages(incident)})
        for incident in (*incidents, *deleted):
            if incident in deleted or not consulting.is_asking(incident):
                self._consultant.cancel(incident.uid)
