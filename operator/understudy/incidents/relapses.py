"""Noticing that a deploy has put back the value that a fix had replaced, before any run fails on it."""

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.terms import OperationPhase, RecoveryPhase, State
from understudy.detect.signals import Facts
from understudy.diagnose.candidate import Candidate
from understudy.incidents import lifecycle
from understudy.incidents.circumstances import Circumstances
from understudy.kube.resources import BY_KIND
from understudy.operations.gate import is_managed
from understudy.workloads import fields
from understudy.workloads.world import World

_KEPT = (OperationPhase.EXECUTED, OperationPhase.EXPIRED)


class Relapses:
    def __init__(self, world: World) -> None:
        self._world = world
        self._cleared: dict[str, object] = {}  # by the incident's UID: the versions that were found to be sound

    def forget(self, incident: Incident) -> None:
        self._cleared.pop(incident.uid, None)

    async def find(self, incident: Incident, facts: Facts) -> Candidate | None:
        """The fix that has been undone."""
        world, workload, recovery = self._world, facts.workload, incident.status.recovery
        if not (
            recovery and recovery.candidates and workload.adapter.editable and self._still_answers(incident, facts)
        ):
            return None
        config_maps = [world.config_maps.get(workload.namespace, name) for name in workload.template.config_maps]
        versions = (workload.generation, *(each and each.version for each in config_maps))
        if self._cleared.get(incident.uid) == versions:
            return None
        stored = await world.store.get(incident.namespace, recovery.candidates)
        fix = Candidate.model_validate(stored["candidates"][recovery.chosen or 0]) if stored else None
        edited_at = max(each.edited_at for each in (workload, *config_maps) if each)
        succeeded = facts.last_success
        has_run_well = (
            succeeded and incident.status.closed_at and succeeded.created_at > max(edited_at, incident.status.closed_at)
        )
        if fix and not has_run_well and await self._is_undone(fix, workload.namespace):
            return fix
        self._cleared[incident.uid] = versions
        return None

    def reopen(self, status: IncidentStatus, around: Circumstances, fix: Candidate) -> None:
        if not (status.recovery and around.workload):
            return
        in_git = is_managed(around.workload, fix, self._world.config_maps)
        lifecycle.reopen(status, around.now)
        status.summary = f"a deploy has put the bad value back, undoing the fix to {fix.summary}"
        recovery = status.recovery
        recovery.phase, recovery.reason = RecoveryPhase.NEEDS_HUMAN, "FixOverwritten" if in_git else "BadValueBack"
        recovery.message, recovery.advice = (
            f"A deploy has put the bad value back. Make the fix in its source: {fix.summary}.",
            None,
        )
        status.record(around.now, "BadValueBack", recovery.message)

    def _still_answers(self, incident: Incident, facts: Facts) -> bool:
        """Its fix is the workload's latest, and nobody has undone it on purpose."""
        status, recovery = incident.status, incident.status.recovery
        if not (recovery and recovery.phase is RecoveryPhase.RECOVERED and status.state is State.RESOLVED):
            return False
        operation = self._world.operations.get(incident.namespace, recovery.operation or "")
        if not (operation and operation.spec.plan and operation.spec.plan.diff and operation.status.phase in _KEPT):
            return False
        return not any(_takes_its_place(other, incident) for other in self._world.incidents.find(facts.workload.key))

    async def _is_undone(self, fix: Candidate, namespace: str) -> bool:
        edits = [edit for edit in fix.edits if edit.path]
        for kind, name in {(edit.kind, edit.name) for edit in edits}:
            live = await self._world.client.get(BY_KIND[kind], namespace, name)
            own = (edit for edit in edits if (edit.kind, edit.name) == (kind, name))
            if live and any(fields.get(live, edit.path) == edit.before for edit in own):
                return True
        return False


def _takes_its_place(other: Incident, incident: Incident) -> bool:
    is_later = other.metadata.creation_timestamp > incident.metadata.creation_timestamp
    has_a_fix = other.status.evidence is not None and bool(other.status.evidence.diff)
    return (other.is_open and other.spec.type == incident.spec.type) or (is_later and has_a_fix)
