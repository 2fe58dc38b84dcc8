"""Making the change, and seeing the agent's through until it is verified or its time is up."""

from datetime import datetime, timedelta

from understudy.api.base import timestamp
from understudy.api.operation import Plan, Reason, Verification
from understudy.api.terms import OperationPhase
from understudy.kube.queue import earliest
from understudy.operations import mandate, real_run, records
from understudy.operations.draft import Draft
from understudy.operations.reverser import Obstacle
from understudy.operations.run_timing import may_be_working
from understudy.operations.starting import describe
from understudy.workloads.runs import Outcome
from understudy.workloads.workload import Workload

_TIME_TO_JUDGE = timedelta(seconds=30)


async def execute(draft: Draft) -> None:
    """Also resumes after a crash. Raises Obstacle."""
    status, plan = draft.status, draft.plan
    if plan:
        await mandate.require_cause(draft, plan)
        if status.deadline and draft.now >= status.deadline:
            raise _overdue(status.deadline)
    await draft.commit()
    artifact = await draft.artifact()
    async with draft.acting():
        await draft.reverser.apply(artifact, await records.anchor(draft.world, draft.stored, artifact))

    status.executed_at = draft.now
    if artifact.changes:
        message = f"applied {describe(draft)}"
    elif plan:
        message = f"{describe(draft)} changes no live object"
    else:
        message = f"{describe(draft)} had nothing to change"
    draft.enter(OperationPhase.EXECUTED, Reason.APPLIED, message)
    if plan and plan.unverifiable:
        detail = f"no run can check it; it stays because {status.approved_by} approved it"
        status.verification, status.deadline = Verification(result="Unverified", time=draft.now, detail=detail), None
        draft.note(Reason.UNVERIFIED, detail)


async def follow(draft: Draft, plan: Plan, running_since: datetime) -> datetime | None:
    """Raises Obstacle once the change must be reverted."""
    workload = await mandate.require_cause(draft, plan)
    status = draft.status
    deadline = status.deadline or draft.now
    if status.doubt:
        if draft.now >= deadline:
            raise Obstacle(Reason.DEADLINE_PASSED, f"nobody accepted its run by {timestamp(deadline)}: {status.doubt}")
        return deadline
    if draft.now >= deadline:
        if _check_has_ended(draft, workload):
            return _time_to_judge(draft, deadline, running_since)
        _wait_longer(draft, plan, workload, deadline)
    if workload.rollout:
        if status.reason != Reason.OVERDUE:
            draft.note(Reason.VERIFYING, f"the rollout of {workload.target} checks it")
        return status.deadline
    async with draft.acting():
        return earliest(await real_run.see_to(draft, plan, workload), status.deadline)


def _check_has_ended(draft: Draft, workload: Workload) -> bool:
    if workload.rollout:
        return workload.rollout.complete
    run = real_run.find(draft, workload)
    return run is not None and not run.is_active and run.outcome is not Outcome.CANCELLED


def _time_to_judge(draft: Draft, deadline: datetime, running_since: datetime) -> datetime:
    """It counts from now, since the operator or the API server may have been away. Raises Obstacle."""
    if draft.status.reason != Reason.JUDGING:
        draft.note(Reason.JUDGING, "its check has ended, and is being judged")
    last_chance = max(draft.status.steps[-1].time, running_since) + _TIME_TO_JUDGE
    if draft.now >= last_chance:
        raise _overdue(deadline)
    return last_chance


def _wait_longer(draft: Draft, plan: Plan, workload: Workload, deadline: datetime) -> None:
    """The deadline is a guess unless the owner set it, and work is not stopped on a guess. Raises Obstacle."""
    world, status = draft.world, draft.status
    is_guess = mandate.rules_of(draft, workload).limits.run_timeout is None
    own = real_run.find(draft, workload)
    runs = [own] if own else [] if status.run else world.runs_of(workload)
    working = next((run for run in runs if may_be_working(run, world.pods_of(run), draft.now)), None)
    if workload.rollout and is_guess and not (workload.rollout.stalled or workload.suspended):
        draft.note(Reason.OVERDUE, f"the rollout of {workload.target} is slow; the change stays while it progresses")
    elif working and (is_guess or working.operation != draft.stored.name):
        slow = f"job/{working.name} takes longer than expected"
        draft.note(Reason.OVERDUE, f"{slow}, and is left to work; if it hangs, delete it")
    elif status.reason not in (Reason.IN_WINDOW, Reason.OVERDUE) or status.run or workload.rollout:
        raise _overdue(deadline)
    status.deadline = draft.now + plan.run_timeout


def _overdue(deadline: datetime) -> Obstacle:
    return Obstacle(Reason.DEADLINE_PASSED, f"it was not verified by its deadline, {timestamp(deadline)}")
