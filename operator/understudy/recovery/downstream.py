"""`verify.downstream`: a fix passes only once each direct dependent has run well after it."""

from datetime import timedelta

from understudy.api.operation import ReversibleOperation
from understudy.api.terms import OperationPhase, OperationType, Permission
from understudy.detect.history import judged
from understudy.diagnose.candidate import RERUN
from understudy.operations import gate, run_facts
from understudy.operations.proposal import Proposal, conclude, propose
from understudy.operations.reverser import Obstacle
from understudy.operations.run_gate import RunRequest, decide_run
from understudy.recovery.attempt import Attempt
from understudy.workloads.ledger import read_ledger
from understudy.workloads.runs import Outcome, Run
from understudy.workloads.workload import Workload


def dependents(attempt: Attempt) -> list[Workload]:
    if not attempt.rules.verify.downstream:
        return []
    declaring = attempt.world.workloads.declaring(attempt.workload.key)
    return [other for other in declaring if other.cron and not other.suspended and other.uid != attempt.workload.uid]


def allowance(attempt: Attempt) -> timedelta:
    """How much longer the verification may take for them."""
    limits, store = attempt.rules.limits, attempt.world.store
    return max((read_ledger(store, other).run_timeout(limits) for other in dependents(attempt)), default=timedelta())


async def outcome(attempt: Attempt, dependent: Workload, upstream: Run) -> Outcome:
    """Of the dependent's first run after the upstream one. Until there is such a run it counts as active."""
    world = attempt.world
    later = (run for run in world.runs_of(dependent) if run.created_at >= upstream.ended_at)
    interruptions = read_ledger(world.store, dependent).interruptions
    runs = (judged(run, world.pods_of(run), dependent, interruptions) for run in later if not run.custom)
    run = next((run for run in runs if run.outcome is not Outcome.CANCELLED), None)
    if run is None:
        await _start(attempt, dependent)
        return Outcome.ACTIVE
    if not run.is_active and (operation := _checked_by(attempt, dependent, run)):
        passed = run.outcome is Outcome.SUCCEEDED
        await conclude(world, operation, "Passed" if passed else "Failed", f"{run.name} {run.outcome.value.lower()}.")
    return run.outcome


def _checked_by(attempt: Attempt, dependent: Workload, run: Run) -> ReversibleOperation | None:
    """This incident's operation on the dependent, whether it started the run or adopted a scheduled one."""
    for operation in attempt.world.operations.find(dependent.key):
        plan, started = operation.spec.plan, operation.status.run
        if plan and plan.incident_uid == attempt.incident.uid and started and started.name == run.name:
            return operation
    return None


async def _start(attempt: Attempt, dependent: Workload) -> None:
    """Under the dependent's own policy. If that allows no run, or in another namespace, its schedule must give one."""
    world = attempt.world
    effective = world.policies.effective(dependent)
    if dependent.namespace != attempt.workload.namespace or not effective or not effective.acts:
        return
    rules, ledger = effective.rules, read_ledger(world.store, dependent)
    if rules.actions.permission(OperationType.RERUN) is Permission.DENY:
        return
    proposal = Proposal(
        incident=attempt.incident,
        workload=dependent,
        rules=rules,
        candidate=RERUN.model_copy(update={"summary": f"run it to check the fix of {attempt.workload.name}"}),
        comparison=None,
        approval_reasons=gate.approval_reasons(dependent, rules, ledger, RERUN, None, attempt.now),
        hand_over=False,
        run_timeout=ledger.run_timeout(rules.limits),
        run=decide_run(RunRequest(redoes_success=True), run_facts.gather(world, dependent, rules)),
        serial=f"{attempt.serial}.{dependent.uid}",
    )
    try:
        operation = await propose(world, proposal)
    except Obstacle as obstacle:
        attempt.recovery.advice = f"Run {dependent.name} by hand to complete the check: {obstacle}."
        return
    if operation.status.phase is OperationPhase.PENDING_APPROVAL:
        attempt.recovery.advice = f"{operation.status.next}\n# The check needs a run of {dependent.name}, downstream."
