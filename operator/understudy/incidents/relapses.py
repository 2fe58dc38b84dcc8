"""Noticing that a deploy has put back the values that a fix had replaced, before any run fails on them."""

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
_RELAPSED = ("BadValueBack", "FixOverwritten")


class Relapses:
    def __init__(self, world: World) -> None:
        self._world = world
        self._checked: dict[str, object] = {}  # by the incident's UID: the versions that brought no news

    def forget(self, incident: Incident) -> None:
        self._checked.pop(incident.uid, None)

    async def find(self, incident: Incident, facts: Facts) -> Candidate | None:
        """The incident's fix, if a deploy has undone it or, after that, has brought it back."""
        world, workload, recovery = self._world, facts.workload, incident.status.recovery
        has_relapsed = _has_relapsed(incident.status)
        if not (recovery and recovery.candidates and workload.adapter.editable):
            return None
        if not (has_relapsed or self._still_answers(incident, facts)):
            return None
        config_maps = [world.config_maps.get(workload.namespace, name) for name in workload.template.config_maps]
        versions = (has_relapsed, workload.generation, *(each and each.version for each in config_maps))
        if self._checked.get(incident.uid) == versions:
            return None
        stored = await world.store.get(incident.namespace, recovery.candidates)
        fix = Candidate.model_validate(stored["candidates"][recovery.chosen or 0]) if stored else None
        edited_at = max(each.edited_at for each in (workload, *config_maps) if each)
        closed_at, success = incident.status.closed_at, facts.last_success
        has_run_well = success and closed_at and success.created_at > max(edited_at, closed_at)
        if fix and not has_run_well and await self._is_live(fix, workload.namespace, fixed=has_relapsed):
            return fix
        self._checked[incident.uid] = versions
        return None

    def follow(self, status: IncidentStatus, around: Circumstances, fix: Candidate) -> None:
        """Reopen the incident, or end it again."""
        recovery = status.recovery
        if not (recovery and around.workload):
            return
        if _has_relapsed(status):
            recovery.phase, recovery.reason = RecoveryPhase.RECOVERED, "FixDeployed"
            recovery.message = "A deploy has brought the fix back."
            lifecycle.close(status, around, State.RESOLVED, (recovery.reason, recovery.message))
            return
        lifecycle.reopen(status, around.now)
        status.summary = f"a deploy has put the bad value back, undoing the fix to {fix.summary}"
        in_git = is_managed(around.workload, fix, self._world.config_maps)
        recovery.phase, recovery.reason = RecoveryPhase.NEEDS_HUMAN, "FixOverwritten" if in_git else "BadValueBack"
        remedy = f"Unless the fault is mended in another way, make the fix in its source: {fix.summary}."
        recovery.message, recovery.advice = f"A deploy has put the bad value back. {remedy}", None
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

    async def _is_live(self, fix: Candidate, namespace: str, *, fixed: bool) -> bool:
        """Whether every field is as after the fix, or else as before it. Nothing is known of any other mix."""
        edits, client = [edit for edit in fix.edits if edit.path], self._world.client
        objects = {(edit.kind, edit.name) for edit in edits}
        live = {(kind, name): await client.get(BY_KIND[kind], namespace, name) for kind, name in objects}
        values = [fields.get(live[edit.kind, edit.name], edit.path) for edit in edits]
        return bool(edits) and all(live.values()) and values == [edit.after if fixed else edit.before for edit in edits]


def _has_relapsed(status: IncidentStatus) -> bool:
    """It was reopened for a deploy, and no run has failed since."""
    recovery = status.recovery
    if not (recovery and recovery.reason in _RELAPSED and status.reason == "Reopened" and lifecycle.is_open(status)):
        return False
    return status.watermark is not None and "reopened" in status.watermark.ids


def _takes_its_place(other: Incident, incident: Incident) -> bool:
    is_later = other.metadata.creation_timestamp > incident.metadata.creation_timestamp
    has_a_fix = other.status.evidence is not None and bool(other.status.evidence.diff)
    return (other.is_open and other.spec.type == incident.spec.type) or (is_later and has_a_fix)
