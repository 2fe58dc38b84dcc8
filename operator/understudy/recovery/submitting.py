"""Taking the chosen fix to the gate, as a ReversibleOperation."""

from understudy.api.operation import Reason, ReversibleOperation
from understudy.api.terms import OperationPhase, OperationType
from understudy.diagnose.candidate import Candidate
from understudy.operations import gate
from understudy.operations.proposal import Proposal, is_overwritten, propose, proposed_before
from understudy.operations.reverser import Obstacle
from understudy.recovery import downstream
from understudy.recovery.attempt import Attempt

_OVERTAKEN = "If that edit mends it, the next healthy run ends the incident."


async def submit(attempt: Attempt) -> None:
    world, workload, recovery = attempt.world, attempt.workload, attempt.recovery
    candidate, comparison = await attempt.chosen(), attempt.comparison
    # After a crash, the change may be that of its own operation.
    if await attempt.is_outdated() and not await proposed_before(world, attempt.incident, workload, attempt.serial):
        attempt.start_over("the workload, its ConfigMaps or its lane changed after the fix was chosen")
        return
    run = attempt.decide_run(candidate)
    if run.refusal and run.refusal.reason is Reason.LAUNCHED:
        fix = f"The fix belongs where it is defined: {candidate.summary}." if candidate.edits else ""
        attempt.hand_to_person(
            "HandedOver" if fix else Reason.LAUNCHED, f"No run is started: {run.refusal.message}. {fix}".strip()
        )
        return
    hand_over = gate.hands_over(workload, attempt.rules, candidate, world.config_maps)
    if hand_over and workload.rollout:
        attempt.hand_to_person("HandedOver", f"The fix belongs in Git: {candidate.summary}.")
        return
    earlier = _same_fix_before(attempt, candidate)
    if earlier and await report_if_overwritten(attempt, earlier, candidate):
        return

    reasons = gate.approval_reasons(workload, attempt.rules, attempt.facts.ledger, candidate, comparison, attempt.now)
    if earlier and earlier.status.phase is OperationPhase.RESTORED:
        reasons.append(f"a person undid the same fix ({earlier.name})")
    proposal = Proposal(
        incident=attempt.incident,
        workload=workload,
        rules=attempt.rules,
        candidate=candidate,
        comparison=comparison,
        approval_reasons=reasons,
        hand_over=hand_over,
        run_timeout=attempt.run_timeout(_deadline(attempt, candidate)) + downstream.allowance(attempt),
        run=run,
        serial=attempt.serial,
        inputs=recovery.inputs,
        requested=attempt.was_asked_for,
    )
    # Its run stands in for the latest failure, which must not get a second one from another attempt.
    recovery.failure_count = attempt.status.failure_count
    try:
        recovery.operation = (await propose(world, proposal)).name
    except Obstacle as obstacle:
        report_not_applied(attempt, obstacle.reason, str(obstacle))


def report_not_applied(attempt: Attempt, reason: str, why: str) -> None:
    message = f"The fix was not applied: {why}."
    attempt.hand_to_person(reason, message, f"{message}\n{_OVERTAKEN}" if reason == Reason.STALE else None)


async def report_if_overwritten(attempt: Attempt, operation: ReversibleOperation, candidate: Candidate) -> bool:
    """To apply a fix again that Argo CD or Flux has taken back would only start a fight."""
    world = attempt.world
    if not (gate.is_managed(attempt.workload, candidate, world.config_maps) and await is_overwritten(world, operation)):
        return False
    message = f"The fix of {operation.name} was overwritten, and is not applied again. It belongs in Git."
    attempt.hand_to_person("FixOverwritten", message)
    return True


def _same_fix_before(attempt: Attempt, candidate: Candidate) -> ReversibleOperation | None:
    """The workload's latest verified change, if it was this one."""
    changes = [
        (verified.time, plan.diff, operation)
        for operation in attempt.world.operations.find(attempt.workload.key)
        if (plan := operation.spec.plan) and not plan.hand_over and operation.spec.type is not OperationType.RERUN
        if (verified := operation.status.verification) and verified.lets_it_stay
    ]
    _, diff, latest = max(changes, key=lambda change: change[0], default=(None, None, None))
    return latest if diff == candidate.diff else None


def _deadline(attempt: Attempt, candidate: Candidate) -> int | None:
    """The Job's own, as the fix leaves it."""
    workload = attempt.workload
    edited = (edit.after for edit in candidate.edits if tuple(edit.path) == workload.adapter.deadline_path)
    return next(edited, workload.template.deadline)
