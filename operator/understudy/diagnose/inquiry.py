"""The diagnosis of one incident, from the failed pod to the class, the doctor's findings and what changed."""

import asyncio

from understudy.api import names
from understudy.api.incident import Change, IncidentStatus
from understudy.api.terms import FailureClass, IncidentType
from understudy.detect.failures import Failure
from understudy.detect.signals import Facts, Signal
from understudy.diagnose.case import Case
from understudy.diagnose.changes import what_changed
from understudy.diagnose.doctor import Doctor
from understudy.diagnose.examination import examine, locate, note_examination
from understudy.diagnose.scrub import Scrubber
from understudy.workloads.secrets import Secrets, read_secrets
from understudy.workloads.world import World


class Inquiry:
    """Lives for one reconcile of one workload, so that its Secrets are read at most once and then forgotten."""

    def __init__(self, world: World, doctor: Doctor, facts: Facts) -> None:
        self._world = world
        self._doctor = doctor
        self._facts = facts
        self._read: tuple[Secrets, Scrubber] | None = None

    async def secrets(self) -> tuple[Secrets, Scrubber]:
        if self._read is None:
            facts, lane = self._facts, self._facts.rules.rehearsal
            templates = {facts.workload.template, *(run.template for run in facts.runs)}
            wanted = [name for template in templates for name in template.secrets]
            lent = [swap.source or swap.name for swap in lane.secrets] if lane else []
            secrets = await read_secrets(self._world.client, facts.workload.namespace, [*wanted, *lent])
            # Those that only the lane names are scrubbed, but production never reads them.
            own = {name: secret for name, secret in secrets.found.items() if name in wanted}
            self._read = Secrets(secrets.readable, own), Scrubber(secrets.values)
        return self._read

    async def diagnose(self, status: IncidentStatus, signal: Signal) -> None:
        if signal.failure:
            await self.diagnose_failure(status, signal.type, signal.failure)
        else:
            await self._diagnose_finding(status, signal)

    async def diagnose_failure(self, status: IncidentStatus, incident_type: str, failure: Failure) -> None:
        secrets, scrubber = await self.secrets()
        examination = await examine(self._world, failure, scrubber)
        host = locate(self._world, examination.found.host, self._facts.workload.namespace)
        note_examination(status, examination, secrets, host)
        await self._look_around(await self.case(incident_type, status))

    async def _diagnose_finding(self, status: IncidentStatus, signal: Signal) -> None:
        """No pod failed: runs were missed, or their output is amiss."""
        secrets, scrubber = await self.secrets()
        status.excerpt = signal.finding and scrubber.text(signal.finding)
        status.error = status.excerpt if secrets.readable else None
        status.failure_class = FailureClass.UNKNOWN
        # With no error to tell them apart, two workloads' troubles must not pass for one.
        cause = status.excerpt if signal.type is IncidentType.SCHEMA_DRIFT else ""
        status.signature = f"v1-{names.digest(signal.type, self._facts.workload.key, cause)[:16]}"
        await self._look_around(await self.case(signal.type, status))

    async def case(self, incident_type: str, status: IncidentStatus) -> Case:
        facts = self._facts
        secrets, scrubber = await self.secrets()
        runs = self._world.runs_of(facts.workload) if facts.workload.cron and status.run else ()
        ran = next((run.template for run in runs if status.run and run.uid == status.run.uid), None)
        return Case(
            facts.workload, facts.rules, facts.ledger, incident_type, status, secrets, scrubber, failed_template=ran
        )

    async def _look_around(self, case: Case) -> None:
        status = case.status
        checkup, changes = await asyncio.gather(self._doctor.examine(case), what_changed(self._world, case))
        status.changes = _with_confirmed(status, changes)
        status.doctor = checkup.findings
        if checkup.blocker:
            status.failure_class = FailureClass.PLATFORM


def _with_confirmed(status: IncidentStatus, fresh: list[Change]) -> list[Change]:
    """What a rehearsal confirmed holds for as long as the failure is the same, even once the fix has undone it."""
    if status.recovery is None or status.recovery.signature != status.signature:
        return fresh
    now = {(change.workload, change.id): change.summary for change in fresh}
    confirmed = {
        (change.workload, change.id): change
        for change in status.changes
        if change.confirmed and now.get((change.workload, change.id)) in (None, change.summary)
    }
    return [*confirmed.values(), *(change for change in fresh if (change.workload, change.id) not in confirmed)]
