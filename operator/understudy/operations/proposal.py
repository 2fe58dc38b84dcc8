"""What the agent can do with an operation: propose it, conclude its verification, withdraw it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from understudy.api import names
from understudy.api.base import Json, timestamp
from understudy.api.evidence import Comparison
from understudy.api.incident import Incident
from understudy.api.operation import MOST_TARGETS, OperationSpec, Plan, Reason, ReversibleOperation, Verification
from understudy.api.policy import Rules
from understudy.api.terms import OperationPhase
from understudy.diagnose.candidate import Candidate
from understudy.kube.queue import earliest
from understudy.kube.resources import OPERATIONS
from understudy.kube.store import pack
from understudy.operations import planning, real_run, records
from understudy.operations.artifact import Artifact, Standing
from understudy.operations.draft import Draft, is_unstarted, is_unverified, key_of
from understudy.operations.gate import is_unverifiable
from understudy.operations.refusals import as_obstacles
from understudy.operations.reverser import Obstacle, Reverser
from understudy.operations.rights import as_agent
from understudy.operations.run_gate import RunDecision
from understudy.operations.run_manifest import RunOrder
from understudy.workloads.workload import Workload
from understudy.workloads.world import World

_TIME_TO_REVERT = timedelta(seconds=15)


@dataclass(frozen=True)
class Proposal:
    incident: Incident
    workload: Workload  # the incident's, or one downstream of it
    rules: Rules
    candidate: Candidate
    comparison: Comparison | None
    approval_reasons: list[str]
    hand_over: bool
    run_timeout: timedelta
    run: RunDecision
    serial: str  # tells this action from the incident's earlier ones
    inputs: str | None = None
    requested: bool = False

    @property
    def action(self) -> str:
        return _action(self.incident, self.serial)


async def propose(world: World, proposal: Proposal) -> ReversibleOperation:
    """An incident and a serial always give the same one operation, however often and late this is repeated.

    Raises Obstacle if the fix cannot be made, or could not be undone.
    """
    operation = await proposed_before(world, proposal.incident, proposal.workload, proposal.serial)
    if operation and operation.status.phase:
        return operation
    try:
        artifact = await _plan(world, proposal)
    except Obstacle:
        if operation is None:
            raise
        return operation  # its controller finds it stale, with or without an artifact
    operation = operation or await world.operation_writer.create(_manifest(world, proposal, artifact))
    if operation.spec.plan and operation.spec.plan.digest == artifact.digest:
        await records.save(world, operation, artifact)
    world.queue.add(key_of(operation), urgent=True)
    return operation


async def conclude(
    world: World,
    operation: ReversibleOperation,
    result: Literal["Passed", "Failed"],
    detail: str,
    unusual_volume: str | None = None,
) -> ReversibleOperation:
    """Record how the real run was judged. Too late if the revert has begun: look at what is returned."""
    draft = Draft(world, _freshest(world, operation))
    if is_unverified(draft.operation):
        draft.conclude(Verification(result=result, time=draft.now, detail=detail, unusual_volume=unusual_volume))
        await draft.save()
    return draft.stored


async def ask_for_acceptance(world: World, operation: ReversibleOperation, doubt: str) -> None:
    """The run completed, but proves too little. A person has until just before the next run to accept it."""
    draft = Draft(world, _freshest(world, operation))
    if not (draft.plan and is_unverified(draft.operation)) or draft.status.doubt:
        return
    cron = draft.workload.cron if draft.workload else None
    tick = cron.schedule.next_tick(draft.now) if cron else None
    deadline = earliest(draft.now + draft.plan.approval_ttl, tick and tick - _TIME_TO_REVERT) or draft.now
    draft.status.doubt, draft.status.deadline = doubt, deadline
    draft.note(Reason.AWAITING_ACCEPTANCE, f"{doubt}; it is reverted at {timestamp(deadline)} unless it is approved")
    await draft.save()


async def withdraw(world: World, operation: ReversibleOperation, why: str) -> bool:
    """False if it has begun to change things, or has ended in some other way."""
    draft = Draft(world, _freshest(world, operation))
    if is_unstarted(draft.operation):
        draft.enter(OperationPhase.WITHDRAWN, Reason.SUPERSEDED, why)
        await draft.save()
    return draft.status.phase is OperationPhase.WITHDRAWN


async def is_overwritten(world: World, operation: ReversibleOperation) -> bool:
    """Whether an executed change is no longer in the live objects."""
    if operation.status.phase is not OperationPhase.EXECUTED:
        return False
    draft = Draft(world, operation)
    try:
        artifact = await draft.artifact()
    except Obstacle:
        return False
    found = await draft.reverser.read(artifact.changes)
    return any(change.standing(live) is not Standing.AFTER for change, live in found)


def _freshest(world: World, operation: ReversibleOperation) -> ReversibleOperation:
    cached = world.operations.get(operation.namespace, operation.name)
    return cached if cached and cached.uid == operation.uid else operation


def _action(incident: Incident, serial: str) -> str:
    return names.digest(incident.uid, serial)[:16]


async def proposed_before(
    world: World, incident: Incident, workload: Workload, serial: str
) -> ReversibleOperation | None:
    """Asks the API server: the cache may not have heard of a create whose answer was lost."""
    labels = f"{names.ACTION}={_action(incident, serial)}"
    for manifest in await world.client.items(OPERATIONS, workload.namespace, labels=labels):
        if manifest["spec"].get("plan", {}).get("incidentUid") == incident.uid:
            return world.operations.observe(manifest)
    return None


async def _plan(world: World, proposal: Proposal) -> Artifact:
    workload, incident = proposal.workload, proposal.incident.name
    if refusal := proposal.run.refusal:
        raise Obstacle(refusal.reason, refusal.message)
    trial = Reverser(world.client, as_agent(world, incident).dry_run(), workload.namespace)
    async with as_obstacles(world, workload.namespace, [workload.target]):
        artifact = await planning.plan(trial, workload, proposal.candidate.edits, proposal.action, proposal.hand_over)
        if len(artifact.changes) > MOST_TARGETS:
            raise Obstacle(Reason.REFUSED, f"the fix changes more than {MOST_TARGETS} objects")
        pack(artifact.to_json())  # raises if it is too large
        if workload.rollout is None:
            name = _name(proposal, artifact)
            order = RunOrder(name, incident, workload, artifact, proposal.run.tick, proposal.run.repeats)
            await real_run.create(trial, order, None)
    return artifact


def _name(proposal: Proposal, artifact: Artifact) -> str:
    """The digest covers the incident's UID and the serial, through the artifact's `action`."""
    return names.derive(proposal.workload.name, f"{proposal.candidate.action.lower()}-{artifact.digest[:10]}")


def _manifest(world: World, proposal: Proposal, artifact: Artifact) -> Json:
    incident, workload, candidate = proposal.incident, proposal.workload, proposal.candidate
    plan = Plan(
        incident=incident.name,
        incident_uid=incident.uid,
        incident_namespace=incident.namespace if incident.namespace != workload.namespace else None,
        workload=workload.target,
        digest=artifact.digest,
        summary=candidate.summary,
        diff=candidate.diff,
        approval_reasons=[*proposal.run.risks.values(), *proposal.approval_reasons],
        hand_over=proposal.hand_over,
        unverifiable=is_unverifiable(workload),
        scheduled_time=proposal.run.tick.time,
        failed_run=proposal.run.tick.failed_name or None,
        repeats=proposal.run.repeats,
        risks=list(proposal.run.risks),
        inputs=proposal.inputs,
        requested=proposal.requested,
        run_timeout=proposal.run_timeout,
        approval_ttl=proposal.rules.limits.approval_ttl,
        undo_ttl=proposal.rules.limits.undo_ttl,
    )
    spec = OperationSpec(
        type=candidate.action,
        targets=[change.target for change in artifact.changes] or [workload.target],
        requested_by=world.username,
        plan=plan,
        evidence=proposal.comparison,
    )
    labels = {
        names.ACTION: proposal.action,
        names.INCIDENT: names.label_value(incident.name),
        names.WORKLOAD: names.label_value(workload.name),
    }
    metadata = {"namespace": workload.namespace, "name": _name(proposal, artifact), "labels": labels}
    return OPERATIONS.manifest(metadata | {"finalizers": [names.FINALIZER]}, spec=spec.to_json())
