"""Gathering what `decide_run` is asked with."""

from dataclasses import replace

from understudy.api.incident import Incident, IncidentStatus
from understudy.api.operation import Plan
from understudy.api.policy import Rules
from understudy.api.terms import IncidentType, OperationType
from understudy.detect.history import judged
from understudy.operations.draft import Draft
from understudy.operations.run_gate import RunFacts, RunRequest
from understudy.workloads.ledger import read_ledger
from understudy.workloads.workload import Workload
from understudy.workloads.world import World, subject_of


def gather(world: World, workload: Workload, rules: Rules) -> RunFacts:
    ledger = read_ledger(world.store, workload)
    runs = [judged(run, world.pods_of(run), workload, ledger.interruptions) for run in world.runs_of(workload)]
    others = () if workload.adapter.editable else world.runs.within(workload.namespace)
    twins = [run for run in others if run.template is workload.template and run.workload_uid != workload.uid]
    over = world.policies.windows_over(workload)
    return RunFacts(workload, rules, ledger, runs, world.pods_of, world.now(), over, twins)


def request_for(incident: Incident, status: IncidentStatus, workload: Workload) -> RunRequest:
    if subject_of(incident) != workload.key or incident.spec.type == IncidentType.SCHEMA_DRIFT:
        return RunRequest(redoes_success=True)
    return RunRequest(status.run, status.watermark.time if status.watermark else None)


def request_of(draft: Draft, plan: Plan, workload: Workload) -> RunRequest:
    """For a stored plan, with what its incident has learnt since."""
    operation = draft.stored
    incident = draft.world.incidents.get(plan.incident_namespace or operation.namespace, plan.incident)
    has_fix = operation.spec.type is not OperationType.RERUN
    return replace(
        request_for(incident, incident.status, workload) if incident else RunRequest(),
        has_fix=has_fix,
        fix_is_private=plan.hand_over or (has_fix and not workload.adapter.editable),
        asked_at=operation.metadata.creation_timestamp if plan.requested else None,
        applied_at=draft.status.executed_at,
        timeout=plan.run_timeout,
    )
