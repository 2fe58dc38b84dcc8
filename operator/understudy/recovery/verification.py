"""Checking a change that has landed: by a real run or a rollout, and by the runs downstream."""

from dataclasses import replace
from datetime import datetime, timedelta

from understudy.api.evidence import Comparison
from understudy.api.operation import ReversibleOperation
from understudy.api.terms import OperationType, Verdict
from understudy.detect import failures
from understudy.detect.data import good_volumes
from understudy.detect.unavailable import STEADY, steady_at
from understudy.evidence.checks import Checked
from understudy.evidence.verdict import beyond_approval, compare, excused, failed_checks
from understudy.operations.proposal import ask_for_acceptance, conclude
from understudy.recovery import downstream
from understudy.recovery.attempt import Attempt
from understudy.recovery.judging import Judgement, Undecided, judge_failure, judge_readiness, judge_run
from understudy.workloads.runs import Outcome, Run

_LOOK_DOWNSTREAM = timedelta(seconds=2)
_RUNS_COMPARED = 8
_KUBELET_BACK_OFF = timedelta(minutes=3)


async def verify(attempt: Attempt, operation: ReversibleOperation) -> datetime | None:
    """Record the verdict on the operation once there is one. Its own controller reverts what never gets one."""
    world, recovery, run = attempt.world, attempt.recovery, _real_run(attempt, operation)
    recovery.advice = None
    judgement = await _judge(attempt, operation, run)
    if isinstance(judgement, Undecided):
        return judgement.look_again
    subject = f"The real run {run.name}" if run else "The rollout"
    judgement = _with_count_apart(attempt, judgement, operation)
    comparison = attempt.evidence.real_run = judgement.comparison
    doubt = next((check for check in comparison.checks if check.name in (Checked.REFERENCE, Checked.LOG)), None)
    is_count = doubt is not None and doubt.name == Checked.REFERENCE
    if not is_count and (problem := beyond_approval(comparison, operation.spec.evidence)):
        account = f"did not pass: {problem}" if judgement.passed else judgement.account
        await conclude(world, operation, "Failed", f"{subject} {account.rstrip('.')}.")
        return None
    dependents = downstream.dependents(attempt)
    outcomes = {each.key: await downstream.outcome(attempt, each, run) for each in dependents} if run else {}
    if failed := [str(key) for key, outcome in outcomes.items() if outcome is Outcome.FAILED]:
        await conclude(world, operation, "Failed", f"{subject} did not pass: {failed[0]}, downstream, failed after it.")
    elif awaited := [key.name for key, outcome in outcomes.items() if outcome is Outcome.ACTIVE]:
        recovery.reason, recovery.message = "Downstream", f"It waits for a run of {', '.join(awaited)}, downstream."
        return attempt.now + _LOOK_DOWNSTREAM
    elif doubt and operation.spec.type not in (OperationType.ROLLBACK, OperationType.RERUN):
        await ask_for_acceptance(
            world, operation, f"{subject[0].lower()}{subject[1:]} completed, but {comparison.summary}"
        )
    elif doubt:
        unusual = f"After the recovery: {comparison.summary}." if is_count else None
        await conclude(world, operation, "Passed", f"{subject} completed: {comparison.summary}.", unusual)
    else:
        await conclude(world, operation, "Passed", f"{subject} {judgement.account}.")
    return None


def _with_count_apart(attempt: Attempt, judgement: Judgement, operation: ReversibleOperation) -> Judgement:
    """A count alone reverts nothing: the failed run may have loaded a part, or the source may have had little."""
    if judgement.passed or not judgement.observed:
        return judgement
    rest = compare(replace(judgement.observed, ignores_count=True), attempt.rules)
    if beyond_approval(rest, operation.spec.evidence):
        return judgement
    if failed_checks(judgement.comparison) == {Checked.RECORDS} and _is_usual(attempt, judgement.comparison):
        return Judgement(rest)
    return Judgement(excused(judgement.comparison, "a count alone does not show that the fix is wrong"))


def _is_usual(attempt: Attempt, comparison: Comparison) -> bool:
    """Within the range of its recent good runs."""
    counts = [volume.records for volume in good_volumes(attempt.facts.ledger)[-_RUNS_COMPARED:]]
    slack, count = (
        attempt.rules.verify.max_record_delta_percent / 100,
        comparison.records.after if comparison.records else None,
    )
    return bool(counts) and count is not None and min(counts) * (1 - slack) <= count <= max(counts) * (1 + slack)


async def _judge_once(attempt: Attempt, run: Run) -> Judgement | Undecided:
    """While it waits for the runs downstream, its pods and their logs may go."""
    earlier = attempt.evidence.real_run
    if earlier and earlier.verdict is not Verdict.FAIL and run.outcome is Outcome.SUCCEEDED:
        return Judgement(earlier)
    return await judge_run(attempt, run, attempt.rules.detect.stuck_after)


async def keep_judgement(attempt: Attempt, operation: ReversibleOperation) -> Judgement | None:
    """Judge a concluded run again: the status write that held its figures may have been lost."""
    run = _real_run(attempt, operation)
    if not run or run.is_active or not operation.status.verification:
        return None
    if attempt.evidence.real_run and run.outcome is Outcome.SUCCEEDED:
        return None
    judgement = await judge_run(attempt, run, timedelta())
    if isinstance(judgement, Undecided):
        return None
    attempt.evidence.real_run = attempt.evidence.real_run or _with_count_apart(attempt, judgement, operation).comparison
    return judgement


def _real_run(attempt: Attempt, operation: ReversibleOperation) -> Run | None:
    started = operation.status.run
    return next((run for run in attempt.world.runs_of(attempt.workload) if started and run.uid == started.uid), None)


async def _judge(attempt: Attempt, operation: ReversibleOperation, run: Run | None) -> Judgement | Undecided:
    status = operation.status
    if attempt.workload.rollout and status.started_at and status.executed_at:
        return await _judge_rollout(attempt, status.started_at, status.executed_at)
    plan = operation.spec.plan
    gave_way = run is not None and run.was_replaced and plan is not None and not (plan.hand_over or plan.repeats)
    if run is None or run.outcome is Outcome.CANCELLED or gave_way:
        return Undecided()
    fixed_at = status.executed_at or run.created_at
    if (
        run.is_active
        and not run.operation
        and run.created_at <= fixed_at
        and attempt.now < fixed_at + _KUBELET_BACK_OFF
    ):
        return Undecided(fixed_at + _KUBELET_BACK_OFF)  # it was stuck, and the kubelet has yet to try again
    return await _judge_once(attempt, run)


async def _judge_rollout(attempt: Attempt, started_at: datetime, executed_at: datetime) -> Judgement | Undecided:
    """The change was made between the two times, and its first pod may be older than the second."""
    for pod in attempt.facts.replicas:
        if pod.created_at < started_at or pod.deleting:
            continue
        if crashed := failures.crash(pod):
            return await judge_failure(attempt, crashed)
        if blocked := failures.blocker(pod):
            due = pod.created_at + attempt.rules.detect.stuck_after
            return Undecided(due) if attempt.now < due else await judge_failure(attempt, blocked)
    if not (steady := steady_at(attempt.facts)):
        return Undecided()
    # Old pods may have been ready all along, and the cache may not yet show the change.
    steady = max(steady, executed_at + STEADY)
    return Undecided(steady) if attempt.now < steady else await judge_readiness(attempt)
