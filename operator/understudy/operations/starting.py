"""Before anything is changed: the undo record, the approval, and whatever holds an operation back."""

from datetime import datetime, timedelta

from understudy.api.operation import Plan, Reason
from understudy.api.policy import Rules
from understudy.api.terms import OperationPhase, OperationType
from understudy.diagnose.diffs import render_diff
from understudy.operations import capture, draining, mandate, records
from understudy.operations.admission import Admission
from understudy.operations.draft import Draft
from understudy.operations.gate import is_unverifiable, second_person_reason
from understudy.operations.refusals import scrubber_for
from understudy.operations.reverser import Obstacle
from understudy.operations.run_gate import in_window
from understudy.workloads.workload import Workload

_ARTIFACT_DUE_WITHIN = timedelta(seconds=30)
_DRAIN_RECHECK = _UNREADABLE_RECHECK = timedelta(seconds=5)


async def take_up(draft: Draft, admission: Admission, running_since: datetime) -> datetime | None:
    """A new operation gets its artifact and its first phase, unless the time to look again is returned."""
    operation, world, status = draft.stored, draft.world, draft.status
    if draft.plan:
        name = records.artifact_name(operation, draft.plan.digest)
        # It can only be stored once the operation, its owner, exists.
        due = max(operation.metadata.creation_timestamp, running_since) + _ARTIFACT_DUE_WITHIN
        if not world.store.cache.get(operation.namespace, name):
            if draft.now < due:
                return due
            raise Obstacle(Reason.STALE, "its targets changed before the undo record was stored")
    if not await admission.vouches_for(operation, "create"):
        raise Obstacle(Reason.VOID, "the admission policies were not in force all along, so its author is unproven")
    if draft.plan:
        status.artifact, status.digest = name, draft.plan.digest
        _gate(draft, "; ".join(draft.plan.approval_reasons), draft.plan.approval_ttl)
    else:
        await _capture(draft)
    return None


async def prepare(draft: Draft, admission: Admission) -> datetime | None:
    """Write the intent to start, if nothing holds it back. Raises Obstacle."""
    status, plan = draft.status, draft.plan
    workload = None
    if plan:
        workload = await mandate.require_cause(draft, plan)
        mandate.require_permission(draft, plan, workload)
        await mandate.require_evidence(draft, plan, workload)
        mandate.decide(draft, plan, workload)
    elif status.phase is OperationPhase.EXECUTING and not status.approved_by and draft.stored.status.phase:
        await _gate_by_policy(draft)  # it has been held back, and the rules may be stricter now
    if status.phase is OperationPhase.PENDING_APPROVAL:
        if not status.approved_by:
            return status.expires_at
        status.phase = OperationPhase.EXECUTING
        if plan:  # a window or a suspension may last; the incident's end withdraws it
            status.expires_at = None

    if not draft.world.settings.operations_enabled:
        draft.note(Reason.OPERATIONS_DISABLED, "nothing new executes while the chart has operations.enabled=false")
    elif plan and workload and (hold := _hold(draft, plan, workload)):
        draft.note(hold[0], hold[1])
        return hold[2]
    elif until := await draining.announced_until(draft.world):
        draft.note(Reason.OPERATIONS_DISABLED, "nothing new executes while Understudy is being drained")
        return min(until, draft.now + _DRAIN_RECHECK)
    elif not await admission.confirm():
        draft.note(Reason.ADMISSION_NOT_IN_FORCE, f"no change starts: {admission.problem}")
    else:
        await _begin(draft)
    return status.expires_at


def _hold(draft: Draft, plan: Plan, workload: Workload) -> tuple[Reason, str, datetime | None] | None:
    policies, reach = draft.world.policies, (workload.namespace, draft.world.settings.namespace)
    for place in (*policies.cache.unreadable, *policies.windows.unreadable):
        if place[0] in reach:
            why = f"the policy or window {'/'.join(place)} cannot be read, and might forbid it"
            return Reason.POLICY_CHANGED, why, draft.now + _UNREADABLE_RECHECK
    if window := in_window(policies.windows_over(workload), draft.now):
        return window
    if (workload.suspended or is_unverifiable(workload)) and not (plan.unverifiable and is_unverifiable(workload)):
        return Reason.SUSPENDED, f"nothing is changed until {workload.target} is resumed, and can run", None
    return None


async def _begin(draft: Draft) -> None:
    status, artifact = draft.status, await draft.artifact()
    async with draft.acting():
        await draft.reverser.check(artifact)
    if any(change.created is not None for change in artifact.changes):
        status.warnings = ["once the fix is verified, undo leaves the ConfigMaps that it recreated"]
    if len(artifact.changes) > 1:  # deleted half-way, it must still put the first ones back
        await draft.set_finalizer(True)
    status.started_at = draft.now
    draft.expire_after(draft.undo_ttl)
    status.deadline = draft.now + draft.plan.run_timeout if draft.plan else None
    draft.enter(OperationPhase.EXECUTING, Reason.APPLYING, f"the undo record is stored as {status.artifact}")
    await draft.save()


async def _capture(draft: Draft) -> None:
    operation, world, status = draft.stored, draft.world, draft.status
    async with draft.acting():
        targets = await capture.read_targets(world.client, operation)
        artifact, status.warnings = await capture.capture(draft.reverser, operation, targets)
        if not artifact.changes and operation.spec.type is OperationType.PATCH:
            raise Obstacle(Reason.REFUSED, "the patch changes nothing")
        status.artifact, status.digest = await records.save(world, operation, artifact), artifact.digest
    if edits := [edit for change in artifact.changes for edit in change.edits]:
        status.diff = render_diff(edits, await scrubber_for(world, operation.namespace, operation.spec.targets))
    status.record(draft.now, "Requested", operation.spec.reason or describe(draft), operation.spec.requested_by)
    await _gate_by_policy(draft)


async def _gate_by_policy(draft: Draft) -> None:
    world = draft.world
    targets = await capture.read_targets(world.client, draft.stored)
    subjects = (each for live in targets for each in capture.labelled(live, world.workloads))
    found = (world.policies.effective(each, any_kind=True) for each in subjects)
    rules = [effective.rules for effective in found if effective] or [Rules()]
    draft.status.undo_ttl = max(each.limits.undo_ttl for each in rules)
    why = second_person_reason((each.operations for each in rules), len(targets))
    if why or draft.status.phase is None:
        _gate(draft, why, min(each.limits.approval_ttl for each in rules))


def _gate(draft: Draft, why: str | None, approval_ttl: timedelta) -> None:
    if why:
        message = f"{describe(draft)} needs approval: {why}"
        draft.enter(OperationPhase.PENDING_APPROVAL, Reason.APPROVAL_REQUIRED, message)
    else:
        draft.status.phase = OperationPhase.EXECUTING
    if why or draft.plan is None:
        draft.expire_after(approval_ttl)


def describe(draft: Draft) -> str:
    spec = draft.stored.spec
    if draft.plan:
        return f"{spec.type} ({draft.plan.summary})"
    verb = "Resume" if spec.suspend is False else spec.type
    replicas = f" to {spec.replicas}" if spec.replicas is not None else ""
    return f"{verb} of {', '.join(map(str, spec.targets))}{replicas}"
